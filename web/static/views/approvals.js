// Approvals: asking for one, reading its prompts out, its evidence, and an analyst's own decision.
import { chip, promptBox } from "../cards.js";
import { ask, button, dialog, toast } from "../controls.js";
import {
  box,
  element,
  field,
  figure,
  fill,
  heading,
  input,
  link,
  note,
  panel,
  select,
  table,
  time,
  when,
} from "../dom.js";
import { feed } from "../feed.js";
import { listing, periodFields, searchField, withPeriod } from "../listing.js";
import { get, items, may, save, send } from "../session.js";
import { claimButton } from "./claims.js";

const STATUSES = { pending: "Pending", approved: "Approved", declined: "Declined", expired: "Expired" };
const SKIPPED = {
  turn_left: "turn left",
  turn_right: "turn right",
  look_up: "look up",
  open_mouth: "open their mouth",
  come_closer: "come closer",
};
const [PROMPT_MS, LIST_MS] = [300, 3000];

const statusChip = (status) => chip(STATUSES[status], status);
const decided = ({ status, by }) => `${STATUSES[status]} by ${by}`;
const reasonField = (maxLength) => field("Reason", element("textarea", { name: "reason", required: true, maxLength }));

/** The present prompt while it is pending, and then the outcome. `onChange` gets each new state. */
function progress(id, isWanted, onChange = () => {}) {
  const [path, outcome] = [`/api/approvals/${id}`, element("div", { className: "stack", role: "status" })];
  let shown = {};
  const skip = button("They cannot do this", () => send("DELETE", `${path}/prompts/${shown.prompt.id}`), "small");
  const prompt = promptBox(may("analyst") && skip);

  async function load() {
    const before = shown;
    shown = await get(path);
    const { status, reasons } = shown;
    prompt.show(shown.prompt);
    skip.hidden = !shown.prompt?.may_skip;
    if (before.status === status && before.receipt === shown.receipt) return;
    const lines = status === "pending" ? ["Read each prompt out, unless the participant's page shows it."] : reasons;
    fill(
      outcome,
      box("row", statusChip(status)),
      lines.map((text) => element("p", {}, text)),
    );
    await onChange(shown);
  }

  async function follow() {
    while (shown.status === "pending" && isWanted()) {
      await new Promise((resolve) => setTimeout(resolve, PROMPT_MS));
      await load().catch(() => prompt.show(null)); // the banner shows a lost service
    }
  }

  return { node: box("stack", outcome, prompt.node), load, started: load().then(() => void follow()) };
}

/** `candidates` are pairs of a call and a participant who claims someone. */
function askForApproval(candidates) {
  if (!candidates.length) return toast("Nobody in a call claims to be an enrolled person.", true);
  const label = ([call, { participant, claims }]) => `${participant} in ${call}, as ${claims}`;
  const start = async (values) => {
    const [call, { participant, claims }] = candidates[values.get("who")];
    const wanted = { call, participant, person: claims, purpose: values.get("purpose") };
    const { id, purpose } = await send("POST", "/api/approvals", wanted);
    const { node, started } = progress(id, () => node.isConnected);
    dialog(`Approval ${id}: ${participant}`, note(purpose), node, link(`/#/approvals/${id}`, "Open the approval"));
    await started;
  };
  const choices = candidates.map((each, at) => [at, label(each)]);
  ask(
    "Ask for an approval",
    "Start the challenge",
    start,
    field("Participant", select("who", choices)),
    field("Purpose", input("purpose", { required: true, maxLength: 500, placeholder: "A payment's reference" })),
    note("They follow a few prompts, such as to turn their head. That takes about 20 seconds."),
  );
}

function openIncident(subject, participant, then = () => {}) {
  const open = async (values) => {
    const { id } = await send("POST", "/api/alerts", { ...subject, reason: values.get("reason") });
    toast(`Incident ${id} is open.`);
    await then();
  };
  const effect = note("Until it is closed, they are not verified, and nothing in their call is approved.");
  ask(`Open an incident on ${participant}`, "Open it", open, reasonField(1000), effect);
}

