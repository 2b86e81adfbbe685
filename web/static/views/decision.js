// An incident's status, assignee and legal hold. Every button keeps its place whatever the status.
import { WAITING, statusChips } from "../cards.js";
import { button, confirm, form } from "../controls.js";
import { box, element, field, fill, note, panel, select } from "../dom.js";
import { items, may, me } from "../session.js";

const MOVES = [
  ["acknowledged", "Acknowledge", ["open"]],
  ["confirmed", "Confirm fraud", WAITING],
  ["false_alert", "False alert", [...WAITING, "confirmed"]],
  ["closed", "Close", WAITING],
  ["open", "Reopen", ["confirmed", "false_alert", "closed"]],
];
const CLEARS =
  "The participant can then be verified again. Unless there is a legal hold, the frames are later deleted.";
const WARNINGS = {
  false_alert: ["Mark it a false alert?", CLEARS],
  closed: ["Close this incident?", CLEARS],
  open: ["Reopen this incident?", "It waits for a decision again."],
};

/** `change(body)` sends a change. `show(detail)` must be given each new state. */
export async function decisionPanel(change) {
  const state = box("row state");
  const names = may("analyst") ? await items("/api/assignees") : [];
  const assignee = select("assignee", []);
  let [alert, decided] = [{}, null];

  function move(status, label) {
    // The revision is the one seen at the click, so a change while the question is open is noticed too.
    const body = { status, revision: alert.revision };
    if (!WARNINGS[status] || (alert.severity === "low" && alert.status !== "confirmed")) return change(body);
    const [question, effect] = WARNINGS[status];
    const reverses = !WAITING.includes(alert.status) && decided;
    const whose =
      reverses &&
      element("p", { className: "lead" }, `This reverses a decision: ${decided.author} ${decided.summary}.`);
    confirm(question, label, () => change(body), whose, element("p", {}, effect));
  }

  function holdOrRelease() {
    if (!alert.legal_hold) return change({ legal_hold: true });
    const effect = element("p", {}, "If the incident is closed or a false alert, its frames may be deleted at once.");
    confirm("Release the legal hold?", "Release", () => change({ legal_hold: false }), effect);
  }

  const moves = MOVES.map(([status, label]) => button(label, () => move(status, label)));
  const hold = button("Legal hold", holdOrRelease);
  const choices = Object.assign(box("choices", moves, hold), { tabIndex: -1 });
  const assignTo = (name) => change({ assignee: name, revision: alert.revision });
  const assign = form("Assign", (values) => assignTo(values.get("assignee")), field("Assignee", assignee));
  assign.querySelector(".primary").className = "";
  assign.querySelector(".row").append(button("Take it", () => assignTo(me.name)));

  function show(detail) {
    const [before, focused] = [alert, document.activeElement];
    [alert, decided] = [detail.alert, detail.notes.findLast(({ action }) => action === "status")];
    fill(state, statusChips(alert), note(alert.assignee ? `With ${alert.assignee}` : "Unassigned"));
    MOVES.forEach(([, , from], at) => (moves[at].disabled = !from.includes(alert.status)));
    moves[0].classList.toggle("primary", alert.status === "open");
    hold.textContent = alert.legal_hold ? "Release hold" : "Legal hold";
    hold.disabled = alert.legal_hold && !may("admin");
    if (focused.disabled && choices.contains(focused)) choices.focus();
    if (before.assignee === alert.assignee) return;
    const offered = new Set(["", ...names, alert.assignee ?? ""]);
    fill(
      assignee,
      [...offered].map((name) => new Option(name || "Nobody", name, false, name === (alert.assignee ?? ""))),
    );
  }

  const node = panel("Decision", state, may("analyst") && [choices, assign]);
  node.classList.add("decision");
  return { node, show };
}
