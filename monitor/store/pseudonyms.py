"""Puts a pseudonym in the place of an erased name, in every record that no incident needs."""

import html
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, TypeAlias

import sqlalchemy as sa
from sqlalchemy.orm import Session

from monitor.core.names import MOST_CHARACTERS, name_key, searchable, spelling_key
from monitor.core.streams import Key, stream_name
from monitor.store.audit import words_of
from monitor.store.database import Database
from monitor.store.evidence import IS_NEEDED
from monitor.store.revisions import touch
from monitor.store.search import fitting
from monitor.store.tables import AlertRow, ApprovalRow, PersonRow, SpanRow, Table, WatchedRow

Row: TypeAlias = Mapping[Any, Any]
NAMED_COLUMNS = {
    "audit": ("actor", "action", "detail"),
    "outbox": ("body", "problem"),
    "claims": ("call", "stream"),
    "notes": ("text",),
    "findings": ("reason", "traced", "contributor"),
    "attendees": ("call", "name"),
    "recordings": ("name", "claims", "outcome", "interim"),
    "approvals": ("call", "participant", "person", "purpose", "reasons", "decision"),
    "spans": ("call", "participant", "claims", "reason"),
    "alerts": ("call", "participant", "claims", "lead"),
}
_WORDS: dict[str, tuple[Callable[..., str], tuple[str, ...]]] = {
    "audit": (words_of, NAMED_COLUMNS["audit"]),
    "spans": (searchable, ("call", "participant", "claims")),
}
_CLAIMS, _LEADS = {"claims", "person"}, {"lead", "traced", "contributor"}
_CODES = {"type", "kind", "status", "verdict", "severity", "models", "timeline", "thumbnail", "url", "receipt"}
_STAFF = {"by", "requested_by", "assignee"}
_SAME_CALL_WITHIN = timedelta(hours=6)  # the name of a call may be used again
_ROWS_A_WRITE = 500


def _pattern(name: str) -> str:
    """A single word must have the same case, or "Will" would take every "will" with it."""
    words = "[\\s._+-]+".join(map(re.escape, name.split()))
    before, after = (each.isdigit() or each.lower() != each.upper() for each in (name[0], name[-1]))
    return "(?<![^\\W_])" * before + (f"(?i:{words})" if " " in name else words) + "(?![^\\W_])" * after


def _any_of(names: Collection[str]) -> str:
    spellings = {form for name in names for form in (name, html.escape(name, quote=False), json.dumps(name)[1:-1])}
    return "|".join(map(_pattern, sorted(spellings, key=len, reverse=True))) or "(?!)"


def recorded_names(session: Session) -> tuple[set[str], set[str]]:
    """Everyone who was claimed or traced, and every participant."""
    people = AlertRow.claims, AlertRow.lead, SpanRow.claims, ApprovalRow.person
    participants = AlertRow.participant, SpanRow.participant, ApprovalRow.participant
    claimed, present = (session.scalars(sa.union(*map(sa.select, each))).all() for each in (people, participants))
    # A pseudonym may have made a participant's name too long to be one.
    return {*filter(None, claimed)}, {each for each in present if each and len(each) <= MOST_CHARACTERS}


class Spellings:
    """The ways in which the store spells one person, and the names of others that hold one of them."""

    def __init__(self, session: Session, names: Sequence[str], until: datetime | None) -> None:
        """Someone who was enrolled after `until` may be the same person again, and so is no other."""
        query = sa.select(PersonRow.name, PersonRow.aliases).where(PersonRow.created_at < until if until else sa.true())
        others = {each for name, aliases in session.execute(query) for each in (name, *aliases)}
        keys = {*map(name_key, names)} - {*map(name_key, others)}
        claimed, participants = recorded_names(session)
        self.claims = {each for each in (*names, *claimed) if name_key(each) in keys}
        """As they stand where a record names a person."""
        others |= claimed - self.claims
        alike = {*map(spelling_key, self.claims)} - {*map(spelling_key, others), ()}
        self.names = self.claims | {
            each for each in participants if name_key(each) in keys or spelling_key(each) in alike
        }
        """With those that meetings gave."""
        for name in self.claims:
            others |= set(session.scalars(sa.select(WatchedRow.name).where(fitting(WatchedRow.words, name))))
        own, whole = re.compile(_any_of(self.names)), re.compile(_any_of([each for each in self.names if " " in each]))
        others |= {each for each in participants - self.names if not whole.search(each)}
        longer = [each for each in others if own.search(each) and name_key(each) not in keys]
        self._pattern = re.compile(f"{_any_of(longer)}|(?P<own>{own.pattern})")
        self.seats = self._seats(session)
        """Where they were claimed under some other name of a participant."""

    def _seats(self, session: Session) -> set[Key]:
        queries = (
            sa.select(SpanRow.call, SpanRow.participant).where(SpanRow.claims.in_(self.claims)),
            sa.select(ApprovalRow.call, ApprovalRow.participant).where(ApprovalRow.person.in_(self.claims)),
            sa.select(AlertRow.call, AlertRow.participant).where(
                AlertRow.claims.in_(self.claims), AlertRow.recording_id.is_(None)
            ),
        )
        found = session.execute(sa.union(*queries))
        return {(call, name) for call, name in found if name not in self.names and stream_name(name) == name}

    def is_in(self, text: str) -> bool:
        return any(found["own"] for found in self._pattern.finditer(text))

    def replaced(self, text: str, pseudonym: str) -> str:
        return self._pattern.sub(lambda found: pseudonym if found["own"] else found[0], text)


@dataclass(frozen=True)
class _Incident:
    id: int
    call: str
    recording_id: int | None
    created_at: datetime


