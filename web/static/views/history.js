import { badge, claimText } from "../cards.js";
import { box, heading, link, note, table, time } from "../dom.js";
import { csvButton, listing, periodFields, searchField, withPeriod } from "../listing.js";

const COLUMNS = ["Participant", "Call", "Verdict", "Reason", "From", "To", "For", "Incident"];

function lasted({ started_at, ended_at }) {
  const seconds = Math.round((Date.parse(ended_at) - Date.parse(started_at)) / 1000);
  return seconds < 60 ? `${seconds || "<1"} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

const row = (span) => [
  box("", span.participant, note(claimText(span.claims))),
  span.call,
  badge(span.verdict),
  span.reason,
  time(span.started_at),
  time(span.ended_at),
  lasted(span),
  span.alert_id ? link(`#/alerts/${span.alert_id}`, `#${span.alert_id}`) : "–",
];

export async function verdictHistory(view) {
  const list = await listing(view, {
    path: "/api/history",
    fields: [searchField("Call, participant or claim"), ...periodFields("datetime-local")],
    toQuery: withPeriod,
    render: (spans) => table(COLUMNS, spans.map(row)),
    nothing: "No call has been monitored yet.",
    noneFits: "No call fits this search.",
  });
  const about = note("Every verdict of every participant, for as long as it held.");
  return box("stack", heading("History", csvButton("history", list)), about, list.node);
}
