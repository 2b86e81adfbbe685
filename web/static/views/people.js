import { chip } from "../cards.js";
import { ask, button, paged, toast } from "../controls.js";
import { box, count, element, field, heading, input, note } from "../dom.js";
import { items, may, request, send } from "../session.js";
import { fromCamera, fromFiles, fromFolder } from "./enrolment.js";
import { filters } from "./filters.js";

const PATH = "/api/people";
const folded = (text) =>
  text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase();

function photo(person, { id, quality, warnings }, onDone) {
  const [path, image] = [
    `${PATH}/${person.id}/photos/${id}`,
    element("img", { className: "face", alt: `A reference of ${person.name}`, src: "nobody.svg" }),
  ];
  const reader = Object.assign(new FileReader(), { onload: () => (image.src = reader.result) });
  request(path).then(
    async (response) => reader.readAsDataURL(await response.blob()),
    () => {},
  ); // the outline stays
  const remove = () =>
    ask(
      "Delete this reference?",
      "Delete",
      () => send("DELETE", path).then(onDone),
      note("It cannot be brought back."),
    );
  const caption = element(
    "figcaption",
    { className: "note" },
    `${warnings.length ? "! " : ""}Quality ${Math.round(100 * quality)}%`,
  );
  return element(
    "figure",
    {},
    image,
    caption,
    may("admin") && person.references > 1 && button("Delete", remove, "small quiet"),
  );
}

function actions(person, onDone) {
  const aliases = () => {
    const lines = element("textarea", { name: "aliases", rows: 4, value: person.aliases.join("\n") });
    const save = (values) =>
      send("PUT", `${PATH}/${person.id}/aliases`, {
        aliases: values
          .get("aliases")
          .split("\n")
          .filter((line) => line.trim()),
      }).then(onDone);
    ask(
      `Other names of ${person.name}`,
      "Save",
      save,
      field("One a line", lines),
      note("Case, accents and “Surname, Name” need no alias."),
    );
  };
  const erase = () => {
    const submit = async () => {
      const { incidents_kept } = await send("DELETE", `${PATH}/${person.id}`);
      toast(
        `${person.name} is erased.${incidents_kept ? ` Frames stay for ${count(incidents_kept, "open, confirmed or held incident")}.` : ""}`,
      );
      await onDone();
    };
    ask(
      `Erase ${person.name}?`,
      "Erase for good",
      submit,
      element(
        "p",
        {},
        "Their photos, embeddings and watchlist entries are deleted. A restore does not bring them back.",
      ),
    );
  };
  const add = () => fromFiles("Add references", PATH, onDone, person.name);
  return box(
    "row",
    button("Add photos", add, "small"),
    button("Aliases", aliases, "small"),
    button("Erase", erase, "small danger"),
  );
}

function card(person, onDone) {
  return element(
    "article",
    { className: "card panel" },
    box("row spread", element("h2", {}, person.name), person.watchlist && chip("On the watchlist", "acknowledged")),
    person.aliases.length > 0 && note(`Also ${person.aliases.join(" · ")}`),
    box(
      "row top",
      person.photos.map((each) => photo(person, each, onDone)),
    ),
    [...new Set(person.photos.flatMap(({ warnings }) => warnings))].map((text) =>
      element("p", { className: "advice doubt" }, `About the photo marked “!”: ${text}`),
    ),
    may("admin") && actions(person, onDone),
  );
}

export function people({ query }) {
  let everyone = null;
  const search = filters(
    query,
    () => list.restart(),
    field("Search", input("q", { type: "search", placeholder: "Name or alias" })),
  );
  const reload = () => (everyone = null) ?? list.refresh();
  const list = paged({
    size: 24,
    async load(last, limit) {
      everyone ??= await items(PATH);
      const fitting = everyone.filter((each) =>
        folded([each.name, ...each.aliases].join(" ")).includes(folded(search.values().q ?? "")),
      );
      return fitting.slice(fitting.findIndex(({ id }) => id === last?.id) + 1).slice(0, limit);
    },
    render: (page) =>
      box(
        "tiles",
        page.map((each) => card(each, reload)),
      ),
    nothing: () =>
      search.isSet()
        ? "Nobody fits this search."
        : "Nobody is enrolled. A participant can only claim to be someone who is.",
  });
  const ways = may("admin") && [
    button("Import a folder", () => fromFolder(PATH, reload)),
    button("Use the camera", () => fromCamera(PATH, reload)),
    button("Enrol from photos", () => fromFiles("Enrol a person", PATH, reload), "primary"),
  ];
  return box("stack", heading("People", ways), search.node, list.node);
}
