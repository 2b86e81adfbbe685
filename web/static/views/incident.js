import { STATUSES, VERDICTS, alertTable, badge, chip, claimText } from "../cards.js";
import { button, form, throttled } from "../controls.js";
import { box, element, field, fill, input, link, note, panel, table, when } from "../dom.js";
import { on } from "../feed.js";
import { fullPlot } from "../plot.js";
import { address, download, get, may, me, send } from "../session.js";

const NEXT_STEPS = {
  swap: "Hold any payment. Call the claimed person on a number that you already know.",
  impostor:
    "Hold any payment. Check that the claim is the right one, then call that person on a number that you already know.",
  loop: "Ask them to turn their head and wave. If the picture does not follow, hold any payment.",
  morph: "Do not rely on this reference. Enrol the person again from a photo taken in front of you.",
  manual: "Hold any payment until you know who this is. Nothing in the call is approved while this is open.",
  unverified: "Do not approve anything on this participant's face until they are verified.",
};
const CHECKS = { identity: "Not the claimed person", swap: "Face swap", morph: "Morphed reference" };
const MOVES = [
  ["acknowledged", "Acknowledge", ["open"]],
  ["confirmed", "Confirm fraud", ["open", "acknowledged"]],
  ["false_alert", "False alert", ["open", "acknowledged", "confirmed"]],
  ["closed", "Close", ["open", "acknowledged"]],
  ["open", "Reopen", ["confirmed", "false_alert", "closed"]],
];
const DEEDS = {
  status: (text) => `marked it ${STATUSES[text].toLowerCase()}`,
  assigned: (text) => (text ? `assigned it to ${text}` : "unassigned it"),
  held: () => "placed a legal hold",
  released: () => "released the legal hold",
  raised: () => "raised it to a more severe verdict",
  corrected: (text) => `corrected the claim to ${text || "nobody"}`,
  comment: () => "commented",
};

function oneIn(rate) {
  if (rate < 1e-6) return "fewer than 1 in a million";
  return rate >= 0.1 ? `${Math.round(100 * rate)}%` : `1 in ${Number((1 / rate).toPrecision(2)).toLocaleString()}`;
}

function evidence({ alert, exhibits, damaged_frames }) {
  const figure = (src, caption) =>
    element("figure", {}, element("img", { src, alt: caption }), element("figcaption", { className: "note" }, caption));
  const name = ({ at_s }) => (at_s === null ? `Reference: ${alert.claims}` : `Live, at ${at_s.toFixed(1)} s`);
  const maps = exhibits.filter(({ looked }) => looked);
  return panel(
    "Evidence",
    exhibits.length > 0 &&
      box(
        "figures",
        exhibits.map((each) => figure(each.image, name(each))),
      ),
    !alert.thumbnail &&
      note(alert.kind === "unverified" ? "A notice keeps no frames." : "No live frame is held any more."),
    alert.claims && alert.kind !== "unverified" && exhibits[0]?.at_s !== null && note("The reference has been erased."),
    damaged_frames > 0 &&
      element("p", { className: "problem" }, `Stored frames that are missing or were altered: ${damaged_frames}.`),
    maps.length > 0 && [
      element("h3", {}, "Where the model looked"),
      box(
        "figures",
        maps.map((each) => figure(each.looked, name(each))),
      ),
      note("Orange marks what weighed most in the verdict."),
    ],
  );
}

function checks({ checks }) {
  const row = ({ name, rate, limit }) => [
    CHECKS[name],
    rate < limit ? chip("▲ Fired", "open") : "No",
    oneIn(rate),
    oneIn(limit),
  ];
  return (
    checks.length > 0 &&
    panel("Checks", table(["Check", "Fired", "Genuine people who look like this", "Fires below"], checks.map(row)))
  );
}

