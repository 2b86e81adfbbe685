"""The streams that the service fetches. They are stored, so that they outlast a restart or a worker."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, delete, select, true, update

from monitor.core.errors import ConflictError, NotFoundError
from monitor.core.streams import ConnectionState, Key, StreamSpec
from monitor.store.database import Database
from monitor.store.tables import PullRow

_IS_WANTED = PullRow.link != ConnectionState.LEFT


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
    link: ConnectionState = field(compare=False)
    """`left` once Zoom has ended a stream for good. It is then kept only to show its problem."""
    problem: str | None = field(compare=False)


def _pull(row: PullRow) -> Pull:
    spec = StreamSpec(row.call, row.participant, row.claims, row.gallery)
    link = ConnectionState(row.link)
    return Pull(row.id, spec, row.url, row.secret, row.meeting, row.worker, row.restarts, link, row.problem)


def _at(key: Key) -> ColumnElement[bool]:
    return (PullRow.call == key[0]) & (PullRow.participant == key[1])


class Pulls:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(
        self,
        spec: StreamSpec,
        url: str,
        worker: str,
        *,
        secret: str | None = None,
        meeting: str | None = None,
        may_replace: bool = True,
    ) -> Pull:
        """Without `may_replace`, the same pull again changes nothing. A meeting's new stream replaces its others."""
        with self._database.write() as session:
            before = (row := session.scalar(select(PullRow).where(_at(spec.key)))) and _pull(row)
            if before and not may_replace:
                if (before.spec, before.url, before.secret) != (spec, url, secret):
                    raise ConflictError(
                        f"{spec.participant} in {spec.call} is being pulled already, as pull {before.id}."
                    )
                return before
            if meeting:
                session.execute(delete(PullRow).where((PullRow.meeting == meeting) & ~_at(spec.key)))
            row = row or PullRow(call=spec.call, participant=spec.participant, worker=worker, restarts=-1)
            row.claims, row.gallery = spec.claims, spec.gallery
            row.url, row.secret, row.meeting = url, secret, meeting
            row.restarts, row.link, row.problem = row.restarts + 1, ConnectionState.CONNECTING, None
            session.add(row)
        if before and not meeting:
            self._database.scrub()  # of the old password
        return _pull(row)

    def _where(self, which: ColumnElement[bool]) -> list[Pull]:
        with self._database.read() as session:
            return [_pull(row) for row in session.scalars(select(PullRow).where(which).order_by(PullRow.id.desc()))]

    def all(self) -> list[Pull]:
        return self._where(true())

    def of(self, worker: str) -> list[Pull]:
        return self._where(_IS_WANTED & (PullRow.worker == worker))

    def outside(self, workers: Sequence[str]) -> list[Pull]:
        return self._where(_IS_WANTED & PullRow.worker.not_in(workers))

    def of_stream(self, stream_id: str) -> Pull | None:
        return next(iter(self._where(PullRow.meeting.is_not(None) & (PullRow.participant == stream_id))), None)

    def _change(self, which: ColumnElement[bool], **values: object) -> None:
        with self._database.write(in_turn=False) as session:
            session.execute(update(PullRow).where(which).values(values))

    def move(self, pull: Pull, worker: str) -> None:
        self._change((PullRow.id == pull.id) & (PullRow.worker == pull.worker), worker=worker)

    def note(self, pull: Pull, link: ConnectionState, problem: str | None) -> None:
        """Unless it has been restarted or ended since it was read."""
        self._change(
            (PullRow.id == pull.id) & (PullRow.restarts == pull.restarts) & _IS_WANTED, link=link, problem=problem
        )

    def restart(self, pull: Pull, problem: str | None) -> None:
        self._change(PullRow.id == pull.id, restarts=PullRow.restarts + 1, link=ConnectionState.LOST, problem=problem)

    def end(self, pull: Pull, problem: str | None) -> None:
        """With a problem it stays listed, until an admin removes it."""
        if problem:
            self._change(PullRow.id == pull.id, link=ConnectionState.LEFT, problem=problem)
        else:
            with suppress(NotFoundError):
                self.remove(pull.id)

    def set_claim(self, key: Key, claims: str | None) -> None:
        self._change(_at(key) & ~PullRow.gallery, claims=claims)

    def remove(self, pull_id: int) -> Pull:
        with self._database.write() as session:
            if not (row := session.get(PullRow, pull_id)):
                raise NotFoundError("There is no such pull.")
            session.delete(row)
        if not row.meeting:
            self._database.scrub()  # of the password
        return _pull(row)