/** What an analyst can do on a participant's card. */
export function participantActions(call, viewNow) {
  const approve = () => askForApproval(viewNow().claims ? [[call, viewNow()]] : []);
  const report = () => openIncident({ call, participant: viewNow().participant }, viewNow().participant);
  return (
    may("analyst") && [
      claimButton(call, viewNow),
      button("Ask for approval", approve, "small"),
      button("New incident", report, "small"),
    ]
  );
}

export async function approvals(view) {
  const row = (each) => [
    link(`#/approvals/${each.id}`, each.purpose),
    box("", each.participant, note(`As ${each.person}`)),
    each.call,
    box("", statusChip(each.status), each.decision && note(decided(each.decision))),
    each.requested_by,
    time(each.created_at),
  ];
  const list = await listing(view, {
    path: "/api/approvals",
    fields: [
      searchField("Purpose, participant, person or call"),
      field("Outcome", select("status", [["", "Any"], ...Object.entries(STATUSES)])),
      ...periodFields("date"),
    ],
    toQuery: withPeriod,
    everyMs: LIST_MS,
    render: (all) => table(["Purpose", "Participant", "Call", "Outcome", "Asked by", "Asked"], all.map(row)),
    nothing: "No approval has been asked for.",
    noneFits: "No approval fits this search.",
  });
  const claiming = () =>
    (feed.calls ?? []).flatMap(({ call, participants }) =>
      participants.filter(({ claims }) => claims).map((view) => [call, view]),
    );
  const start = may("analyst") && button("Ask for an approval", () => askForApproval(claiming()), "primary");
  return box("stack", heading("Approvals", start), list.node);
}

function evidence({ frames, skipped, models }, held) {
  const frame = ({ image, at_s }) => figure(image, `Live, at ${at_s.toFixed(1)} s`);
  const versions = Object.entries(models).map((pair) => pair.join(" "));
  return panel(
    "Evidence",
    held.length ? box("figures", held.map(frame)) : note("No frame is held."),
    frames.length > held.length && element("p", { className: "problem" }, "A stored frame is missing or was altered."),
    skipped.length > 0 && element("p", {}, `They could not ${skipped.map((each) => SKIPPED[each]).join(" or ")}.`),
    note(`Models: ${versions.join(", ")}`),
  );
}

export async function approval({ id, signal }) {
  const path = `/api/approvals/${id}`;
  const [top, findings, own, incident] = [box("stack"), box("stack"), box("stack"), box("row")];

  function decide() {
    const record = (values) => send("POST", `${path}/decision`, Object.fromEntries(values)).then(state.load);
    const choices = ["declined", "approved"].map((each) => [each, STATUSES[each]]);
    const effect = note("It is shown under your name, beside the service's outcome, and cannot be changed.");
    ask("Your decision", "Record it", record, field("Decision", select("status", choices)), reasonField(5000), effect);
  }

  function offerIncident({ alert_id, participant }) {
    const open = () => openIncident({ approval_id: id }, participant, () => get(path).then(offerIncident));
    const offer = may("analyst") && button("Open an incident", open);
    fill(incident, alert_id ? link(`#/alerts/${alert_id}`, `Incident ${alert_id}`) : offer);
  }

  async function show(shown) {
    const { decision, receipt } = shown;
    fill(
      top,
      note(`Approval ${id} · asked by ${shown.requested_by} · ${when(shown.created_at)}`),
      element("h1", {}, shown.purpose),
      element("p", {}, `${shown.participant}, as ${shown.person}, in ${shown.call}.`),
    );
    fill(
      own,
      decision
        ? [element("b", {}, decided(decision)), element("blockquote", {}, decision.reason), note(when(decision.at))]
        : note("No analyst has decided."),
      box(
        "row",
        !decision && may("analyst") && button("Record a decision", decide),
        receipt && button("Save the receipt", () => save(new Blob([receipt]), `approval-${id}.jws`)),
      ),
    );
    offerIncident(shown);
    fill(findings, shown.status !== "pending" && evidence(shown, await items(`${path}/frames`)));
  }

  const state = progress(id, () => !signal.aborted, show);
  await state.started;
  const main = box("stack", panel("The service's outcome", state.node), findings);
  return box("stack", top, box("columns", main, panel("The analyst's decision", own, incident)));
}
