import { STATUSES, VERDICTS, WAITING, alertTable } from "../cards.js";
import { throttled } from "../controls.js";
import { box, field, heading, select } from "../dom.js";
import { on } from "../feed.js";
import { csvButton, listing, periodFields, searchField, withPeriod } from "../listing.js";

const KINDS = ["swap", "impostor", "loop", "morph", "manual", "unverified"];

export async function alerts(view) {
  const list = await listing(view, {
    path: "/api/alerts",
    fields: [
      searchField("#Number, participant, call, claim or lead"),
      field("Kind", select("kind", [["", "Any"], ...KINDS.map((kind) => [kind, VERDICTS[kind].label])])),
      field("Status", select("status", [["", "Any"], ["waiting", "Waiting"], ...Object.entries(STATUSES)])),
      ...periodFields("date"),
    ],
    toQuery: (values) => ({ ...withPeriod(values), status: values.status === "waiting" ? WAITING : values.status }),
    render: alertTable,
    nothing: "No alert has been raised.",
    noneFits: "No alert fits this search.",
  });
  const refresh = throttled(list.refresh, 1000);
  for (const type of ["alert", "synced"]) on(type, refresh, view.signal);
  return box("stack", heading("Alerts", csvButton("alerts", list)), list.node);
}
