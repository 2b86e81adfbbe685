"""Alerts that the store has not taken yet, and the files in which they outlast a stop of the service."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from secrets import token_hex
from typing import Literal

from platformdirs import user_state_path
from pydantic import BaseModel, ConfigDict, ValidationError

from monitor.alerts.records import Finding, Kind
from monitor.core.pictures import from_png, to_png
from monitor.core.verdicts import Checked, Scores
from monitor.decision.features import Picture
from monitor.decision.score_history import Moment
from monitor.store.database import Database
from monitor.store.evidence import write_durably
from monitor.tracing.leads import Leads
from monitor.tracing.watchlist import Lead

log = logging.getLogger(__name__)
_AS_FOUND = ("scores", "checks", "at_s", "timeline", "portrait_id")


@dataclass(frozen=True)
class UnstoredAlert:
    """It has no id yet, and holds no face and no traced name."""

    kind: Kind
    severity: Literal["high", "low"]
    call: str
    participant: str
    claims: str | None
    reason: str
    created_at: datetime
    key: str = field(default_factory=lambda: token_hex(16))

    @classmethod
    def of(cls, finding: Finding, found_at: datetime) -> "UnstoredAlert":
        said = finding.call, finding.participant, finding.claims, finding.reason
        return cls(finding.kind, "low" if finding.kind is Kind.UNVERIFIED else "high", *said, found_at)


class _Spooled(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", ser_json_inf_nan="constants")

    alert: UnstoredAlert
    scores: Scores
    checks: tuple[Checked, ...]
    at_s: float
    timeline: list[Moment]
    portrait_id: int | None
    traced: list[Lead]
    pictures: list[tuple[bytes, float, float]]


class Spool:
    """It lies outside the data folder, since that may be what has failed."""

    def __init__(self, database: Database) -> None:
        store = database.name if database.is_shared else str(database.folder.resolve())
        self._folder = user_state_path("unmask") / "unstored" / hashlib.sha256(store.encode()).hexdigest()[:16]

    def put(self, alert: UnstoredAlert, finding: Finding) -> None:
        pictures = [(to_png(each.head), each.quality, each.at_s) for each in finding.pictures]
        as_found = {name: getattr(finding, name) for name in _AS_FOUND}
        spooled = _Spooled(alert=alert, traced=finding.leads.traced, pictures=pictures, **as_found)
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        partial = self._folder / f"{alert.key}.partial"
        try:
            write_durably(partial, spooled.model_dump_json().encode(), "wb")
            partial.replace(partial.with_suffix(".json"))
        finally:
            partial.unlink(missing_ok=True)

    def remove(self, alert: UnstoredAlert) -> None:
        with suppress(OSError):
            (self._folder / f"{alert.key}.json").unlink()

    def __iter__(self) -> Iterator[tuple[UnstoredAlert, Finding]]:
        for file in sorted(self._folder.glob("*.json")):
            try:
                spooled = _Spooled.model_validate_json(file.read_bytes())
            except (OSError, ValidationError) as error:
                log.error("%s: this alert cannot be read (%s), and is left there.", file, type(error).__name__)
                continue
            alert, as_found = spooled.alert, {name: getattr(spooled, name) for name in _AS_FOUND}
            pictures = [Picture(from_png(png), quality, at_s) for png, quality, at_s in spooled.pictures]
            said = alert.call, alert.participant, alert.claims, alert.kind, alert.reason
            yield alert, Finding(*said, pictures=pictures, leads=Leads(traced=spooled.traced), **as_found)
