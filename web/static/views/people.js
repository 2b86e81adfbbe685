import { chip } from "../cards.js";
import { ask, button, confirm, dialog, toast } from "../controls.js";
import { box, element, field, heading, link, note } from "../dom.js";
import { listing, searchField } from "../listing.js";
import { may, send } from "../session.js";
import { fromCamera, fromFiles, fromFolder, nameField } from "./enrolment.js";
import { storedPhoto } from "./photos.js";

const PATH = "/api/people";
const NEEDED = "An open, confirmed or held incident keeps what it needs until it is closed.";

function photo(person, { id, quality, warnings }, onDone) {
  const path = `${PATH}/${person.id}/photos/${id}`;
  const remove = () =>
    confirm(
      `Delete this reference of ${person.name}?`,
      "Delete",
      () => send("DELETE", path).finally(onDone),
      storedPhoto(path, "The reference"),
      note(`It cannot be brought back. ${NEEDED}`),
    );
  const caption = `${warnings.length ? "! " : ""}Quality ${Math.round(100 * quality)}%`;
  return element(
    "figure",
    {},
    storedPhoto(path, `A reference of ${person.name}`),
    element("figcaption", { className: "note" }, caption),
    may("admin") && person.references > 1 && button("Delete", remove, "small quiet"),
  );
}

function reportErasure(name, { kept, incidents, pseudonym }) {
  if (!kept.length) return toast(`${name} is erased. Records that named them now say ${pseudonym}.`);
  const sentences = kept.map((text) => element("li", {}, text));
  const links = incidents.slice(0, 20).map((id) => link(`#/alerts/${id}`, `Incident ${id}`));
  const about = note(`The other records that named them now say ${pseudonym}.`);
  const node = dialog(`${name} is erased. This is kept:`, element("ul", {}, sentences), box("row", links), about);
  for (const each of links) each.onclick = () => node.close();
}

/** `erase(values)` returns the name and the service's answer. */
function askToErase(title, erase, onDone, ...fields) {
  const submit = async (values) => reportErasure(...(await erase(values).finally(onDone)));
  const about =
    "Their photos, embeddings and own watchlist entries are deleted, and a pseudonym takes the place of their name " +
    "in the records. A restore does not bring them back.";
  confirm(title, "Erase for good", submit, ...fields, element("p", {}, about), note(NEEDED));
}

function actions({ id, name, aliases }, onDone) {
  const path = `${PATH}/${id}`;
  const rename = () =>
    ask(
      `Rename ${name}`,
      "Rename",
      (values) => send("PUT", `${path}/name`, Object.fromEntries(values)).finally(onDone),
      nameField(name),
      note("The old name becomes an alias. Links, pulls and open incidents follow; history keeps the old name."),
    );
  const editAliases = () => {
    const lines = element("textarea", { name: "aliases", rows: 4, value: aliases.join("\n") });
    const given = () => lines.value.split("\n").filter((line) => line.trim());
    const save = () => send("PUT", `${path}/aliases`, { aliases: given() }).finally(onDone);
    const about = note("Case, accents and “Surname, Name” need no alias.");
    ask(`Other names of ${name}`, "Save", save, field("One a line", lines), about);
  };
  const erase = () => askToErase(`Erase ${name}?`, async () => [name, await send("DELETE", path)], onDone);
  return box(
    "row",
    button("Add photos", () => fromFiles(`Add photos of ${name}`, `${path}/photos`, onDone), "small"),
    button("Rename", rename, "small"),
    button("Aliases", editAliases, "small"),
    button("Erase", erase, "small danger"),
  );
}

function card(person, onDone) {
  const photos = person.photos.map((each) => photo(person, each, onDone));
  return element(
    "article",
    { className: "card panel" },
    box("row spread", element("h2", {}, person.name), person.watchlist && chip("On the watchlist", "acknowledged")),
    person.aliases.length > 0 && note(`Also ${person.aliases.join(" · ")}`),
    box("row top", photos),
    [...new Set(person.photos.flatMap(({ warnings }) => warnings))].map((text) =>
      element("p", { className: "advice doubt" }, `About the photo marked “!”: ${text}`),
    ),
    may("admin") && actions(person, onDone),
  );
}

export async function people(view) {
  const refresh = () => list.refresh();
  const cards = (page) => page.map((each) => card(each, refresh));
  const list = await listing(view, {
    path: PATH,
    size: 24,
    fields: [searchField("Name or alias")],
    render: (page) => box("tiles", cards(page)),
    nothing: "Nobody is enrolled. Enrol the people whom participants will claim to be.",
    noneFits: "Nobody fits this search.",
  });
  const eraseByName = () => {
    const erase = async (values) => [
      values.get("name"),
      await send("POST", `${PATH}/erasure`, Object.fromEntries(values)),
    ];
    const about = note("Also a guest, a suspect or a customer. A customer is called “Customer” and their number.");
    askToErase("Erase someone by name", erase, refresh, nameField(), about);
  };
  const ways = may("admin") && [
    button("Erase by name", eraseByName),
    button("Import a folder", () => fromFolder(PATH, refresh)),
    button("Use the camera", () => fromCamera(PATH, refresh)),
    button("Enrol from photos", () => fromFiles("Enrol a person", PATH, refresh, nameField()), "primary"),
  ];
  return box("stack", heading("People", ways), list.node);
}
