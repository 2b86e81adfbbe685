export const byId = (id) => document.getElementById(id);

/** Children that are strings become text nodes, so names never turn into markup. */
export function element(tag, properties = {}, ...children) {
  return fill(Object.assign(document.createElement(tag), properties), ...children);
}

/** A direction override in a name would reverse the sentence around it. */
const shown = (child) => (typeof child === "string" ? child.replace(/[\u202a-\u202e\u2066-\u2069]/g, "\ufffd") : child);

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(2).filter(Boolean).map(shown));
  return node;
}

export const box = (className, ...children) => element("div", { className }, ...children);
export const note = (...children) => element("p", { className: "note" }, ...children);
export const empty = (...children) => element("p", { className: "empty" }, ...children);
export const problem = (text) => element("p", { className: "empty problem", role: "alert" }, text);
export const link = (href, ...children) => element("a", { href }, ...children);
export const field = (label, control) => element("label", { className: "field" }, element("span", {}, label), control);
export const input = (name, properties = {}) => element("input", { name, autocomplete: "off", ...properties });

export function select(name, choices, chosen = "") {
  const options = choices.map(([value, label]) => new Option(label, value, false, value === chosen));
  return element("select", { name }, options);
}

export function panel(title, ...children) {
  return element("section", { className: "card panel" }, element("h2", {}, title), ...children);
}

export function heading(title, ...actions) {
  return box("heading", element("h1", {}, title), box("row", ...actions));
}

/** On a phone each row becomes a card, whose cells are named by `data-label`. */
export function table(columns, rows) {
  const cell = (content, at) => {
    const node = element("td", {}, content);
    node.dataset.label = columns[at];
    return node;
  };
  const head = element(
    "tr",
    {},
    columns.map((name) => element("th", { scope: "col" }, name)),
  );
  const body = rows.map((cells) => element("tr", {}, cells.map(cell)));
  return element("table", {}, element("thead", {}, head), element("tbody", {}, body));
}

const TIME_PARTS = {
  year: "numeric",
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
  second: "2-digit",
  timeZoneName: "short",
};

/** The reader's own time zone, in which every time is shown and exported. */
export const ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;
export const when = (time) => new Date(time).toLocaleString(undefined, TIME_PARTS);
export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const setText = (node, text) => node.textContent === shown(text) || fill(node, text);

/** For a table: the time of day, with its date below it. */
export function time(at) {
  const { year, month, day, ...clock } = TIME_PARTS;
  const [hours, date] = [clock, { year, month, day }].map((parts) => new Date(at).toLocaleString(undefined, parts));
  return element(
    "time",
    { dateTime: at },
    element("span", {}, hours),
    " ",
    element("span", { className: "note" }, date),
  );
}

export function figure(src, caption) {
  return element(
    "figure",
    {},
    element("img", { src, alt: caption }),
    element("figcaption", { className: "note" }, caption),
  );
}

/** Moves only what is out of place, and gives the focus back if that moved it. */
export function arrange(parent, nodes) {
  const focused = document.activeElement;
  for (const child of [...parent.children]) if (!nodes.includes(child)) child.remove();
  nodes.forEach((node, at) => parent.children[at] === node || parent.insertBefore(node, parent.children[at] ?? null));
  if (focused !== document.activeElement && focused.isConnected) focused.focus();
}
