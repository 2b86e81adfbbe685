import { STATUSES, VERDICTS, alertTable } from "../cards.js";
import { button, throttled } from "../controls.js";
import { box, field, heading, input, select } from "../dom.js";
import { on } from "../feed.js";
import { listing, searchField } from "../listing.js";
import { address, download } from "../session.js";

const KINDS = ["swap", "impostor", "loop", "morph", "manual", "unverified"];

/** The start of a day in the reader's own time zone. */
function midnight(day, later = 0) {
  if (!day) return "";
  const date = new Date(`${day}T00:00`);
  date.setDate(date.getDate() + later);
  return date.toISOString();
}

export async function alerts(view) {
  const list = await listing(view, {
    path: "/api/alerts",
    fields: [
      searchField("Number, participant, call, claim, lead or assignee"),
      field("Kind", select("kind", [["", "Any"], ...KINDS.map((kind) => [kind, VERDICTS[kind].label])])),
      field("Status", select("status", [["", "Any"], ...Object.entries(STATUSES)])),
      field("From", input("since", { type: "date", max: "9999-12-30" })),
      field("To", input("until", { type: "date", max: "9999-12-30" })),
    ],
    toQuery: (values) => ({ ...values, since: midnight(values.since), until: midnight(values.until, 1) }),
    render: alertTable,
    nothing: "No alert has been raised.",
    noneFits: "No alert fits this search.",
  });
  const refresh = throttled(list.refresh, 1000);
  for (const type of ["alert", "synced"]) on(type, refresh, view.signal);
  const save = button("Export CSV", () => download(address("/api/alerts.csv", list.wanted()), "alerts.csv"));
  return box("stack", heading("Alerts", save), list.node);
}
