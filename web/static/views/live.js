import { VERDICTS, alertCard, participantCard, urgency } from "../cards.js";
import { button, throttled } from "../controls.js";
import { box, element, empty, fill, heading, link, note } from "../dom.js";
import { feed, on } from "../feed.js";
import { items, may } from "../session.js";
import { changeClaim, invite } from "./claims.js";

const MOST_ALERTS = 30;
const WAITING = ["open", "acknowledged"];
const isNotice = ({ severity }) => severity === "low";

/** Moves only what is out of place, and gives the focus back if that moved it. */
function arrange(parent, nodes) {
  const focused = document.activeElement;
  for (const child of [...parent.children]) if (!nodes.includes(child)) child.remove();
  nodes.forEach((node, at) => parent.children[at] === node || parent.insertBefore(node, parent.children[at] ?? null));
  if (focused !== document.activeElement && focused.isConnected) focused.focus();
}

function participants(signal) {
  const [tiles, totals] = [element("div", { id: "participants", className: "tiles" }), box("totals")];
  const nobody = empty("Nobody is in a call. Send a participant a link, or publish a stream over WHIP.");
  const unknown = empty("The service cannot be reached, so no verdict is shown.");
  let cards = new Map();

  function cardOf(call, view) {
    const key = JSON.stringify([call, view.participant]);
    const claim = () => may("analyst") && button("Change claim", () => changeClaim(call, card.view), "small");
    const card = cards.get(key) ?? participantCard(call, view.participant, claim());
    card.update((card.view = view));
    return [key, card];
  }

  function show(calls) {
    const everyone = (calls ?? []).flatMap(({ call, participants }) => participants.map((view) => [call, view]));
    everyone.sort(([, one], [, other]) => urgency(one.verdict) - urgency(other.verdict));
    cards = new Map(everyone.map(([call, view]) => cardOf(call, view)));
    arrange(tiles, cards.size ? [...cards.values()].map(({ node }) => node) : [calls ? nobody : unknown]);
    const having = (tone) => everyone.filter(([, view]) => VERDICTS[view.verdict].tone === tone).length;
    const figures = {
      Calls: calls?.length,
      Participants: everyone.length,
      Alerting: having("bad"),
      Undecided: having("doubt"),
      Verified: having("good"),
    };
    fill(
      totals,
      Object.entries(figures).map(([label, value]) =>
        box("card", element("b", {}, calls ? `${value}` : "–"), note(label)),
      ),
    );
  }

  on("calls", show, signal);
  if (feed.calls !== undefined) show(feed.calls);
  if (feed.calls)
    items("/api/calls").then(
      (calls) => feed.calls && show(calls),
      () => {},
    ); // for the whole timelines
  return [totals, tiles];
}

function queue(signal) {
  const [list, none] = [element("div", { id: "alerts", className: "stack" }), empty("No alert is waiting.")];
  const shown = new Map();

  function put(alerts) {
    for (const alert of alerts) {
      if (!(shown.get(alert.id)?.alert.revision >= alert.revision))
        shown.set(alert.id, { alert, node: alertCard(alert) });
    }
    const focused = list.contains(document.activeElement) && document.activeElement.getAttribute("href");
    const waiting = [...shown.values()].filter(({ alert }) => WAITING.includes(alert.status));
    waiting.sort(({ alert: one }, { alert: other }) => isNotice(one) - isNotice(other) || other.id - one.id);
    for (const { alert } of waiting.splice(MOST_ALERTS)) shown.delete(alert.id);
    arrange(list, waiting.length ? waiting.map(({ node }) => node) : [none]);
    if (focused) list.querySelector(`a[href="${focused}"]`)?.focus();
  }

  // A failure here shows as the lost connection, after which `synced` loads them again.
  const load = () =>
    items("/api/alerts", [["limit", MOST_ALERTS], ...WAITING.map((each) => ["status", each])]).then(put, () => {});
  const refill = throttled(load, 1000);
  on("alert", (alert) => put([alert]) || WAITING.includes(alert.status) || refill(), signal);
  on("synced", load, signal);
  load();
  return list;
}

export function live({ signal, health }) {
  const calls = element(
    "section",
    { className: "stack", ariaLabel: "Participants" },
    heading("Live", may("analyst") && button("Check a participant", invite, "primary")),
    participants(signal),
    note("“Verified” is about the face. It says nothing about the voice, or about a recording that plays once."),
    health.identity_model === "builtin" &&
      note("The built-in identity model is in use. It is undecided more often than SFace."),
  );
  const title = box("heading", element("h2", {}, "Waiting for you"), link("#/alerts", "All alerts"));
  return box("columns", calls, element("section", { className: "stack", ariaLabel: "Alerts" }, title, queue(signal)));
}
