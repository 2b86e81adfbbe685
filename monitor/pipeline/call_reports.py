"""What a replay says of a call. `replay --json` prints these, and the library returns them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic_core import to_json

from monitor.alerts.reports.exhibits import Exhibit
from monitor.core.verdicts import Checked, Scores, Verdict
from monitor.decision.features import Evidence
from monitor.decision.policy import NO_FACE
from monitor.decision.score_history import Moment
from monitor.decision.stretches import Stretch
from monitor.tracing.suspects import Suspect
from monitor.tracing.watchlist import Lead
from monitor.vision.observation import Box

_NOT_IN_JSON = ("details", "suspect", "examinations")


@dataclass(frozen=True)
class AlertReport:
    kind: Verdict
    at_s: float


@dataclass(frozen=True)
class FaceReport:
    track: int
    verdict: Verdict
    reason: str
    scores: Scores
    alerts: list[AlertReport]
    traced: list[Lead]
    claims: bool
    """Whether the face was checked against the reference."""
    contributor: Lead | None
    person: str | None
    """In a gallery, whom it was checked against."""
    box: Box | None
    """Where it was last seen."""
    stretches: list[Stretch]


@dataclass(frozen=True)
class Details:
    """What an HTML report shows besides. The faces go by their tracks."""

    timeline: list[Moment]
    exhibits: dict[int, list[Exhibit]]
    checks: dict[int, tuple[Checked, ...]]


@dataclass(frozen=True)
class CallReport:
    id: str
    seconds: float = 0.0
    verdict: Verdict = NO_FACE.verdict
    reason: str = NO_FACE.reason
    faces: list[FaceReport] = field(default_factory=list)
    warning: str | None = None
    error: str | None = None
    details: Details | None = field(default=None, repr=False, compare=False)
    suspect: Suspect | None = field(default=None, repr=False, compare=False)
    examinations: Sequence[Sequence[Evidence]] = field(default=(), repr=False, compare=False)
    """These three are for reports and evaluations, and are no part of the library's interface."""

    def to_json(self) -> str:
        """The line that `unmask replay --json` prints."""
        shown = {name: value for name, value in vars(self).items() if value is not None and name not in _NOT_IN_JSON}
        return to_json(shown, ensure_ascii=True).decode()
