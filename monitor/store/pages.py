"""The one shape of a list that is searched and read in pages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, Field
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

T = TypeVar("T")
LARGEST_ID = 2**63 - 1
RowId = Annotated[int, Field(ge=1, le=LARGEST_ID)]


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    total: int
    """How many fit the search, on all pages together."""


class Paging(BaseModel):
    """A route's query. A list with more filters extends it."""

    q: str = Field(default="", max_length=200, description="Words, in any order. Case and accents do not count.")
    limit: int = Field(default=100, ge=1, le=1000)
    offset: int = Field(default=0, ge=0, le=LARGEST_ID, description="How many to skip.")

    def cut(self, fitting: Sequence[T]) -> Page[T]:
        return Page(list(fitting[self.offset : self.offset + self.limit]), len(fitting))

    def read(self, session: Session, fitting: Select[*tuple[Any, ...]], item: Callable[..., T]) -> Page[T]:
        """`fitting` is filtered and ordered already. `item` is given the columns of one row."""
        total = session.execute(select(func.count()).select_from(fitting.order_by(None).subquery())).scalar_one()
        return Page([item(*row) for row in session.execute(fitting.limit(self.limit).offset(self.offset))], total)
