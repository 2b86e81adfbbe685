"""The frames of incidents, and when they expire. They are private files, or rows where nodes share the store."""

import hashlib
import os
import secrets
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, delete, insert, select
from sqlalchemy.orm import Session

from monitor.store.database import Database, bump
from monitor.store.tables import AlertRow, FrameRow, LikenessRow, OutboxRow

EVIDENCE_FOLDER = "evidence"
FORGOTTEN = "forgotten likenesses"
"""The counter that every expiry bumps."""
_STRAY_AFTER_S = 600


@dataclass(frozen=True)
class StoredFrame:
    file: str
    sha256: str
    at_s: float | None
    """None for a morphed reference, which is evidence itself and must outlast its enrolment."""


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
        with self._database.write() as session:
            lists = _forget(session, which)
            names = [frame["file"] for frames in lists for frame in frames]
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


def frame_names(session: Session) -> set[str]:
    return {frame["file"] for frames in session.scalars(select(LikenessRow.frames)) for frame in frames}


def _forget(session: Session, which: ColumnElement[bool]) -> list[list[dict[str, Any]]]:
    ids = select(AlertRow.id).where(which, AlertRow.closed_at.is_not(None), ~AlertRow.legal_hold)
    session.execute(delete(OutboxRow).where(OutboxRow.alert_id.in_(ids), OutboxRow.body.contains('"data:image/')))
    deleting = delete(LikenessRow).where(LikenessRow.alert_id.in_(ids)).returning(LikenessRow.frames)
    if lists := list(session.scalars(deleting)):
        bump(session, FORGOTTEN)
    return lists
