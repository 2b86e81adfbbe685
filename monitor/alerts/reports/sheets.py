"""Alerts, the history and the audit log as CSV, in the dashboard's words."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime, tzinfo
from typing import Any, TypeAlias, TypeVar

from monitor.alerts.history import FoundSpan
from monitor.alerts.records import Alert
from monitor.alerts.wording import label, local_time
from monitor.core.names import printable
from monitor.store.audit import AuditEntry

T = TypeVar("T")
Columns: TypeAlias = Mapping[str, Callable[[T], object]]
_FORMULA_STARTS = ("=", "+", "-", "@")

_SCORES: Columns[Any] = {
    "Identity score": lambda each: each.scores.identity,
    "Swap score": lambda each: each.scores.swap,
    "Morph score": lambda each: each.scores.morph,
}
ALERTS: Columns[Alert] = {
    "Incident": lambda each: each.id,
    "Raised": lambda each: each.created_at,
    "Alert": lambda each: label(each.kind),
    "Severity": lambda each: label(each.severity),
    "Status": lambda each: label(each.status),
    "Legal hold": lambda each: "Yes" if each.legal_hold else "No",
    "Assignee": lambda each: each.assignee,
    "Call": lambda each: each.call,
    "Participant": lambda each: each.participant,
    "Claim": lambda each: each.claims,
    "Reason": lambda each: each.reason,
    "Lead": lambda each: next((lead.person for lead in each.traced if lead.match), None),
    **_SCORES,
}
HISTORY: Columns[FoundSpan] = {
    "From": lambda each: each.started_at,
    "To": lambda each: each.ended_at,
    "Seconds": lambda each: (each.ended_at - each.started_at).total_seconds(),
    "Call": lambda each: each.call,
    "Participant": lambda each: each.participant,
    "Claim": lambda each: each.claims,
    "Verdict": lambda each: label(each.verdict),
    "Reason": lambda each: each.reason,
    "Incident": lambda each: each.alert_id,
    **_SCORES,
}
AUDIT: Columns[AuditEntry] = {
    "When": lambda each: each.at,
    "Who": lambda each: each.actor,
    "What": lambda each: each.summary,
    "Detail": lambda each: each.detail,
    "Request": lambda each: each.action,
}


def as_csv(columns: Columns[T], batches: Iterable[list[T]], zone: tzinfo) -> Iterator[str]:
    """The mark at its start makes Excel read it as UTF-8."""
    yield "\ufeff" + _lines([columns])
    for batch in batches:
        yield _lines([_cell(value(each), zone) for value in columns.values()] for each in batch)


def _cell(value: object, zone: tzinfo) -> object:
    match value:
        case datetime():
            return local_time(value, zone)
        case float():
            return f"{value:.2f}"
        case str():
            return "'" * value.startswith(_FORMULA_STARTS) + printable(value)
        case _:
            return value


def _lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    # Where a spreadsheet splits at semicolons, an unquoted name could begin a cell of its own.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()