class Pseudonymiser:
    def __init__(self, spellings: Spellings, pseudonym: str, until: datetime | None, *, keeps_leads: bool) -> None:
        """Records from after `until` stay as they are. With `keeps_leads`, a suspect has the same name."""
        self._spellings, self._pseudonym, self._until = spellings, pseudonym, until
        self._mentions = re.compile(_any_of({*spellings.names, *(call for call, _ in spellings.seats)}))
        self._skipped = _CODES | _STAFF | (_LEADS if keeps_leads else set())

    def run(self, database: Database) -> set[int]:
        """Returns the incidents that keep the name. The store is searched while others go on writing to it."""
        keeping: set[int] = set()
        for name in NAMED_COLUMNS:
            table = Table.metadata.tables[name]
            key = sa.tuple_(*table.primary_key)
            query = sa.select(*(each for each in table.columns if each.name not in ("scores", "checks", "timeline")))
            with database.read() as session:
                rows = session.execute(query.execution_options(yield_per=_ROWS_A_WRITE)).mappings()
                found = [_key_of(table, row) for row in rows if self._changes(name, row)]
            for start in range(0, len(found), _ROWS_A_WRITE):
                with database.write() as session:
                    part = session.execute(query.where(key.in_(found[start : start + _ROWS_A_WRITE]))).mappings().all()
                    keeping.update(self._rewrite(session, table, part))
        return keeping

    def _rewrite(self, session: Session, table: sa.Table, rows: Sequence[Row]) -> Iterator[int]:
        query = sa.select(AlertRow.id, AlertRow.call, AlertRow.recording_id, AlertRow.created_at).where(IS_NEEDED)
        calls, ids = {row.get("call") for row in rows}, {row.get("alert_id", row.get("id")) for row in rows} - {None}
        near = AlertRow.call.in_(calls - {None}) | AlertRow.id.in_(ids) | AlertRow.recording_id.in_(ids)
        needed = [_Incident(*each) for each in session.execute(query.where(near))]
        for row in rows:
            if self._is_later(session, row) or not (changes := self._changes(table.name, row)):
                continue
            if keeping := [each.id for each in needed if _needs(each, table.name, row)]:
                yield from keeping
                continue
            if table.name in _WORDS:
                words_from, columns = _WORDS[table.name]
                changes["words"] = words_from(*(changes.get(name, row[name]) for name in columns))
            if table.name == "approvals":
                changes |= {"person_key": name_key(changes.get("person", row["person"])), "receipt": None}
            session.execute(
                sa.update(table).where(sa.tuple_(*table.primary_key).in_([_key_of(table, row)])).values(changes)
            )
            if table.name in ("alerts", "findings"):
                touch(session, session.get_one(AlertRow, row.get("alert_id", row.get("id"))))

    def _is_later(self, session: Session, row: Row) -> bool:
        if not self._until:
            return False
        at = session.scalar(sa.select(AlertRow.created_at).filter_by(id=row.get("alert_id"))) or _time_of(row)
        return bool(at and at > self._until)

    def _changes(self, table: str, row: Row) -> dict[str, Any]:
        """The columns that name the person, as they are to be."""
        values = {name: row[name] for name in NAMED_COLUMNS[table]}
        is_plain = "body" not in values and all(isinstance(each, str | None) for each in values.values())
        if is_plain and not self._mentions.search("\0".join(filter(None, values.values()))):
            return {}  # as nearly all rows do
        if "actor" in values and "(ingest, #" not in row["actor"]:  # only a link is named after a participant
            del values["actor"]
        if "body" in values:
            values["body"] = json.loads(values["body"])
        changed = self._replaced(values, "", self._participants(values))
        changes = {name: value for name, value in changed.items() if value != values[name]}
        return changes | ({"body": json.dumps(changes["body"], ensure_ascii=False)} if "body" in changes else {})

    def _participants(self, values: Row) -> re.Pattern[str] | None:
        """A name such as "guest" stands for the person only in a record of the call in which they were claimed."""
        claims = values.get("claims") or values.get("person")
        if not self._spellings.seats or (claims and claims not in self._spellings.claims):
            return None
        text = json.dumps(values, ensure_ascii=False)
        own = [name for call, name in self._spellings.seats if name in text and re.search(_pattern(call), text)]
        return re.compile(_any_of(own)) if own else None

    def _replaced(self, value: Any, field: str, participants: re.Pattern[str] | None) -> Any:
        if field in self._skipped:
            return value
        if isinstance(value, dict):
            changed = {name: self._replaced(each, name, participants) for name, each in value.items()}
            return changed | {"receipt": None} if changed != value and "receipt" in value else changed
        if isinstance(value, list):
            return [self._replaced(each, field, participants) for each in value]
        if not isinstance(value, str):
            return value
        if field in _CLAIMS | _LEADS:
            return self._pseudonym if value in self._spellings.claims else value
        parts = self._spellings.replaced(value, self._pseudonym).split(self._pseudonym)
        return self._pseudonym.join(participants.sub(self._pseudonym, each) if participants else each for each in parts)


def _key_of(table: sa.Table, row: Row) -> tuple[object, ...]:
    return tuple(row[column.name] for column in table.primary_key)


def _time_of(row: Row) -> datetime | None:
    return row.get("created_at") or row.get("started_at") or row.get("at")


def _needs(incident: _Incident, table: str, row: Row) -> bool:
    """Its own records, and the history and approvals of its call."""
    if table in ("alerts", "recordings"):
        return bool(row["id"] == (incident.id if table == "alerts" else incident.recording_id))
    if table in ("spans", "approvals") and row["call"] == incident.call and (start := _time_of(row)):
        end = row.get("ended_at") or start
        if start - _SAME_CALL_WITHIN <= incident.created_at <= end + _SAME_CALL_WITHIN:
            return True
    return row.get("alert_id") == incident.id
