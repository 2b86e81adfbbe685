"""The frames of incidents and approvals, and when they expire. They are files, or rows of a shared store."""

import hashlib
import os
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeAlias

from sqlalchemy import ColumnElement, delete, insert, select, update
from sqlalchemy.orm import Session

from monitor.store.database import Database, bump
from monitor.store.tables import (
    AlertRow,
    ApprovalRow,
    FindingRow,
    FrameRow,
    LikenessRow,
    OutboxRow,
    PortraitRow,
    RetentionRow,
)

EVIDENCE_FOLDER = "evidence"
FORGOTTEN = "forgotten likenesses"
"""The counter that every expiry bumps."""
IS_NEEDED = AlertRow.closed_at.is_(None) | AlertRow.legal_hold
"""An incident that is open, confirmed or held keeps its evidence, whatever expires or is erased."""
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

    def keep_references(self, session: Session, which: ColumnElement[bool]) -> None:
        """Call it before those portraits are deleted. Each incident that needs one gets a copy."""
        query = select(AlertRow.id, IS_NEEDED, PortraitRow.head_png).join_from(AlertRow, FindingRow).join(PortraitRow)
        for alert_id, is_needed, png in session.execute(query.where(which)).all():
            likeness = session.get(LikenessRow, alert_id)
            likeness = likeness or LikenessRow(alert_id=alert_id, frames=[], models="", quality=0, thumbnail_jpeg=b"")
            if is_needed and all(each["at_s"] is not None for each in likeness.frames):
                likeness.frames = [*likeness.frames, asdict(self.write(session, png, None))]
                session.add(likeness)
            session.add(RetentionRow(alert_id=alert_id))

    def forget_references(self) -> None:
        """The copies of deleted references in incidents that no longer need them."""

        def forget(session: Session) -> _FrameLists:
            released = RetentionRow.erasure_id.is_(None) & RetentionRow.alert_id.in_(
                select(AlertRow.id).where(~IS_NEEDED)
            )
            theirs, copies = LikenessRow.alert_id.in_(select(RetentionRow.alert_id).where(released)), []
            for likeness in session.scalars(select(LikenessRow).where(theirs)).all():
                copies.append([each for each in likeness.frames if each["at_s"] is None])
                likeness.frames = [each for each in likeness.frames if each["at_s"] is not None]
            session.execute(delete(RetentionRow).where(released))
            return copies

        self._delete(forget)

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
    ids = select(AlertRow.id).where(which, ~IS_NEEDED)
    session.execute(delete(OutboxRow).where(OutboxRow.alert_id.in_(ids), OutboxRow.body.contains('"data:image/')))
    deleting = delete(LikenessRow).where(LikenessRow.alert_id.in_(ids)).returning(LikenessRow.frames)
    if lists := list(session.scalars(deleting)):
        bump(session, FORGOTTEN)
    return lists
