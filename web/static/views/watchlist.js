import { chip } from "../cards.js";
import { ask, button, confirm, dialog } from "../controls.js";
import { box, element, field, fill, heading, note, select, table, when } from "../dom.js";
import { listing, searchField } from "../listing.js";
import { address, items, may, send } from "../session.js";
import { fromFiles, fromFolder, nameField, report } from "./enrolment.js";
import { storedPhoto } from "./photos.js";

const PATH = "/api/watchlist";
const keeping = () =>
  field(
    "Store",
    select("keep_photos", [
      ["true", "Photos and embeddings"],
      ["false", "Embeddings alone"],
    ]),
  );
const which = ({ name, enrolled }) => ({ name, enrolled: `${enrolled}` });
const photoOf = (id, name) => storedPhoto(id && `${PATH}/entries/${id}/photo`, id ? `A photo of ${name}` : "No photo");

/** For an incident's page. It is false where there is no driver to add, or the reader may not add one. */
export function watchDriverButton({ id, kind, status, thumbnail, traced }, onDone) {
  const add = (values) =>
    send("POST", `${PATH}/drivers`, { alert_id: id, name: values.get("name") })
      .then(report)
      .then(onDone);
  const about = note("Whoever sat at the camera is added, not the person whom they claimed to be.");
  const name = traced.find(({ match }) => match)?.person ?? `Driver of incident ${id}`;
  const hasDriver = ["swap", "impostor"].includes(kind) && status !== "false_alert" && Boolean(thumbnail);
  const open = () => ask("Add the driver to the watchlist", "Add", add, nameField(name), about);
  return may("admin") && hasDriver && button("Add to the watchlist", open);
}

async function showEntries(person, onDone) {
  const figures = box("row top");
  const figure = ({ id, has_photo, created_at }) => {
    const photo = () => photoOf(has_photo && id, person.name);
    const remove = () => send("DELETE", `${PATH}/entries/${id}`).finally(() => Promise.all([load(), onDone()]));
    const askFirst = () => confirm(`Remove this entry of ${person.name}?`, "Remove", remove, photo());
    const caption = element(
      "figcaption",
      { className: "note", title: when(created_at) },
      new Date(created_at).toLocaleDateString(),
    );
    return element("figure", {}, photo(), caption, may("admin") && button("Remove", askFirst, "small quiet"));
  };
  const load = async () => {
    const entries = await items(`${PATH}/entries`, which(person));
    fill(figures, entries.length ? entries.map(figure) : note("No entry is left."));
  };
  await load();
  dialog(`Entries of ${person.name}`, figures, note("An outline stands for an entry that has only an embedding."));
}

function row(person, onDone) {
  const { name, entries, photos, enrolled, photo_entry } = person;
  const remove = () =>
    confirm(
      `Take ${name} off the watchlist?`,
      "Remove",
      () => send("DELETE", address(PATH, which(person))).finally(onDone),
      note(enrolled ? "Their entries are deleted. They stay enrolled." : "Their entries are deleted."),
    );
  const controls = [
    button("Entries", () => showEntries(person, onDone), "small"),
    " ",
    may("admin") && button("Remove", remove, "small danger"),
  ];
  const who = box("who", photoOf(photo_entry, name), name, enrolled && chip("Enrolled"));
  return [who, `${entries}`, `${photos}`, element("span", {}, controls)];
}

export async function watchlist(view) {
  const refresh = () => list.refresh();
  const rows = (page) => page.map((each) => row(each, refresh));
  const list = await listing(view, {
    path: PATH,
    fields: [searchField("Name")],
    render: (page) => table(["Name", "Entries", "Photos kept", ""], rows(page)),
    nothing: "The watchlist is empty.",
    noneFits: "Nobody fits this search.",
  });
  const ways = may("admin") && [
    button("Import a folder", () => fromFolder(PATH, refresh, [keeping()])),
    button("Add a person", () => fromFiles("Add to the watchlist", PATH, refresh, nameField(), keeping()), "primary"),
  ];
  const about = note("Incidents are traced against these people. Adding someone also names their earlier incidents.");
  return box("stack", heading("Watchlist", ways), about, list.node);
}
