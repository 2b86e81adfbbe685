// A list that is searched and read in pages. Its filters and its page live in the address, so Back and a reload keep them.
import { button, throttled } from "./controls.js";
import { ZONE, box, element, empty, field, fill, input, problem } from "./dom.js";
import { address, download, get } from "./session.js";

const CONTROLS = "a, button";
const nameOf = (control) => `${control.getAttribute("href") ?? control.closest("tr, article")?.firstChild.textContent}`;

export const searchField = (placeholder) =>
  field("Search", input("q", { type: "search", placeholder, maxLength: 200 }));

/** `type` is "date" or "datetime-local". The list's `toQuery` must be `withPeriod`. */
export function periodFields(type) {
  const max = type === "date" ? "9999-12-28" : "9999-12-28T00:00";
  return [field("From", input("since", { type, max })), field("To", input("until", { type, max }))];
}

/** The reader's own times as instants. The day or the minute in "To" belongs to the period. */
export function withPeriod({ since, until, ...others }) {
  const start = (value) => new Date(value.includes("T") ? value : `${value}T00:00`);
  const end = until && start(until);
  if (until?.includes("T")) end.setMinutes(end.getMinutes() + 1);
  else if (until) end.setDate(end.getDate() + 1);
  return { ...others, since: since && start(since).toISOString(), until: end?.toISOString() };
}

/** Saves all that fit the list's present search, as `/api/NAME.csv` gives them. */
export const csvButton = (name, list) =>
  button("Export CSV", () => download(address(`/api/${name}.csv`, { ...list.wanted(), zone: ZONE }), `${name}.csv`));

/** Puts new rows in place of the old, and the focus back on the same control of the same row. */
function replaceRows(list, rows) {
  const had = list.contains(document.activeElement) && document.activeElement;
  const [name, label] = had ? [nameOf(had), had.textContent] : [];
  fill(list, rows);
  const isSame = (each) => nameOf(each) === name && each.textContent === label;
  if (had) ([...list.querySelectorAll(CONTROLS)].find(isSame) ?? list).focus({ preventScroll: true });
}

/**
 * `view` is what a view is given. `path` answers `{items, total}` to `limit`, `offset` and the values of `fields`,
 * which `toQuery` may rewrite. `render(items)` draws a page. `nothing` is said of an empty list, and `noneFits` of a
 * search that finds nothing. With `everyMs` it refreshes itself. `wanted()` gives the present search, for an export.
 */
export async function listing(view, options) {
  const { path, render, nothing, noneFits, fields = [], toQuery = (values) => values, size = 50, everyMs } = options;
  const search = element("form", { className: "filters", role: "search", hidden: !fields.length }, fields);
  const list = element("div", { className: "list", tabIndex: -1 });
  const place = element("span", { className: "note", role: "status" });
  const turn = (label, step) => button(label, () => show(page + step).then(() => scrollTo(0, 0)), "small");
  const [back, next] = [turn("Previous", -1), turn("Next", 1)];
  const turns = box("row", back, next);
  const pager = box("row pager", place, turns);
  const values = () => Object.fromEntries([...new FormData(search)].filter(([, value]) => value.trim()));
  let [page, asked, shown] = [1, 0, null];

  async function show(wanted) {
    const own = ++asked;
    page = wanted;
    const filters = values();
    const answer = await get(path, { ...toQuery(filters), limit: size, offset: size * (page - 1) }).catch((error) => ({
      error: error.message,
    }));
    while (list.matches(":active")) await new Promise(requestAnimationFrame); // new rows would lose the click
    if (own !== asked || view.signal.aborted) return;
    const { items = [], total = 0, error } = answer; // a short list comes whole, with no total
    const last = Math.max(1, Math.ceil(total / size));
    if (!error && page > last) return show(last);
    const kept = new URLSearchParams({ ...filters, ...(page > 1 && { page }) });
    const hash = `${location.hash.split("?")[0]}${kept.size ? "?" : ""}${kept}`;
    if (hash !== location.hash && (fields.length || total)) history.replaceState(history.state, "", hash);
    if (shown === (shown = JSON.stringify([hash, answer]))) return;
    const none = Object.keys(filters).length ? noneFits : nothing;
    replaceRows(list, error ? problem(error) : items.length ? render(items) : empty(none));
    const [from, to, all] = [size * (page - 1) + 1, size * (page - 1) + items.length, total].map((each) =>
      each.toLocaleString(),
    );
    place.textContent = total ? (last > 1 ? `${from} to ${to} of ${all}` : `${all} in all`) : "";
    pager.hidden = !total;
    [back.disabled, next.disabled, turns.hidden] = [page === 1, page >= last, last === 1];
  }

  const refresh = async () => view.signal.aborted || show(page);
  for (const control of search.elements) control.value = view.query.get(control.name) ?? "";
  for (const each of [back, next]) each.classList.add("repeats");
  search.oninput = throttled(() => view.signal.aborted || show(1), 200);
  search.onsubmit = (event) => event.preventDefault();
  await show(Math.max(1, Number.parseInt(view.query.get("page")) || 1));
  const poll = () => setTimeout(() => view.signal.aborted || refresh().then(poll), everyMs);
  if (everyMs) poll();
  const node = box("stack", search, list, pager);
  return { node, refresh, wanted: () => toQuery(values()) };
}
