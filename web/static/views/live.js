import { VERDICTS, alertCard, participantTiles } from "../cards.js";
import { button, throttled } from "../controls.js";
import { arrange, box, element, empty, fill, heading, link, note } from "../dom.js";
import { feed, on } from "../feed.js";
import { items, may } from "../session.js";
import { participantActions } from "./approvals.js";
import { invite } from "./claims.js";

const [MOST_ALERTS, MOST_SHOWN] = [30, 200];
const WAITING = ["open", "acknowledged"];
const isNotice = ({ severity }) => severity === "low";

function participants(signal) {
  const [tiles, totals, more] = [participantTiles(participantActions), box("totals"), note()];
  const nobody = empty("Nobody is in a call. Send a participant a link, or share a meeting's tab.");
  const unknown = empty("The service cannot be reached, so no verdict is shown.");

  function show(calls) {
    const everyone = (calls ?? []).flatMap(({ call, participants }) => participants.map((view) => [call, view]));
    tiles.show(everyone, calls ? nobody : unknown);
    const all = calls ? feed.totals : { verdicts: {} };
    const isCut = all.participants > everyone.length && everyone.length >= MOST_SHOWN;
    more.textContent = isCut ? `The ${everyone.length} with the most severe verdicts are shown.` : "";
    const having = (tone) =>
      Object.entries(all.verdicts).reduce(
        (sum, [verdict, count]) => sum + count * (VERDICTS[verdict].tone === tone),
        0,
      );
    const figures = {
      Calls: all.calls,
      Participants: all.participants,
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
  return [totals, more, tiles.node];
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
