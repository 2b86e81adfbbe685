"""What the routes share."""

from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Path, Query
from starlette.requests import HTTPConnection

from monitor.alerts.search import LARGEST_ID
from monitor.pipeline.service import Service
from monitor.store.tokens import Holder

T = TypeVar("T")


@dataclass(frozen=True)
class Listing(Generic[T]):
    items: list[T]


async def _service(connection: HTTPConnection) -> Service:
    service: Service = connection.state.service
    return service


async def _caller(connection: HTTPConnection) -> Holder:
    caller: Holder = connection.state.caller
    return caller


Running = Annotated[Service, Depends(_service)]
Caller = Annotated[Holder, Depends(_caller)]
Id = Annotated[int, Path(ge=1, le=LARGEST_ID)]
Limit = Annotated[int, Query(ge=1, le=1000)]
Before = Annotated[int | None, Query(ge=1, le=LARGEST_ID, description="Only those with a lower id.")]


def attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def base_url(connection: HTTPConnection) -> str:
    """Where users reach the service."""
    public_url: str | None = connection.state.settings.public_url
    return public_url or str(connection.base_url).rstrip("/")
