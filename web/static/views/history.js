import { badge } from "../cards.js";
import { paged } from "../controls.js";
import { box, field, heading, input, note, table, time } from "../dom.js";
import { items } from "../session.js";
import { filters } from "./filters.js";

function lasted({ started_at, ended_at }) {
  const seconds = Math.round((Date.parse(ended_at) - Date.parse(started_at)) / 1000);
  return seconds < 60 ? `${seconds || "<1"} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

export function history({ query }) {
  const words = input("q", { type: "search", placeholder: "Call, participant or claim", maxLength: 200 });
  const search = filters(query, () => list.restart(), field("Search", words));
  const row = (span) => [
    span.participant,
    span.call,
    span.claims ?? "–",
    badge(span.verdict),
    span.reason,
    time(span.started_at),
    lasted(span),
  ];
  const list = paged({
    size: 50,
    load: (last, limit) => items("/api/history", { ...search.values(), before: last?.id, limit }),
    render: (spans) => table(["Participant", "Call", "Claim", "Verdict", "Reason", "From", "For"], spans.map(row)),
    nothing: () => (search.isSet() ? "No call fits this search." : "No call has been monitored yet."),
  });
  return box(
    "stack",
    heading("History"),
    note("Every verdict of every participant, for as long as it held."),
    search.node,
    list.node,
  );
}
