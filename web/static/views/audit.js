import { chip } from "../cards.js";
import { box, element, field, heading, note, select, table, time } from "../dom.js";
import { csvButton, listing, periodFields, searchField, withPeriod } from "../listing.js";

const KINDS = [
  ["", "Everything"],
  ["changes", "Changes"],
  ["refusals", "Refusals"],
];

function row({ at, actor, action, summary, detail }) {
  const asked = [...new URLSearchParams(action.split("?")[1])]
    .filter(([name]) => !["limit", "offset", "zone"].includes(name))
    .map(([name, value]) => `${name === "q" ? "words" : name.replaceAll("_", " ")}: ${value}`);
  const what = box("", element("span", { title: action }, summary), note(asked.join(", ")));
  const [, name, token] = actor.match(/^(.*?)(?: \(([^(]*)\))?$/s);
  return [
    what,
    detail.startsWith("refused") ? chip(detail, "open") : detail || "–",
    box("", name, note(token)),
    time(at),
  ];
}

export async function audit(view) {
  const list = await listing(view, {
    path: "/api/audit",
    fields: [
      searchField("Who, what, or to whom"),
      field("Show", select("only", KINDS)),
      ...periodFields("datetime-local"),
    ],
    toQuery: withPeriod,
    render: (entries) => table(["What", "Detail", "Who", "When"], entries.map(row)),
    nothing: "Nothing has happened yet.",
    noneFits: "No entry fits this search.",
  });
  const about = note(
    "Who saw and changed what. Repeated reads of one page by one user within a minute are logged once.",
  );
  return box("stack", heading("Audit log", csvButton("audit", list)), about, list.node);
}
