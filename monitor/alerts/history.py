"""Reads the history of verdicts, and joins it to the incidents."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from monitor.alerts.records import Alert, Kind
from monitor.core.verdicts import Verdict
from monitor.store.database import Database
from monitor.store.history import Span, span_of
from monitor.store.pages import NewestFirst, Page
from monitor.store.search import fitting
from monitor.store.tables import AlertRow, RecordingRow, SpanRow

_STORED_WITHIN = timedelta(seconds=30)  # of the verdict that raised it
_SAME_MEETING_WITHIN = timedelta(hours=1)  # a call's name may be used again next week


@dataclass
class FoundSpan(Span):
    alert_id: int | None = None
    """The incident that its verdict raised, or else one that was open meanwhile."""


@dataclass(frozen=True)
class OtherParticipant:
    participant: str
    claims: str | None
    verdicts: list[Verdict]
    """All that they had, the most severe first."""
    first_seen_at: datetime | None = None
    last_seen_at: datetime | None = None


class HistorySearch(NewestFirst):
    """`q` is looked for in the call, participant and claim."""

    call: str = ""
    participant: str = ""

    def query(self) -> Select[SpanRow]:
        bounds = self.bounds(SpanRow.id, SpanRow.started_at, SpanRow.ended_at)
        query = select(SpanRow).where(fitting(SpanRow.words, self.q), *bounds)
        for column, wanted in ((SpanRow.call, self.call), (SpanRow.participant, self.participant)):
            query = query.where(column == wanted) if wanted else query
        return query.order_by(SpanRow.id.desc())


def find_spans(database: Database, search: HistorySearch) -> list[FoundSpan]:
    with database.read() as session:
        spans = [span_of(row) for row in session.scalars(search.part(search.query()))]
        calls, participants = {each.call for each in spans}, {each.participant for each in spans}
        theirs = AlertRow.call.in_(calls), AlertRow.participant.in_(participants), AlertRow.recording_id.is_(None)
        alerts: dict[tuple[str, str], list[AlertRow]] = {}
        for row in session.scalars(select(AlertRow).where(*theirs).order_by(AlertRow.id.desc())):
            alerts.setdefault((row.call, row.participant), []).append(row)
    return [
        FoundSpan(**vars(each), alert_id=_alert_id(each, alerts.get((each.call, each.participant), [])))
        for each in spans
    ]


def find_span_page(database: Database, search: HistorySearch) -> Page[FoundSpan]:
    spans = find_spans(database, search)
    with database.read() as session:
        return search.counted(session, search.query(), spans)


def _alert_id(span: Span, newest_first: Sequence[AlertRow]) -> int | None:
    def was_open(row: AlertRow, until: datetime) -> bool:
        return row.created_at <= until and (row.closed_at is None or row.closed_at >= span.started_at)

    if not span.verdict.alerts:
        return next((row.id for row in newest_first if was_open(row, span.ended_at)), None)
    raised = [row for row in newest_first if row.kind not in (Kind.UNVERIFIED, Kind.MANUAL)]
    untils = span.ended_at, span.ended_at + _STORED_WITHIN
    return next((row.id for until in untils for row in raised if was_open(row, until)), None)


def other_participants(session: Session, alert: Alert) -> list[OtherParticipant]:
    """Who else was in the call within an hour of the alert, or in the recording."""
    if alert.recording_id:
        faces = (session.get_one(RecordingRow, alert.recording_id).outcome or {}).get("faces", [])
        others = [OtherParticipant(each["participant"], each["person"], [Verdict(each["verdict"])]) for each in faces]
        return [each for each in others if each.participant != alert.participant]
    who, first = (SpanRow.participant, SpanRow.claims, SpanRow.verdict), func.min(SpanRow.started_at)
    query = select(*who, first, func.max(SpanRow.ended_at)).where(
        SpanRow.call == alert.call,
        SpanRow.participant != alert.participant,
        SpanRow.ended_at >= alert.created_at - _SAME_MEETING_WITHIN,
        SpanRow.started_at <= alert.created_at + _SAME_MEETING_WITHIN,
    )
    seen: dict[tuple[str, str | None], list[tuple[Verdict, datetime, datetime]]] = {}
    for participant, claims, verdict, start, end in session.execute(query.group_by(*who).order_by(first)):
        seen.setdefault((participant, claims), []).append((Verdict(verdict), start, end))
    found = []
    for (participant, claims), spans in seen.items():
        verdicts, starts, ends = zip(*spans, strict=True)
        by_severity = sorted(verdicts, key=lambda each: -each.severity)
        found.append(OtherParticipant(participant, claims, by_severity, min(starts), max(ends)))
    return found
