import { alertTable, badge, chip, claimText } from "../cards.js";
import { button, confirm } from "../controls.js";
import { box, element, fill, heading, link, note, panel, table, time, when } from "../dom.js";
import { listing, searchField } from "../listing.js";
import { fullPlot } from "../plot.js";
import { get, items, may, send } from "../session.js";
import { askForUpload } from "./upload.js";

const isPending = ({ status }) => status === "waiting" || status === "running";

function outcome({ status, verdict, progress, cancelled }) {
  if (status === "running")
    return element("progress", { ariaLabel: "Reviewing", ...(progress !== null && { value: progress }) });
  if (status === "failed") return cancelled ? chip("Cancelled") : chip("Failed", "open");
  return verdict ? badge(verdict) : chip("Waiting");
}

function cancelButton({ id, name }, onDone) {
  const cancel = () => send("POST", `/api/recordings/${id}/cancel`).then(onDone);
  const effect = element("p", {}, "The video is deleted, and nothing that was found in it so far is kept.");
  return (
    may("analyst") && button("Stop", () => confirm(`Stop the review of ${name}?`, "Stop it", cancel, effect), "small")
  );
}

export async function recordings(view) {
  const row = (each) => [
    link(`#/recordings/${each.id}`, each.name),
    each.gallery ? "Many people" : (each.claims ?? "–"),
    outcome(each),
    each.reason,
    time(each.created_at),
    isPending(each) && cancelButton(each, () => list.refresh()),
  ];
  const list = await listing(view, {
    path: "/api/recordings",
    fields: [searchField("Recording or claim")],
    everyMs: 1500,
    render: (reviews) => table(["Recording", "Claim", "Verdict", "Reason", "Uploaded", ""], reviews.map(row)),
    nothing: "No recording has been reviewed.",
    noneFits: "No recording fits this search.",
  });
  return box(
    "stack",
    heading("Recordings", may("analyst") && button("Upload a recording", askForUpload, "primary")),
    list.node,
  );
}

/** A small screen, with a mark where the face was. */
function place([left, top, right, bottom]) {
  const [mark, share] = [element("span"), (value) => `${Math.round(100 * value)}%`];
  Object.assign(mark.style, {
    left: share(left),
    top: share(top),
    width: share(right - left),
    height: share(bottom - top),
  });
  const ariaLabel = `${share((left + right) / 2)} from the left, ${share((top + bottom) / 2)} from the top`;
  return element("div", { className: "place", role: "img", ariaLabel }, mark);
}

function faceTable(faces) {
  const row = (each) => [
    each.participant,
    each.box && place(each.box),
    each.person ?? "Nobody",
    badge(each.verdict),
    each.reason,
  ];
  return table(["Face", "Where", "Checked against", "Verdict", "Reason"], faces.map(row));
}

export async function recording({ id, signal }) {
  const [state, findings] = [box("row"), box("stack")];

  async function load() {
    const review = await get(`/api/recordings/${id}`);
    const alerts = isPending(review) ? [] : await items("/api/alerts", { recording_id: id });
    const timeline = !review.gallery && fullPlot(review.timeline, review.scores);
    fill(state, outcome(review), note(`Uploaded ${when(review.created_at)}`));
    fill(
      findings,
      element("p", {}, `${review.gallery ? "A view of many people" : claimText(review.claims)}. ${review.reason}`),
      review.faces.length > (review.gallery ? 0 : 1) && [element("h2", {}, "Faces"), faceTable(review.faces)],
      timeline && panel("Timeline", timeline),
      alerts.length > 0 && [element("h2", {}, "Incidents"), alertTable(alerts)],
    );
    return review;
  }

  function follow(review) {
    if (cancel) cancel.hidden = !isPending(review);
    const again = () => signal.aborted || load().then(follow, () => follow(review));
    if (isPending(review)) setTimeout(again, 700);
  }

  const first = await load();
  const cancel = cancelButton(first, load);
  follow(first);
  return box("stack", state, heading(first.name, cancel), findings);
}
