"""Finds stored alerts."""

import re
from collections.abc import Iterator

from pydantic import Field
from sqlalchemy import ColumnElement, false, select

from monitor.alerts.records import Alert, Kind, Status, alert_of, alerts_query
from monitor.store.database import Database
from monitor.store.pages import LARGEST_ID, NewestFirst, Page, RowId
from monitor.store.search import fitting
from monitor.store.tables import AlertRow

_NUMBER = re.compile(r"(#|incident #?)?([0-9]{1,18})", re.IGNORECASE)


class Search(NewestFirst):
    """`q` is looked for in the number, call, participant, claim, lead and assignee. "#12" is that incident alone."""

    changed_after: int | None = Field(
        default=None, ge=0, le=LARGEST_ID, description="Only alerts with a higher revision, the lowest first."
    )
    kind: list[Kind] = Field(default=[])
    status: list[Status] = Field(default=[])
    call: str | None = None
    assignee: str | None = None
    recording_id: RowId | None = None

    def conditions(self) -> Iterator[ColumnElement[bool]]:
        named = fitting(AlertRow.words, self.q)
        if number := _NUMBER.fullmatch(self.q.strip()):
            named = (AlertRow.id == int(number[2])) | (false() if number[1] else named)
        yield named
        lists = (AlertRow.kind, self.kind), (AlertRow.status, self.status)
        yield from (column.in_(wanted) for column, wanted in lists if wanted)
        for name in ("call", "assignee", "recording_id"):
            if wanted := getattr(self, name):
                yield getattr(AlertRow, name) == wanted
        if self.changed_after is not None:
            yield AlertRow.revision > self.changed_after
        yield from self.bounds(AlertRow.id, AlertRow.created_at)


def find(database: Database, search: Search) -> list[Alert]:
    order = AlertRow.id.desc() if search.changed_after is None else AlertRow.revision.asc()
    page = search.part(select(AlertRow.id).where(*search.conditions()).order_by(order))
    with database.read() as session:
        return [alert_of(*row) for row in session.execute(alerts_query().where(AlertRow.id.in_(page)).order_by(order))]


def find_page(database: Database, search: Search) -> Page[Alert]:
    alerts = find(database, search)
    with database.read() as session:
        return search.counted(session, select(AlertRow.id).where(*search.conditions()), alerts)
