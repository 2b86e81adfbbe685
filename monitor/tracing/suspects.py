"""What a search knows about a face."""

from dataclasses import dataclass

from models.arrays import Floats, Image
from monitor.core.verdicts import Verdict
from monitor.decision.calibration import Limits
from monitor.decision.face import Face


@dataclass(frozen=True)
class Suspect:
    embedding: Floats
    """The tracer's, averaged over the frames."""
    quality: float
    heads: tuple[Image, ...] = ()
    """For entries that another tracer made, which must read the face itself."""
    claims: str | None = None
    reference: Floats | None = None
    """The tracer's embedding of the claimed person."""
    verdict: Verdict = Verdict.UNDECIDED


def suspect_of(face: Face, limits: Limits) -> Suspect | None:
    if (embedding := face.whole.driver) is None:
        return None
    pictures = face.incident.pictures if face.incident else [face.picture] if face.picture else []
    heads, claim = tuple(each.head for each in pictures), face.last_claim
    if claim is None:
        return Suspect(embedding, face.whole.quality, heads)
    verdict = (face.incident or face).decision.verdict
    reference = None if verdict is Verdict.MORPH else claim.driver  # a morph may show the driver as well
    return Suspect(embedding, face.whole.quality, heads, claim.name, reference, verdict)
