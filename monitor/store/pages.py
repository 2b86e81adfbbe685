"""The one shape of a list that is searched and read in pages."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, Generic, Protocol, Self, TypeVar

from pydantic import AwareDatetime, BaseModel, Field
from sqlalchemy import ColumnElement, Select, func, select
from sqlalchemy.orm import Mapped, Session

from monitor.core.names import fits
from monitor.store.tables import ApprovalRow, RecordingRow

T = TypeVar("T")
Row = TypeVar("Row", ApprovalRow, RecordingRow)
LARGEST_ID, MOST_ITEMS = 2**63 - 1, 1000
RowId = Annotated[int, Field(ge=1, le=LARGEST_ID)]
# At the very ends of the calendar, a time in another zone has no equal in UTC.
Instant = Annotated[AwareDatetime, Field(ge=datetime(1, 1, 2, tzinfo=UTC), le=datetime(9999, 12, 31, tzinfo=UTC))]


class HasId(Protocol):
    @property
    def id(self) -> int | None: ...


Event = TypeVar("Event", bound=HasId)


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    total: int
    """How many fit the search, on all pages together."""


class Paging(BaseModel):
    """A route's query. A list with more filters extends it."""

    q: str = Field(default="", max_length=200, description="Words, in any order. Case and accents do not count.")
    limit: int = Field(default=100, ge=1, le=MOST_ITEMS)
    offset: int = Field(default=0, ge=0, le=LARGEST_ID, description="How many to skip.")

    def cut(self, fitting: Sequence[T]) -> Page[T]:
        return Page(list(fitting[self.offset : self.offset + self.limit]), len(fitting))

    def part(self, fitting: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
        return fitting.limit(self.limit).offset(self.offset)

    def read(self, session: Session, fitting: Select[*tuple[Any, ...]], item: Callable[..., T]) -> Page[T]:
        """`fitting` is filtered and ordered already. `item` is given the columns of one row."""
        return self.counted(session, fitting, [item(*row) for row in session.execute(self.part(fitting))])

    def counted(self, session: Session, fitting: Select[*tuple[Any, ...]], items: list[T]) -> Page[T]:
        """`items` are this page of `fitting`. The last page tells the total, which saves a second scan."""
        if len(items) < self.limit and (items or not self.offset):
            return Page(items, self.offset + len(items))
        count = select(func.count()).select_from(fitting.order_by(None).subquery())
        return Page(items, session.execute(count).scalar_one())


class NewestFirst(Paging):
    """The query of a list of events."""

    before: RowId | None = Field(default=None, description="Only those with a lower id.")
    since: Instant | None = None
    until: Instant | None = None

    def bounds(
        self, row_id: Mapped[int], start: Mapped[datetime], end: Mapped[datetime] | None = None
    ) -> Iterator[ColumnElement[bool]]:
        """An event that lasts, from `start` to `end`, fits if any of it lies between `since` and `until`."""
        if self.before:
            yield row_id < self.before
        if self.since:
            yield (start if end is None else end) >= self.since
        if self.until:
            yield start < self.until

    def scan(
        self, session: Session, table: type[Row], names: Select[*tuple[Any, ...]], item: Callable[[Row], T]
    ) -> Page[T]:
        """For a small table with no column of words. `names` gives each row's id, and then the texts to search."""
        names = names.where(*self.bounds(table.id, table.created_at)).order_by(table.id.desc())
        if self.q:
            ids = self.cut([row_id for row_id, *texts in session.execute(names) if fits(self.q, *texts)])
        else:
            ids = self.read(session, names, lambda row_id, *_: row_id)
        rows = session.scalars(select(table).where(table.id.in_(ids.items)).order_by(table.id.desc()))
        return Page([item(row) for row in rows], ids.total)

    def batches(self, find: Callable[[Self], list[Event]]) -> Iterator[list[Event]]:
        """All that fit, whatever the page."""
        search = self.model_copy(update={"limit": MOST_ITEMS, "offset": 0})
        while batch := find(search):
            yield batch
            search.before = batch[-1].id
