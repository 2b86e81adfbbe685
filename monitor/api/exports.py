"""What the routes that answer with a file share."""

from collections.abc import Iterable
from typing import Annotated, TypeVar
from zoneinfo import ZoneInfo

from fastapi import Depends, Query
from fastapi.responses import StreamingResponse

from monitor.alerts.reports.sheets import Columns, as_csv
from monitor.api.common import attachment
from monitor.core.errors import InputError

T = TypeVar("T")


def _zone(zone: Annotated[str, Query(description="Times are given in it, such as Europe/London.")] = "UTC") -> ZoneInfo:
    try:
        return ZoneInfo(zone)
    except (KeyError, ValueError, OSError) as error:
        raise InputError(f"{zone[:40]!r} is not a time zone. Name one such as Europe/London.") from error


Zone = Annotated[ZoneInfo, Depends(_zone)]


def spreadsheet(name: str, columns: Columns[T], batches: Iterable[list[T]], zone: ZoneInfo) -> StreamingResponse:
    return StreamingResponse(as_csv(columns, batches, zone), 200, attachment(f"{name}.csv"), "text/csv")