function drivers({ alert: { traced, contributor }, linked }) {
  const row = ({ person, score, match }) => [
    person,
    score.toFixed(2),
    match ? chip("✓ Match", "acknowledged") : "No match",
  ];
  if (!traced.length && !contributor && !linked) return null;
  const certainty = contributor?.match
    ? "The reference seems to be blended with"
    : "No match for the other person in the reference. The closest is";
  return panel(
    "Who is behind it",
    contributor && element("p", { className: contributor.match ? "lead" : "" }, `${certainty} ${contributor.person}.`),
    traced.length > 0 && table(["On the watchlist", "Likeness", "Result"], traced.map(row)),
    linked && [element("p", { className: "lead" }, linked.summary), alertTable(linked.others)],
    note("A lead is for an investigator. It is not an accusation."),
  );
}

const entry = ({ at, author, action, text }) =>
  element(
    "li",
    {},
    element("b", {}, author),
    ` ${DEEDS[action](text)}`,
    action === "comment" && element("blockquote", {}, text),
    note(when(at)),
  );

export async function incident({ id, signal }) {
  const path = `/api/alerts/${id}`;
  const [top, findings, state, moves, activity] = [
    box("stack"),
    box("stack"),
    box("row"),
    box("row"),
    element("ol", { className: "activity" }),
  ];
  const assignee = input("assignee", { maxLength: 200, placeholder: "Nobody" });
  const change = (body) => send("PATCH", path, body).then(load);
  let shown = {};

  async function load() {
    const detail = await get(path);
    const { alert } = detail;
    if (shown.revision >= alert.revision) return;
    const source = alert.recording_id ? `#/recordings/${alert.recording_id}` : address("#/history", { q: alert.call });
    fill(
      top,
      box("row", badge(alert.kind), note(`Incident ${alert.id} · ${when(alert.created_at)}`)),
      element("h1", {}, alert.participant),
      element("p", {}, `${claimText(alert.claims)}, in `, link(source, alert.call), `. ${alert.reason}`),
      !["false_alert", "closed"].includes(alert.status) &&
        element("p", { className: `advice ${VERDICTS[alert.kind].tone}` }, NEXT_STEPS[alert.kind]),
    );
    const timeline = fullPlot(detail.timeline, alert.scores, detail.at_s);
    fill(findings, evidence(detail), checks(detail), timeline && panel("Timeline", timeline), drivers(detail));
    fill(
      state,
      chip(STATUSES[alert.status], alert.status),
      alert.legal_hold && chip("Legal hold"),
      note(alert.assignee ? `With ${alert.assignee}` : "Unassigned"),
    );
    fill(activity, detail.notes.map(entry));
    if (shown.assignee !== alert.assignee) assignee.value = alert.assignee ?? "";
    if (shown.status !== alert.status || shown.legal_hold !== alert.legal_hold) offerMoves(alert);
    shown = alert;
  }

  function offerMoves({ status, legal_hold }) {
    const hadFocus = moves.contains(document.activeElement);
    const offered = MOVES.filter(([, , from]) => from.includes(status));
    const hold =
      may(legal_hold ? "admin" : "analyst") &&
      button(legal_hold ? "Release hold" : "Legal hold", () => change({ legal_hold: !legal_hold }));
    fill(
      moves,
      offered.map(([next, label], at) => button(label, () => change({ status: next }), at ? "" : "primary")),
      hold,
    );
    // Not a button: a second press of Enter must not confirm a fraud.
    if (hadFocus) Object.assign(moves, { tabIndex: -1 }).focus();
  }

  await load();
  const reload = throttled(() => signal.aborted || load().catch(() => {}), 300); // the banner shows a lost service
  on("alert", (alert) => alert.id === id && reload(), signal);
  const assign = form("Assign", (values) => change({ assignee: values.get("assignee") }), field("Assignee", assignee));
  assign.lastChild.append(button("Take it", () => change({ assignee: me.name })));
  const text = element("textarea", { name: "comment", required: true, maxLength: 5000, rows: 3 });
  const comment = form(
    "Add comment",
    (values, own) => change({ comment: values.get("comment") }).then(() => own.reset()),
    field("Comment", text),
  );
  for (const each of [assign, comment]) each.querySelector(".primary").className = "";
  const report = button("Export report", () => download(`${path}/report`, `incident-${id}.html`));
  const side = box(
    "stack first",
    panel("Decision", state, may("analyst") && [moves, assign], box("row", report)),
    panel("Activity", activity, may("analyst") && comment),
  );
  return box("stack", top, box("columns", findings, side));
}
