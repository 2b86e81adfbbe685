import { VERDICTS, WAITING, alertCard, participantTiles } from "../cards.js";
import { button, throttled } from "../controls.js";
import { arrange, box, element, empty, heading, link, note, setText } from "../dom.js";
import { feed, on } from "../feed.js";
import { get, items, may } from "../session.js";
import { participantActions } from "./approvals.js";
import { invite } from "./claims.js";
import { checkCustomer } from "./enrolment.js";

const [MOST_ALERTS, MOST_SHOWN] = [30, 200];
const ALARMS = Object.keys(VERDICTS).filter((kind) => VERDICTS[kind].tone === "bad");
const isNotice = ({ severity }) => severity === "low";

/** One number of the row at the top. With a `tone`, it stands out while it is not zero. */
function total(label, tone = "") {
  const number = element("b", {}, "–");
  const node = box("card", number, note(label));
  const show = (value) => {
    setText(number, value?.toLocaleString() ?? "–");
    node.className = `card ${value ? tone : ""}`;
  };
  return { node, show };
}

function participants(signal) {
  const [tiles, more] = [participantTiles(participantActions), note()];
  const totals = [
    total("Calls"),
    total("Participants"),
    total("Verified"),
    total("Undecided"),
    total("Alerting", "bad"),
  ];
  const nobody = empty("Nobody is in a call. Send a participant a link, or share a meeting's tab.");
  const unknown = empty("The service cannot be reached, so no verdict is shown.");

  function show(calls) {
    const everyone = (calls ?? []).flatMap(({ call, participants }) => participants.map((view) => [call, view]));
    tiles.show(everyone, calls ? nobody : unknown);
    const all = calls ? feed.totals : null;
    const isCut = all?.participants > everyone.length && everyone.length >= MOST_SHOWN;
    setText(more, isCut ? `The ${everyone.length} with the most severe verdicts are shown.` : "");
    const having = (verdict) => all && (all.verdicts[verdict] ?? 0);
    const values = [all?.calls, all?.participants, having("verified"), having("undecided"), all?.alerting];
    totals.forEach((each, at) => each.show(values[at]));
  }

  on("calls", show, signal);
  if (feed.calls !== undefined) show(feed.calls);
  if (feed.calls)
    items("/api/calls").then(
      (calls) => feed.calls && show(calls),
      () => {},
    ); // for the whole timelines
  return { totals: totals.map(({ node }) => node), nodes: [more, tiles.node] };
}

function queue(signal) {
  const [list, none] = [element("div", { id: "alerts", className: "stack" }), empty("No alert is waiting.")];
  const [waitingTotal, all, cut] = [total("Alerts waiting", "bad"), link("#/alerts?status=waiting", "See all"), note()];
  const shown = new Map();
  let [unstored, stored] = [new Map(), null];

  function draw() {
    const focused = list.contains(document.activeElement) && document.activeElement.getAttribute("href");
    const waiting = [...shown.values()].filter(({ alert }) => WAITING.includes(alert.status));
    waiting.sort(({ alert: one }, { alert: other }) => isNotice(one) - isNotice(other) || other.id - one.id);
    for (const { alert } of waiting.splice(MOST_ALERTS)) shown.delete(alert.id);
    const cards = [...unstored.values(), ...waiting.map(({ node }) => node)];
    arrange(list, cards.length ? cards : [none]);
    if (focused) list.querySelector(`a[href="${focused}"]`)?.focus();
    waitingTotal.show(stored === null ? unstored.size || null : Math.max(stored, waiting.length) + unstored.size);
    setText(all, stored > 1 ? `See all ${stored.toLocaleString()}` : "See all");
    setText(
      cut,
      stored > MOST_ALERTS
        ? `The newest ${MOST_ALERTS} of ${stored.toLocaleString()} are shown, with notices last.`
        : "",
    );
  }

  function put(alerts) {
    for (const alert of alerts) {
      if (!(shown.get(alert.id)?.alert.revision >= alert.revision))
        shown.set(alert.id, { alert, node: alertCard(alert) });
    }
    draw();
  }

  // Notices are asked for apart, so that a flood of them hides no alarm.
  // A failure here shows as the lost connection, after which `synced` loads them again.
  const page = (kind) => get("/api/alerts", { limit: MOST_ALERTS, status: WAITING, kind });
  const load = () =>
    Promise.all([page(ALARMS), page("unverified")]).then(
      ([alarms, notices]) => {
        stored = alarms.total + notices.total;
        put([...alarms.items, ...notices.items]);
      },
      () => {},
    );
  const reload = throttled(() => signal.aborted || load(), 1000);
  on(
    "alert",
    (alert) => {
      if (shown.get(alert.id)?.alert.status !== alert.status) reload();
      put([alert]);
    },
    signal,
  );
  on(
    "calls",
    () => {
      if (!unstored.size && !feed.unstored.length) return;
      unstored = new Map(feed.unstored.map((each) => [each.key, alertCard(each)]));
      draw();
    },
    signal,
  );
  on("synced", load, signal);
  load();
  return { total: waitingTotal.node, nodes: [box("heading", element("h2", {}, "Waiting for you"), all), cut, list] };
}

export function live({ signal, health }) {
  const [calls, alerts] = [participants(signal), queue(signal)];
  const section = (ariaLabel, className, ...nodes) => element("section", { className, ariaLabel }, ...nodes);
  const limits = [
    note("“Verified” is about the face. It says nothing about the voice, or about a recording that plays once."),
    health.identity_model === "builtin" &&
      note("The built-in identity model is in use. It is undecided more often than SFace."),
  ];
  return box(
    "stack",
    heading(
      "Live",
      may("analyst") && [button("Check a customer", checkCustomer), button("Check a participant", invite, "primary")],
    ),
    box("totals", calls.totals, alerts.total),
    box(
      "columns",
      section("Participants", "stack", calls.nodes, limits),
      section("Alerts", "stack first queue", alerts.nodes),
    ),
  );
}
