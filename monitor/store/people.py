"""Enrolled people, and the gallery that the pipeline compares faces with."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from sqlalchemy import ColumnElement, and_, delete, func, select, true
from sqlalchemy.orm import Session

from monitor.analysis.evidence import Claim, CloseLook, Reference
from monitor.errors import InputError
from monitor.inference.engine import Engine
from monitor.names import clean_name, name_key
from monitor.references import Portrait, embed_portraits
from monitor.store.database import Database
from monitor.store.tables import EmbeddingRow, PersonRow, PortraitRow
from monitor.store.watchlist import Watchlist

MOST_REFERENCES = 20


@dataclass(frozen=True)
class Person:
    id: int
    name: str
    watchlist: bool
    references: int


@dataclass(frozen=True)
class Gallery:
    revision: tuple[int, ...]
    claims: dict[str, Claim]
    """By `name_key`."""
    watchlist: Watchlist


class People:
    def __init__(self, database: Database, engine: Engine) -> None:
        self._database, self._engine = database, engine

    def enroll(self, name: str, portraits: Sequence[Portrait], *, watchlist: bool) -> Person:
        """Adds to the person's references. A picture that is there already is not added again."""
        key = name_key(name)
        self._embed_missing(PersonRow.key == key)
        with self._database.write() as session:
            known = [reference for _, _, reference in self._references(session, PersonRow.key == key)]
            person = session.scalar(select(PersonRow).where(PersonRow.key == key))
            person = person or PersonRow(name=clean_name(name), key=key, watchlist=False)
            person.watchlist |= watchlist
            session.add(person)
            session.flush()
            stored = set(session.scalars(select(PortraitRow.head_png).where(PortraitRow.person_id == person.id)))
            pngs = {cv2.imencode(".png", each.head[..., ::-1])[1].tobytes(): each for each in portraits}
            new = {png: portrait for png, portrait in pngs.items() if png not in stored}
            if len(stored) + len(new) > MOST_REFERENCES:
                raise InputError(f"{person.name}: a person can have {MOST_REFERENCES} references at most.")
            for png, reference in zip(new, embed_portraits(list(new.values()), self._engine, known), strict=True):
                row = PortraitRow(person_id=person.id, head_png=png, quality=reference.quality)
                session.add(row)
                session.flush()
                session.add(self._embedding_row(row.id, reference))
        return Person(person.id, person.name, person.watchlist, len(stored) + len(new))

    def everyone(self) -> list[Person]:
        query = select(PersonRow.id, PersonRow.name, PersonRow.watchlist, func.count()).join(PortraitRow)
        with self._database.read() as session:
            return [Person(*row) for row in session.execute(query.group_by(PersonRow.id).order_by(PersonRow.key))]

    def remove(self, person_id: int) -> bool:
        with self._database.write() as session:
            return (
                session.scalar(delete(PersonRow).where(PersonRow.id == person_id).returning(PersonRow.id)) is not None
            )

    def gallery(self, previous: Gallery | None = None) -> Gallery:
        """`previous` itself if nothing has changed, in this process or another."""
        with self._database.read() as session:
            counts = select(func.count(), func.max(PortraitRow.id), func.count().filter(PersonRow.watchlist))
            revision = tuple(session.execute(counts.select_from(PortraitRow).join(PersonRow)).one())
        if previous and previous.revision == revision:
            return previous
        self._embed_missing(true())
        with self._database.read() as session:
            rows = self._references(session, true())
        grouped: dict[str, list[Reference]] = {}
        for name, _, reference in rows:
            grouped.setdefault(name, []).append(reference)
        claims = {name_key(name): Claim(name, tuple(references)) for name, references in grouped.items()}
        for key, claim in (previous.claims if previous else {}).items():
            if key in claims and _same_references(claim, claims[key]):
                claims[key] = claim  # a new object would restart the verdicts of those who claim it
        watched = [(name, reference.close_look.driver) for name, is_watched, reference in rows if is_watched]
        return Gallery(revision, claims, Watchlist(watched, self._engine.limits))

    def _of_these_models(self) -> ColumnElement[bool]:
        return and_(EmbeddingRow.portrait_id == PortraitRow.id, EmbeddingRow.models == self._engine.id)

    def _references(self, session: Session, which: ColumnElement[bool]) -> list[tuple[str, bool, Reference]]:
        query = select(PersonRow.name, PersonRow.watchlist, PortraitRow.quality, EmbeddingRow).select_from(PersonRow)
        query = (
            query.join(PortraitRow).join(EmbeddingRow, self._of_these_models()).where(which).order_by(PortraitRow.id)
        )
        return [(name, watched, _reference(row, quality)) for name, watched, quality, row in session.execute(query)]

    def _embed_missing(self, which: ColumnElement[bool]) -> None:
        """Embeds again, from the stored heads, whatever other models embedded."""
        query = select(PortraitRow.id).join(PersonRow).outerjoin(EmbeddingRow, self._of_these_models())
        with self._database.read() as session:
            missing = session.scalars(query.where(which, EmbeddingRow.models.is_(None))).all()
        for portrait_id in missing:
            with self._database.write() as session:
                if row := session.get(PortraitRow, portrait_id):
                    head = cv2.imdecode(np.frombuffer(row.head_png, np.uint8), cv2.IMREAD_COLOR_RGB)
                    assert head is not None
                    session.merge(self._embedding_row(row.id, self._engine.reference(head, row.quality)))

    def _embedding_row(self, portrait_id: int, reference: Reference) -> EmbeddingRow:
        look = reference.close_look
        vectors = {"identity": reference.identity, "driver": look.driver, "morph": look.morph}
        return EmbeddingRow(
            portrait_id=portrait_id,
            models=self._engine.id,
            swap_logit=look.swap_logit,
            morph_logit=look.morph_logit,
            **{name: vector.astype("<f4").tobytes() for name, vector in vectors.items()},
        )


def _reference(row: EmbeddingRow, quality: float) -> Reference:
    identity, driver, morph = (np.frombuffer(vector, "<f4") for vector in (row.identity, row.driver, row.morph))
    return Reference(identity, CloseLook(row.swap_logit, row.morph_logit, driver, morph), quality)


def _same_references(one: Claim, other: Claim) -> bool:
    return [each.identity.tobytes() for each in one.references] == [
        each.identity.tobytes() for each in other.references
    ]
