"""What a search knows about a face."""

from dataclasses import dataclass

from models.arrays import Floats, Image
from monitor.core.verdicts import Verdict
from monitor.decision.calibration import Limits
from monitor.decision.face import Face
from monitor.decision.policy import decide


@dataclass(frozen=True)
class Suspect:
    embedding: Floats
    """The tracer's, averaged over the frames."""
    quality: float
    heads: tuple[Image, ...] = ()
    """For entries that an earlier tracer made, which must read the face itself."""
    claims: str | None = None
    reference: Floats | None = None
    """The tracer's embedding of the claimed person."""
    swap_rate: float = 0
    """The share of genuine people who look as swapped; 0 where the face is known not to be the claimed person's own."""


def suspect_of(face: Face, limits: Limits) -> Suspect | None:
    claim, incident = face.last_claim, face.incident
    evidence, embedding = face.whole.evidence(claim), face.whole.driver
    if evidence is None or embedding is None:
        return None
    heads = tuple(each.head for each in (incident.pictures if incident else face.best_pictures()))
    if claim is None:
        return Suspect(embedding, evidence.quality, heads)
    decision = decide(evidence, limits)
    is_exposed = {decision.verdict, incident and incident.decision.verdict} & {Verdict.SWAP, Verdict.IMPOSTOR}
    swap_rate = 0 if is_exposed else next(each.rate for each in decision.checks if each.name == "swap")
    return Suspect(embedding, evidence.quality, heads, claim.name, claim.driver, swap_rate)
