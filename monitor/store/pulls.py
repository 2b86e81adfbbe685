"""The streams that the service fetches. They are stored, so that they outlast a restart or a worker."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, delete, select, true, update

from monitor.core.errors import NotFoundError
from monitor.core.streams import Key, StreamSpec
from monitor.store.database import Database
from monitor.store.tables import PullRow


@dataclass(frozen=True)
class Pull:
    id: int
    spec: StreamSpec
    url: str = field(repr=False)
    secret: str | None = field(repr=False)
    """A WHEP server's bearer token."""
    meeting: str | None
    """Zoom's id of the meeting. The stream's id is `spec.participant`."""
    worker: str
    restarts: int
    """A change makes its worker connect again."""
    problem: str | None = field(compare=False)


def _pull(row: PullRow) -> Pull:
    spec = StreamSpec(row.call, row.participant, row.claims, row.gallery)
    return Pull(row.id, spec, row.url, row.secret, row.meeting, row.worker, row.restarts, row.problem)


def _at(key: Key) -> ColumnElement[bool]:
    return (PullRow.call == key[0]) & (PullRow.participant == key[1])


class Pulls:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(
        self, spec: StreamSpec, url: str, worker: str, *, secret: str | None = None, meeting: str | None = None
    ) -> Pull:
        """It replaces what was pulled under that call and name."""
        with self._database.write() as session:
            row = session.scalar(select(PullRow).where(_at(spec.key)))
            row = row or PullRow(call=spec.call, participant=spec.participant, worker=worker, restarts=-1)
            row.claims, row.gallery = spec.claims, spec.gallery
            row.url, row.secret, row.meeting = url, secret, meeting
            row.restarts, row.problem = row.restarts + 1, None
            session.add(row)
        return _pull(row)

    def _where(self, which: ColumnElement[bool]) -> list[Pull]:
        with self._database.read() as session:
            return [_pull(row) for row in session.scalars(select(PullRow).where(which).order_by(PullRow.id.desc()))]

    def all(self) -> list[Pull]:
        return self._where(true())

    def of(self, worker: str) -> list[Pull]:
        return self._where(PullRow.worker == worker)

    def outside(self, workers: Sequence[str]) -> list[Pull]:
        return self._where(PullRow.worker.not_in(workers))

    def of_stream(self, stream_id: str) -> Pull | None:
        return next(iter(self._where(PullRow.meeting.is_not(None) & (PullRow.participant == stream_id))), None)

    def _change(self, which: ColumnElement[bool], **values: object) -> None:
        with self._database.write(in_turn=False) as session:
            session.execute(update(PullRow).where(which).values(values))

    def move(self, pull: Pull, worker: str) -> None:
        self._change((PullRow.id == pull.id) & (PullRow.worker == pull.worker), worker=worker)

    def note(self, pull: Pull, problem: str | None) -> None:
        self._change(PullRow.id == pull.id, problem=problem)

    def set_claim(self, key: Key, claims: str | None) -> None:
        self._change(_at(key) & ~PullRow.gallery, claims=claims)

    def remove(self, pull_id: int) -> None:
        with self._database.write() as session:
            if not session.scalar(delete(PullRow).where(PullRow.id == pull_id).returning(PullRow.id)):
                raise NotFoundError("There is no such pull.")
