"""All the leads of one face."""

from collections.abc import Callable
from dataclasses import dataclass, field

from monitor.core.verdicts import Verdict
from monitor.decision.calibration import Limits
from monitor.decision.checks import morph_ratios
from monitor.decision.face import Face
from monitor.tracing.suspects import Suspect, suspect_of
from monitor.tracing.watchlist import Lead, Watchlist


@dataclass(frozen=True)
class Leads:
    suspect: Suspect | None = None
    traced: list[Lead] = field(default_factory=list)
    contributor: Lead | None = None
    """Of a morph: the likeliest person whom the reference was blended with."""


def most_blended(face: Face, limits: Limits) -> int:
    """Which of the claim's references is the likeliest morph."""
    ratios = morph_ratios(face.evidence, limits) if face.evidence else []
    most = len(face.last_claim.references) if face.last_claim else 0
    return max(range(min(len(ratios), most)), key=ratios.__getitem__, default=0)


def leads_of(
    face: Face, limits: Limits, watchlist: Watchlist, enrolled: Callable[[], Watchlist] | None = None
) -> Leads:
    """`enrolled` is asked for only by a morph, whose contributor may be among them. Nobody is traced to them."""
    suspect, claim, contributor = suspect_of(face, limits), face.last_claim, None
    if suspect and claim and face.incident and face.incident.decision.verdict is Verdict.MORPH:
        reference = claim.references[most_blended(face, limits)].full.driver
        lists = [watchlist, enrolled()] if enrolled else [watchlist]
        best = [lead for each in lists for lead in each.contributors(reference, suspect)[:1]]
        contributor = max(best, key=lambda lead: (lead.match, lead.score), default=None)
    return Leads(suspect, watchlist.trace(suspect), contributor)
