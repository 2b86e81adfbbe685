import { ask, button, paged } from "../controls.js";
import { box, field, heading, input, note, select, table } from "../dom.js";
import { address, items, may, send } from "../session.js";
import { fromFiles, fromFolder } from "./enrolment.js";
import { filters } from "./filters.js";

const PATH = "/api/watchlist";
const keeping = () => [
  field(
    "Store",
    select("keep_photos", [
      ["true", "Photos and embeddings"],
      ["false", "Embeddings alone"],
    ]),
  ),
];

export function watchlist({ query }) {
  const search = filters(query, () => list.restart(), field("From the name", input("start", { type: "search" })));
  const remove = (name) =>
    ask(
      `Take ${name} off the watchlist?`,
      "Remove",
      () => send("DELETE", address(PATH, { name })).then(list.refresh),
      note("Their entries are deleted."),
    );
  const row = ({ name, entries, photos }) => [
    name,
    `${entries}`,
    `${photos}`,
    may("admin") && button("Remove", () => remove(name), "small danger"),
  ];
  const list = paged({
    size: 50,
    async load(last, limit) {
      const page = await items(PATH, { start: last?.name ?? search.values().start, limit: limit + 1 });
      return page.filter(({ name }) => name !== last?.name);
    },
    render: (page) => table(["Name", "Entries", "Photos kept", ""], page.map(row)),
    nothing: () => (search.isSet() ? "No name comes after this one." : "The watchlist is empty."),
  });
  const ways = may("admin") && [
    button("Import a folder", () => fromFolder(PATH, list.refresh, keeping())),
    button("Add a person", () => fromFiles("Add to the watchlist", PATH, list.refresh, "", keeping()), "primary"),
  ];
  const about = note("Incidents are traced against these people. Adding someone also names their earlier incidents.");
  return box("stack", heading("Watchlist", ways), about, search.node, list.node);
}
