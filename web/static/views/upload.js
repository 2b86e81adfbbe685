// Sends a recording in the background. Its progress and its outcome stay in a corner of whichever view is shown.
import { ask, button, lastingToast } from "../controls.js";
import { box, element, field, fill, input, link, note } from "../dom.js";
import { address, sendFile } from "../session.js";
import { claimField, galleryField } from "./claims.js";

const MOST_BYTES = 2 ** 31;

async function upload(file, query) {
  const [stopping, progress] = [new AbortController(), element("progress", { ariaLabel: "Uploading", value: 0 })];
  const state = box("", progress);
  const close = button("Cancel", () => stopping.abort(), "small");
  const node = lastingToast(element("b", {}, file.name), box("upload", state, close));
  const warn = (event) => event.preventDefault();
  stopping.signal.addEventListener("abort", () => node.remove());
  addEventListener("beforeunload", warn);
  try {
    const path = address("/api/recordings", { name: file.name, ...query });
    const { id } = await sendFile(path, file, (share) => (progress.value = share), stopping.signal);
    fill(
      state,
      "Uploaded. ",
      Object.assign(link(`#/recordings/${id}`, "Open the review"), { onclick: () => node.remove() }),
    );
  } catch (error) {
    fill(state, element("p", { className: "problem", role: "alert" }, `Not uploaded. ${error.message}`));
  }
  close.textContent = "Dismiss";
  removeEventListener("beforeunload", warn);
}

export async function askForUpload() {
  const start = async (values) => {
    const { file, ...query } = Object.fromEntries(values);
    if (file.size > MOST_BYTES) throw new Error(`${file.name}: it is past the limit of 2 GiB. Trim it.`);
    if (query.claims && query.gallery)
      throw new Error("A view of many people claims nobody as a whole. Choose “Nobody”.");
    upload(file, query);
  };
  ask(
    "Review a recording",
    "Upload",
    start,
    field("Recording", input("file", { type: "file", required: true, accept: "video/*,image/*,.mkv" })),
    await claimField(),
    galleryField(),
    note("Up to 2 GiB. The video is deleted as soon as it is analysed."),
  );
}
