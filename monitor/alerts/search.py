"""Finds stored alerts."""

import csv
import io
import re
from collections.abc import Iterator

from pydantic import AwareDatetime, Field
from sqlalchemy import ColumnElement, false, func, select

from monitor.alerts.records import Alert, Kind, Status, alert_of, alerts_query
from monitor.store.database import Database
from monitor.store.pages import LARGEST_ID, Page, Paging, RowId
from monitor.store.search import fitting
from monitor.store.tables import AlertRow

_NUMBER = re.compile(r"(#|incident #?)?([0-9]{1,18})", re.IGNORECASE)
_CSV_COLUMNS = ("id", "created_at", "kind", "severity", "status", "assignee", "call", "participant", "claims", "reason")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Search(Paging):
    """`q` is looked for in the call, participant, claim, lead and assignee. "#12" is that incident alone."""

    before: RowId | None = Field(default=None, description="Only alerts with a lower id.")
    changed_after: int | None = Field(
        default=None, ge=0, le=LARGEST_ID, description="Only alerts with a higher revision, the lowest first."
    )
    kind: list[Kind] = Field(default=[])
    status: list[Status] = Field(default=[])
    call: str | None = None
    assignee: str | None = None
    recording_id: RowId | None = None
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None

    def conditions(self) -> Iterator[ColumnElement[bool]]:
        named, number = fitting(AlertRow.words, self.q), _NUMBER.fullmatch(self.q.strip())
        yield (AlertRow.id == int(number[2])) | (false() if number[1] else named) if number else named
        lists = (AlertRow.kind, self.kind), (AlertRow.status, self.status)
        yield from (column.in_(wanted) for column, wanted in lists if wanted)
        for name in ("call", "assignee", "recording_id"):
            if wanted := getattr(self, name):
                yield getattr(AlertRow, name) == wanted
        if self.before:
            yield AlertRow.id < self.before
        if self.changed_after is not None:
            yield AlertRow.revision > self.changed_after
        if self.since:
            yield AlertRow.created_at >= self.since
        if self.until:
            yield AlertRow.created_at < self.until


def find(database: Database, search: Search) -> list[Alert]:
    order = AlertRow.id.desc() if search.changed_after is None else AlertRow.revision.asc()
    page = select(AlertRow.id).where(*search.conditions()).order_by(order).limit(search.limit).offset(search.offset)
    with database.read() as session:
        return [alert_of(*row) for row in session.execute(alerts_query().where(AlertRow.id.in_(page)).order_by(order))]


def find_page(database: Database, search: Search) -> Page[Alert]:
    with database.read() as session:
        total = session.execute(select(func.count(AlertRow.id)).where(*search.conditions())).scalar_one()
    return Page(find(database, search), total)


def as_csv(database: Database, search: Search) -> Iterator[str]:
    """All that match, whatever the limit. The mark at its start makes Excel read it as UTF-8."""
    yield "\ufeff" + _lines([[*_CSV_COLUMNS, "lead", "identity", "swap", "morph"]])
    search = search.model_copy(update={"limit": 1000, "offset": 0, "changed_after": None})
    while alerts := find(database, search):
        yield _lines([_cells(each) for each in alerts])
        search.before = alerts[-1].id


def _cells(alert: Alert) -> list[object]:
    lead = next((each.person for each in alert.traced if each.match), None)
    cells = [*(getattr(alert, name) for name in _CSV_COLUMNS), lead, *vars(alert.scores).values()]
    return [f"'{each}" if isinstance(each, str) and each.startswith(_FORMULA_STARTS) else each for each in cells]


def _lines(rows: list[list[object]]) -> str:
    text = io.StringIO()
    # Where a spreadsheet splits at semicolons, an unquoted name could begin a cell of its own.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()
