// The dialogs that send photos: of a person to enrol, of a suspect, or of a customer for one check.
import { closeCamera, openCamera, snapshot } from "../camera.js";
import { ask, dialog, form, toast } from "../controls.js";
import { count, element, field, input, note, when } from "../dom.js";
import { send } from "../session.js";
import { showSecret } from "./claims.js";

const PHOTO = /\.(jpe?g|jfif|png|webp|hei[cf]|avif|bmp|tiff?|pdf)$/i;
export const nameField = (value = "") => field("Name", input("name", { required: true, maxLength: 200, value }));

export function sendPhotos(path, name, files, settings = []) {
  const body = new FormData();
  for (const [key, value] of [["name", name], ...files.map((file) => ["photos", file]), ...settings])
    body.append(key, value);
  return send("POST", path, body);
}

const photoInput = (name, multiple) =>
  input(name, { type: "file", multiple, required: true, accept: "image/*,.heic,.pdf" });
const warningsOf = (warnings) => warnings.map((text) => element("p", { className: "advice doubt" }, text));

export function report({ name, warnings = [] }) {
  if (!warnings.length) return toast(`${name} is saved.`);
  dialog(`${name} is saved, with warnings`, warningsOf(warnings));
}

/** The values of `fields` go along. */
export function fromFiles(title, path, onDone, ...fields) {
  const submit = (values) => send("POST", path, values).then(report).finally(onDone);
  const about = note("One face in each, from the front, sharp and in good light. A scan of an ID document will do.");
  ask(title, "Save", submit, fields, field("Photos", photoInput("photos", true)), about);
}

export function checkCustomer() {
  const issue = async (values) => {
    const { url, expires_at, person, warnings } = await send("POST", "/api/customer-links", values);
    const advice = `It is shown only this once, and works until ${when(expires_at)}. In the call they claim to be ${person}.`;
    showSecret("The customer's link", url, advice);
    if (warnings.length) dialog("About this photo", warningsOf(warnings));
  };
  ask(
    "Check a customer",
    "Make the link",
    issue,
    field("Customer number", input("customer", { required: true, maxLength: 190 })),
    field("Their name", input("participant", { maxLength: 200, placeholder: "Optional" })),
    field("Photo or ID document", photoInput("photo", false)),
    field(
      "Minutes until the link expires",
      input("minutes", { type: "number", required: true, min: 1, max: 240, value: 15 }),
    ),
    note(
      "Nobody is enrolled. Only the portrait is kept, and it is deleted when the link ends, unless an incident needs it.",
    ),
  );
}

export async function fromCamera(path, onDone) {
  const video = element("video", { muted: true, playsInline: true });
  await openCamera(video);
  const submit = async (values) =>
    sendPhotos(path, values.get("name"), [await snapshot(video)])
      .then(report)
      .then(onDone);
  const node = ask(
    "Enrol from the camera",
    "Take the picture",
    submit,
    video,
    nameField(),
    note("One picture of the head is stored."),
  );
  node.addEventListener("close", () => closeCamera(video));
  await video.play();
}

function byPerson(files) {
  const parts = (file) => file.webkitRelativePath.split("/").slice(1);
  const photos = files.filter(
    (file) => PHOTO.test(file.name) && !parts(file).some((part) => /^(\.|__MACOSX)/.test(part)),
  );
  return Map.groupBy(photos, (file) => (parts(file).length > 1 ? parts(file)[0] : file.name.replace(PHOTO, "")));
}

export function fromFolder(path, onDone, extras = []) {
  const [progress, problems] = [element("p", { role: "status" }), element("ul", { className: "problems" })];
  const submit = async (values) => {
    const people = byPerson(values.getAll("folder"));
    const settings = [...values].filter(([key]) => key !== "folder");
    if (!people.size) throw new Error("There is no photo in that folder.");
    let saved = 0;
    problems.replaceChildren();
    for (const [name, files] of people) {
      if (!node.open) break;
      const outcome = await sendPhotos(path, name, files, settings).catch((error) => ({
        refusal: `Left out. ${error.message}`,
      }));
      saved += !outcome.refusal;
      problems.append(
        ...(outcome.refusal ? [outcome.refusal] : (outcome.warnings ?? [])).map((text) =>
          element("li", {}, `${name}: ${text}`),
        ),
      );
      progress.textContent = `${saved} of ${count(people.size, "name")} saved.`;
    }
    await onDone();
  };
  const folder = field("Folder", input("folder", { type: "file", webkitdirectory: true, required: true }));
  const layout = note("It holds NAME.jpg, or a folder NAME of photos, for each person.");
  const node = dialog("Import a folder", form("Import", submit, folder, extras, layout), progress, problems);
}
