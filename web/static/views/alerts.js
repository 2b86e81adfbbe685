import { STATUSES, VERDICTS, alertTable } from "../cards.js";
import { button, paged, throttled } from "../controls.js";
import { box, field, heading, input, select } from "../dom.js";
import { on } from "../feed.js";
import { address, download, items } from "../session.js";
import { filters } from "./filters.js";

const KINDS = ["swap", "impostor", "loop", "morph", "manual", "unverified"];

/** The start of a day in the reader's own time zone. */
function midnight(day, later = 0) {
  if (!day) return "";
  const date = new Date(`${day}T00:00`);
  date.setDate(date.getDate() + later);
  return date.toISOString();
}

export function alerts({ query, signal }) {
  const search = filters(
    query,
    () => list.restart(),
    field(
      "Search",
      input("q", { type: "search", placeholder: "Participant, call, claim, lead or assignee", maxLength: 200 }),
    ),
    field("Kind", select("kind", [["", "Any"], ...KINDS.map((kind) => [kind, VERDICTS[kind].label])])),
    field("Status", select("status", [["", "Any"], ...Object.entries(STATUSES)])),
    field("From", input("since", { type: "date", max: "9999-12-30" })),
    field("To", input("until", { type: "date", max: "9999-12-30" })),
  );
  const wanted = (values = search.values()) => ({
    ...values,
    since: midnight(values.since),
    until: midnight(values.until, 1),
  });
  const list = paged({
    size: 50,
    load: (last, limit) => items("/api/alerts", { ...wanted(), before: last?.id, limit }),
    render: alertTable,
    nothing: () => (search.isSet() ? "No alert fits this search." : "No alert has been raised."),
  });
  const refresh = throttled(list.refresh, 1000);
  for (const type of ["alert", "synced"]) on(type, refresh, signal);
  const save = button("Export CSV", () => download(address("/api/alerts.csv", wanted()), "alerts.csv"));
  return box("stack", heading("Alerts", save), search.node, list.node);
}
