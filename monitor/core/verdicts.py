"""What is said of a face."""

from dataclasses import dataclass
from enum import StrEnum


class Verdict(StrEnum):
    """From the most reassuring to the most severe."""

    VERIFIED = "verified"
    MATCHED = "matched"
    CLEAR = "clear"
    UNDECIDED = "undecided"
    MORPH = "morph"
    LOOP = "loop"
    IMPOSTOR = "impostor"
    SWAP = "swap"

    @property
    def severity(self) -> int:
        return _SEVERITY[self]

    @property
    def alerts(self) -> bool:
        return self.severity > Verdict.UNDECIDED.severity

    @property
    def passes(self) -> bool:
        """Whether the face is taken for the claimed person's."""
        return self in (Verdict.VERIFIED, Verdict.MATCHED)


_SEVERITY = {verdict: at for at, verdict in enumerate(Verdict)}


@dataclass(frozen=True)
class Scores:
    """From 0 to 1; higher is more the claimed person, more swapped, more morphed."""

    identity: float | None = None
    swap: float | None = None
    morph: float | None = None


@dataclass(frozen=True)
class Checked:
    """How one check came out."""

    name: str
    rate: float
    """The share of genuine people who look at least this suspicious."""
    limit: float
    """The rate below which it fires."""

    @property
    def fired(self) -> bool:
        return self.rate < self.limit


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    reason: str
    scores: Scores = Scores()
    checks: tuple[Checked, ...] = ()
