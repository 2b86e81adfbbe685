// The dialogs that send photos to `path`, which is the people's or the watchlist's.
import { closeCamera, openCamera, snapshot } from "../camera.js";
import { ask, dialog, form, toast } from "../controls.js";
import { count, element, field, input, note } from "../dom.js";
import { send } from "../session.js";

const PHOTO = /\.(jpe?g|jfif|png|webp|hei[cf]|avif|bmp|tiff?)$/i;
const nameField = (value) => field("Name", input("name", { required: true, maxLength: 200, value }));

export function sendPhotos(path, name, files, settings = []) {
  const body = new FormData();
  for (const [key, value] of [["name", name], ...files.map((file) => ["photos", file]), ...settings])
    body.append(key, value);
  return send("POST", path, body);
}

function report({ name, warnings = [] }) {
  if (!warnings.length) return toast(`${name} is saved.`);
  dialog(
    `${name} is saved, with warnings`,
    warnings.map((text) => element("p", { className: "advice doubt" }, text)),
  );
}

/** `extras` are further fields, whose values go along. */
export function fromFiles(title, path, onDone, name = "", extras = []) {
  const photos = field(
    "Photos",
    input("photos", { type: "file", multiple: true, required: true, accept: "image/*,.heic" }),
  );
  const submit = (values) => send("POST", path, values).then(report).then(onDone);
  ask(
    title,
    "Save",
    submit,
    nameField(name),
    photos,
    extras,
    note("One face in each, from the front, sharp and in good light."),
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
    nameField(""),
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
