"""The frames of incidents and approvals, and when they expire. They are files, or rows of a shared store."""

import hashlib
import os
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from sqlalchemy import ColumnElement, delete, insert, select, update
from sqlalchemy.orm import Session

from monitor.store.database import Database, bump
from monitor.store.tables import AlertRow, ApprovalRow, FrameRow, LikenessRow, OutboxRow

EVIDENCE_FOLDER = "evidence"
FORGOTTEN = "forgotten likenesses"
"""The counter that every expiry bumps."""
_STRAY_AFTER_S = 600
_FrameLists: TypeAlias = Sequence[list[dict[str, Any]] | None]


@dataclass(frozen=True)
class StoredFrame:
    file: str
    sha256: str
    at_s: float | None
    """None for a copy of the reference: a morph, or one that was deleted while the incident needed it."""
    is_full: bool = False
    """The whole picture, and not only the head."""


def open_privately(path: Path | str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def write_durably(file: Path, content: bytes, mode: str = "xb") -> None:
    with open(file, mode, opener=open_privately) as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())


class EvidenceStore:
    """A file is written before the row that names it, and deleted after. A crash can leave a stray, never a gap."""

    def __init__(self, database: Database) -> None:
        self._database, self._folder = database, database.folder / EVIDENCE_FOLDER
        if not database.is_shared:
            self._folder.mkdir(mode=0o700, exist_ok=True)

    def put(self, session: Session, name: str, png: bytes) -> None:
        if self._database.is_shared:
            session.execute(insert(FrameRow).values(file=name, png=png))
        else:
            write_durably(self._folder / name, png)

    def get(self, name: str) -> bytes | None:
        if self._database.is_shared:
            with self._database.read() as session:
                return session.scalar(select(FrameRow.png).where(FrameRow.file == name))
        try:
            return (self._folder / name).read_bytes()
        except FileNotFoundError:
            return None

    def write(self, session: Session, png: bytes, at_s: float | None) -> StoredFrame:
        self.put(session, name := f"{secrets.token_hex(12)}.png", png)
        return StoredFrame(name, hashlib.sha256(png).hexdigest(), at_s and round(at_s, 2))

    def read(self, frame: StoredFrame) -> bytes | None:
        """None if it is gone, or is not the one that was stored."""
        png = self.get(frame.file)
        return png if png and hashlib.sha256(png).hexdigest() == frame.sha256 else None

    def forget(self, which: ColumnElement[bool]) -> int:
        """The faces and embeddings of those among the incidents that are closed and not held. Returns their number."""
        return self._delete(lambda session: _forget(session, which))

    def forget_approvals(self, which: ColumnElement[bool]) -> int:
        """The frames of those approvals. An incident that was opened from one has its own copies."""

        def forget(session: Session) -> _FrameLists:
            held = which, ApprovalRow.frames.is_not(None)
            lists = session.scalars(select(ApprovalRow.frames).where(*held)).all()
            session.execute(update(ApprovalRow).where(*held).values(frames=None))
            return lists

        return self._delete(forget)

    def _delete(self, forget: Callable[[Session], _FrameLists]) -> int:
        with self._database.write() as session:
            names = _names(lists := forget(session))
            for start in range(0, len(names), 10_000):
                session.execute(delete(FrameRow).where(FrameRow.file.in_(names[start : start + 10_000])))
        for name in names:
            (self._folder / name).unlink(missing_ok=True)
        return len(lists)

    def remove_strays(self) -> None:
        if self._database.is_shared:
            return
        with self._database.read() as session:
            named = frame_names(session)
        for file in self._folder.glob("*.png"):
            if file.name not in named and time.time() - file.stat().st_mtime > _STRAY_AFTER_S:
                file.unlink()


def _names(lists: _FrameLists) -> list[str]:
    return [frame["file"] for frames in lists for frame in frames or []]


def frame_names(session: Session) -> set[str]:
    queries = select(LikenessRow.frames), select(ApprovalRow.frames).where(ApprovalRow.frames.is_not(None))
    return {name for query in queries for name in _names(session.scalars(query).all())}


def _forget(session: Session, which: ColumnElement[bool]) -> _FrameLists:
    ids = select(AlertRow.id).where(which, AlertRow.closed_at.is_not(None), ~AlertRow.legal_hold)
    session.execute(delete(OutboxRow).where(OutboxRow.alert_id.in_(ids), OutboxRow.body.contains('"data:image/')))
    deleting = delete(LikenessRow).where(LikenessRow.alert_id.in_(ids)).returning(LikenessRow.frames)
    if lists := list(session.scalars(deleting)):
        bump(session, FORGOTTEN)
    return lists
