import { alertTable, badge, chip, claimText } from "../cards.js";
import { ask, button, paged } from "../controls.js";
import { box, element, field, fill, heading, input, link, note, panel, table, time, when } from "../dom.js";
import { fullPlot } from "../plot.js";
import { address, get, items, may, send } from "../session.js";
import { claimField, galleryField } from "./claims.js";

const MOST_BYTES = 2 ** 31;
const isPending = ({ status }) => status === "waiting" || status === "running";

function outcome({ status, verdict, progress }) {
  if (status === "running")
    return element("progress", { ariaLabel: "Reviewing", ...(progress !== null && { value: progress }) });
  return verdict ? badge(verdict) : chip(status === "failed" ? "Failed" : "Waiting", status === "failed" ? "open" : "");
}

async function upload() {
  const submit = async (values) => {
    const file = values.get("file");
    if (file.size > MOST_BYTES) throw new Error(`${file.name}: it is past the limit of 2 GiB. Trim it.`);
    const { id } = await send(
      "POST",
      address("/api/recordings", { name: file.name, claims: values.get("claims"), gallery: values.get("gallery") }),
      file,
    );
    location.hash = `#/recordings/${id}`;
  };
  const file = field("Recording", input("file", { type: "file", required: true, accept: "video/*,image/*,.mkv" }));
  ask(
    "Review a recording",
    "Upload",
    submit,
    file,
    await claimField(),
    galleryField(),
    note("Up to 2 GiB. The video is deleted as soon as it is analysed."),
  );
}

export function recordings({ signal }) {
  const row = (each) => [
    link(`#/recordings/${each.id}`, each.name),
    each.claims ?? "–",
    outcome(each),
    each.reason,
    time(each.created_at),
  ];
  const list = paged({
    size: 50,
    load: (last, limit) => items("/api/recordings", { before: last?.id, limit }),
    render(reviews) {
      if (reviews.some(isPending)) setTimeout(() => signal.aborted || list.refresh(), 1000);
      return table(["Recording", "Claim", "Verdict", "Reason", "Uploaded"], reviews.map(row));
    },
    nothing: () => "No recording has been reviewed.",
  });
  return box(
    "stack",
    heading("Recordings", may("analyst") && button("Upload a recording", upload, "primary")),
    list.node,
  );
}

export async function recording({ id, signal }) {
  const page = box("stack");

  async function load() {
    const review = await get(`/api/recordings/${id}`);
    const alerts = isPending(review) ? [] : await items("/api/alerts", { recording_id: id });
    const timeline = fullPlot(review.timeline, review.scores);
    fill(
      page,
      box("row", outcome(review), note(`Uploaded ${when(review.created_at)}`)),
      element("h1", {}, review.name),
      element("p", {}, `${claimText(review.claims)}. ${review.reason}`),
      timeline && panel("Timeline", timeline),
      alerts.length > 0 && [element("h2", {}, "Incidents"), alertTable(alerts)],
    );
    if (isPending(review)) soon();
  }

  const soon = () => setTimeout(() => signal.aborted || load().catch(soon), 700);
  await load();
  return page;
}
