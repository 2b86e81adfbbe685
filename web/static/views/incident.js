import { VERDICTS, alertTable, badge, chip, claimText } from "../cards.js";
import { button, form, throttled } from "../controls.js";
import { ZONE, box, element, field, figure, fill, link, note, panel, table, time, when } from "../dom.js";
import { on } from "../feed.js";
import { fullPlot } from "../plot.js";
import { address, download, get, may, send } from "../session.js";
import { decisionPanel } from "./decision.js";
import { watchDriverButton } from "./watchlist.js";

const NEXT_STEPS = {
  swap: "Hold any payment. Call the claimed person on a number that you already know.",
  impostor:
    "Hold any payment. Check that the claim is the right one, then call that person on a number that you already know.",
  loop: "Ask them to turn their head and wave. If the picture does not follow, hold any payment.",
  morph: "Do not rely on this reference. Enrol the person again from a photo taken in front of you.",
  manual: "Hold any payment until you know who this is. Nothing in the call is approved while this is open.",
  unverified: "Do not approve anything on this participant's face until they are verified.",
};

function evidence({ alert, exhibits, full_frames, damaged_frames }) {
  const name = ({ at_s }) => (at_s === null ? `Reference: ${alert.claims}` : `Live, at ${at_s.toFixed(1)} s`);
  const maps = exhibits.filter(({ looked }) => looked);
  return panel(
    "Evidence",
    exhibits.length > 0 &&
      box(
        "figures",
        exhibits.map((each) => figure(each.image, name(each))),
      ),
    full_frames.map(({ image, at_s }) => box("full", figure(image, `The whole picture, at ${at_s.toFixed(1)} s`))),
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
  const row = ({ label, rate, limit, rate_in_words, limit_in_words }) => [
    label,
    rate < limit ? chip("▲ Fired", "open") : "No",
    rate_in_words,
    limit_in_words,
  ];
  return (
    checks.length > 0 &&
    panel("Checks", table(["Check", "Fired", "Genuine people who look like this", "Fires below"], checks.map(row)))
  );
}

function drivers({ alert, linked }, onWatched) {
  const [{ traced, contributor }, watch] = [alert, watchDriverButton(alert, onWatched)];
  const row = ({ person, score, match }) => [
    person,
    score.toFixed(2),
    match ? chip("✓ Match", "acknowledged") : "No match",
  ];
  if (!traced.length && !contributor && !linked && !watch) return null;
  const certainty = contributor?.match
    ? "The reference seems to be blended with"
    : "No match for the other person in the reference. The closest is";
  return panel(
    "Who is behind it",
    contributor && element("p", { className: contributor.match ? "lead" : "" }, `${certainty} ${contributor.person}.`),
    traced.length > 0 && table(["On the watchlist", "Likeness", "Result"], traced.map(row)),
    linked && [element("p", { className: "lead" }, linked.summary), alertTable(linked.others)],
    note("A lead is for an investigator. It is not an accusation."),
    watch && box("row", watch),
  );
}

function others({ alert, others }) {
  const row = ({ participant, claims, verdicts, first_seen_at, last_seen_at }) => [
    box("", participant, note(claimText(claims))),
    box("row", verdicts.map(badge)),
    ...[first_seen_at, last_seen_at].map((at) => (at ? time(at) : "–")),
  ];
  const title = `Others in the ${alert.recording_id ? "recording" : "call"}`;
  return (
    others.length > 0 && panel(title, table(["Participant", "Verdicts", "First seen", "Last seen"], others.map(row)))
  );
}

const entry = ({ at, author, action, text, summary }) =>
  element(
    "li",
    {},
    element("b", {}, author),
    ` ${summary}`,
    action === "comment" && element("blockquote", {}, text),
    note(when(at)),
  );

export async function incident({ id, signal }) {
  const path = `/api/alerts/${id}`;
  const [top, advice, findings] = [box("stack"), element("p"), box("stack")];
  const activity = element("ol", { className: "activity" });
  let shown = {};

  /** After a refusal too, since its cause may be a change that the page does not show yet. */
  const change = (body) => send("PATCH", path, body).finally(() => load().catch(() => {}));

  async function load() {
    const detail = await get(path);
    const { alert } = detail;
    if (shown.revision >= alert.revision) return;
    shown = alert;
    const source = alert.recording_id ? `#/recordings/${alert.recording_id}` : address("#/history", { q: alert.call });
    fill(
      top,
      box("row", badge(alert.kind), note(`Incident #${alert.id} · ${when(alert.created_at)}`)),
      element("h1", {}, alert.participant),
      element("p", {}, `${claimText(alert.claims)}, in `, link(source, alert.call), `. ${alert.reason}`),
    );
    advice.className = `advice ${VERDICTS[alert.kind].tone}`;
    advice.textContent = ["false_alert", "closed"].includes(alert.status) ? "" : NEXT_STEPS[alert.kind];
    const plot = fullPlot(detail.timeline, alert.scores, detail.at_s);
    const timeline = plot && panel("Timeline", plot);
    fill(findings, advice, evidence(detail), checks(detail), timeline, drivers(detail, load), others(detail));
    fill(activity, detail.notes.map(entry));
    decision.show(detail);
  }

  const decision = await decisionPanel(change);
  await load();
  const reload = throttled(() => signal.aborted || load().catch(() => {}), 300); // the banner shows a lost service
  on("alert", (alert) => alert.id === id && reload(), signal);
  const text = element("textarea", { name: "comment", required: true, maxLength: 5000, rows: 3 });
  const comment = form(
    "Add comment",
    (values, own) => change({ comment: values.get("comment") }).then(() => own.reset()),
    field("Comment", text),
  );
  comment.querySelector(".primary").className = "";
  const exporting = (label, route, type) =>
    button(label, () => download(address(`${path}/${route}`, { zone: ZONE }), `incident-${id}.${type}`));
  const exports = panel(
    "Export",
    box("choices", exporting("Export report", "report", "html"), exporting("Signed export", "export", "zip")),
    note("The signed export is for the police: the report and each picture, with proof that nothing was changed."),
  );
  const side = box("stack", decision.node, panel("Activity", activity, may("analyst") && comment), exports);
  return box("stack", top, box("columns incident", findings, side));
}
