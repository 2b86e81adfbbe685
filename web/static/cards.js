// How a verdict, a participant and an alert look.
import { arrange, box, element, fill, link, note, setText, table, time, when } from "./dom.js";
import { plot } from "./plot.js";

// The most severe first. Each has a sign and a word as well as a colour.
export const VERDICTS = {
  swap: { sign: "▲", label: "Face swap", tone: "bad" },
  impostor: { sign: "▲", label: "Impostor", tone: "bad" },
  loop: { sign: "▲", label: "Frozen or looped video", tone: "bad" },
  morph: { sign: "▲", label: "Morphed reference", tone: "bad" },
  manual: { sign: "▲", label: "Opened by an analyst", tone: "bad" },
  unverified: { sign: "!", label: "Not verified", tone: "doubt" },
  undecided: { sign: "?", label: "Undecided", tone: "doubt" },
  clear: { sign: "○", label: "Clear", tone: "plain" },
  matched: { sign: "≈", label: "Only matched", tone: "plain" },
  verified: { sign: "✓", label: "Verified", tone: "good" },
};
export const STATUSES = {
  open: "Open",
  acknowledged: "Acknowledged",
  confirmed: "Confirmed",
  false_alert: "False alert",
  closed: "Closed",
};

export const WAITING = ["open", "acknowledged"];

const rank = (verdict) => Object.keys(VERDICTS).indexOf(verdict);
const urgency = ({ verdict, alerts }) => Math.min(rank(verdict), alerts.length ? rank("manual") : Infinity);
/** The claim of a stream that claims nobody, whatever its name fits. */
export const NOBODY = "-";
export const claimText = (claims) => (claims && claims !== NOBODY ? `Claims to be ${claims}` : "Claims nobody");
export const chip = (text, className = "") => element("span", { className: `chip ${className}` }, text);
export const face = (src) => (src ? element("img", { className: "face", src, alt: "" }) : box("face none"));

export function badge(verdict) {
  const { sign, label, tone } = VERDICTS[verdict];
  return element("span", { className: `badge ${tone}` }, element("span", { ariaHidden: "true" }, sign), label);
}

/** A challenge's present prompt, for whoever reads it out. */
export function promptBox(...actions) {
  const text = element("b", { ariaLive: "assertive" });
  const node = element("div", { className: "prompt", hidden: true }, text, ...actions);
  const show = (prompt) => {
    node.hidden = !prompt;
    setText(text, prompt?.text ?? "");
  };
  return { node, show };
}

/** It is changed in place, so that its buttons keep the focus and its text can be selected. */
export function participantCard(call, participant, ...actions) {
  const [picture, verdict, lines] = [element("img", { className: "face", alt: "" }), box("row"), box("")];
  const [claim, where, reason] = [note(), note(), element("p", { className: "reason" })];
  const incident = element("a", { className: "button small" }, "Open the incident");
  const summary = box("", verdict, element("h3", {}, participant), claim, where);
  const [prompt, buttons] = [promptBox(), box("row", ...actions, incident)];
  const node = element("article", {}, picture, summary, reason, prompt.node, lines, buttons);
  let [moments, shownState] = [[], null];

  function update(view) {
    const shown = view.faces.find((each) => each.verdict === view.verdict) ?? view.faces[0];
    const alertId = shown?.alert_id ?? view.alerts.at(-1);
    const isAccused = VERDICTS[view.verdict].tone !== "bad" && view.alerts.length > 0;
    const marks = [isAccused && chip("▲ Open alert", "open"), view.link === "refused" && chip("Refused", "open")];
    const state = [view.verdict, ...marks.map(Boolean)].join();
    if (shownState !== state) fill(verdict, badge(view.verdict), marks);
    [node.dataset.verdict, shownState] = [view.verdict, state];
    node.className = `card person ${isAccused ? "bad" : VERDICTS[view.verdict].tone}`;
    const source = shown?.thumbnail ?? "/nobody.svg";
    if (picture.getAttribute("src") !== source) picture.src = source;
    const claims = view.recognised ? `Recognised as ${view.claims}` : claimText(view.claims);
    setText(claim, view.could_be.length ? `Could be ${view.could_be.join(" or ")}. Which?` : claims);
    claim.classList.toggle("asks", view.could_be.length > 0);
    setText(where, view.faces.length > 1 ? `${call} · ${view.faces.length} faces in view` : call);
    setText(reason, view.reason);
    prompt.show(view.prompt);
    incident.hidden = !alertId;
    if (alertId) incident.href = `/#/alerts/${alertId}`;
    moments = [...moments.filter((each) => each.at_s < view.timeline[0]?.at_s), ...view.timeline].slice(-240);
    fill(lines, plot(moments, view.scores, { spanS: 20 }));
  }

  return { node, update };
}

/** The cards of many participants, the most severe first. `action(call, viewNow)` gives each its buttons. */
export function participantTiles(action) {
  const node = element("div", { id: "participants", className: "tiles" });
  let cards = new Map();

  function cardOf([call, view]) {
    const key = JSON.stringify([call, view.participant]);
    const card =
      cards.get(key) ??
      participantCard(
        call,
        view.participant,
        action(call, () => card.view),
      );
    card.update((card.view = view));
    return [key, card];
  }

  /** `everyone` is pairs of a call and a participant. */
  function show(everyone, otherwise) {
    cards = new Map(everyone.toSorted(([, one], [, other]) => urgency(one) - urgency(other)).map(cardOf));
    arrange(node, cards.size ? [...cards.values()].map((card) => card.node) : [otherwise]);
  }

  return { node, show };
}

export const statusChips = ({ status, legal_hold }) =>
  box("row", chip(STATUSES[status], status), legal_hold && chip("Legal hold"));
const matchOf = (alert) => alert.traced?.find((each) => each.match)?.person;

/** An alert that the service could not store yet has no id, and so no page. */
export function alertCard(alert) {
  const title = element("h3", {}, alert.id ? link(`/#/alerts/${alert.id}`, alert.participant) : alert.participant);
  const status = alert.id ? alert.status !== "open" && chip(STATUSES[alert.status]) : chip("Not stored yet", "open");
  return element(
    "article",
    { className: `card person compact ${VERDICTS[alert.kind].tone}` },
    face(alert.thumbnail),
    box("", box("row spread", badge(alert.kind), status), title, note(claimText(alert.claims))),
    alert.kind === "unverified" && element("p", {}, alert.reason),
    matchOf(alert) && element("p", { className: "lead" }, `Lead from the watchlist: ${matchOf(alert)}`),
    box("", note(alert.id && `#${alert.id} · `, alert.call), note(when(alert.created_at))),
  );
}

export function alertTable(alerts) {
  return table(
    ["Participant", "Incident", "Alert", "Call", "Lead", "Status", "Raised"],
    alerts.map((each) => [
      box(
        "who",
        face(each.thumbnail),
        box("", link(`#/alerts/${each.id}`, each.participant), note(claimText(each.claims))),
      ),
      `#${each.id}`,
      badge(each.kind),
      each.call,
      matchOf(each) ?? (each.link ? "Linked incidents" : "–"),
      box("", statusChips(each), each.assignee && note(each.assignee)),
      time(each.created_at),
    ]),
  );
}
