"""What the routes share."""

from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, Path, Query
from starlette.requests import HTTPConnection

from monitor.alerts.approvals import Approvals
from monitor.alerts.outbox import Outbox
from monitor.alerts.writer import AlertWriter
from monitor.api.broadcast import Broadcast
from monitor.api.paths import PathName
from monitor.core.metrics import Metrics
from monitor.core.names import clean_name
from monitor.core.streams import Key
from monitor.inference.engine import Engine
from monitor.pipeline.approver import Approver
from monitor.pipeline.enrolment import Enroller
from monitor.pipeline.people_cache import PeopleCache
from monitor.pipeline.uploads import Uploads
from monitor.pipeline.watchlist import StoredWatchlist
from monitor.pipeline.worker_registry import WorkerRegistry
from monitor.store.pages import LARGEST_ID
from monitor.store.store import Store
from monitor.store.tokens import Holder, Tokens

T = TypeVar("T")


@dataclass(frozen=True)
class Listing(Generic[T]):
    items: list[T]


async def _key(call: PathName, participant: PathName) -> Key:
    return clean_name(call), clean_name(participant)


def _from_state(name: str) -> Any:
    async def get(connection: HTTPConnection) -> object:
        return getattr(connection.state, name)

    return Depends(get)


# A route names the parts that it needs. `monitor.app` provides them.
TheStore = Annotated[Store, _from_state("store")]
TheEngine = Annotated[Engine, _from_state("engine")]
TheTokens = Annotated[Tokens, _from_state("tokens")]
ThePeople = Annotated[PeopleCache, _from_state("people")]
TheEnroller = Annotated[Enroller, _from_state("enroller")]
TheWatchlist = Annotated[StoredWatchlist, _from_state("watchlist")]
TheWriter = Annotated[AlertWriter, _from_state("writer")]
TheOutbox = Annotated[Outbox, _from_state("outbox")]
TheApprovals = Annotated[Approvals, _from_state("approvals")]
TheApprover = Annotated[Approver, _from_state("approver")]
TheWorkers = Annotated[WorkerRegistry, _from_state("workers")]
TheUploads = Annotated[Uploads, _from_state("uploads")]
TheBroadcast = Annotated[Broadcast, _from_state("broadcast")]
TheMetrics = Annotated[Metrics, _from_state("metrics")]
Caller = Annotated[Holder, _from_state("caller")]
Id = Annotated[int, Path(ge=1, le=LARGEST_ID)]
PathKey = Annotated[Key, Depends(_key)]
Limit = Annotated[int, Query(ge=1, le=1000)]


def attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def base_url(connection: HTTPConnection) -> str:
    """Where users reach the service."""
    public_url: str | None = connection.state.settings.public_url
    return public_url or str(connection.base_url).rstrip("/")
