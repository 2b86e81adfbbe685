"""Finds a face among many people when it claims none of them."""

from collections.abc import Iterable

import numpy as np

from models.arrays import Floats
from monitor.decision.calibration import Limits
from monitor.decision.features import Claim

_MOST_NEAREST = 64  # three people's references, at the most that one can have


class IdentityIndex:
    def __init__(self, claims: Iterable[Claim] = ()) -> None:
        self.claims = {claim.name: claim for claim in claims}
        self._entries = [(claim, each) for claim in self.claims.values() for each in claim.references]
        self._identities = np.array([each.identity for _, each in self._entries], np.float32)

    def add(self, claim: Claim) -> None:
        more = np.array([each.identity for each in claim.references], np.float32)
        self._identities = np.concatenate([self._identities.reshape(-1, more.shape[1]), more])
        self._entries += [(claim, each) for each in claim.references]
        self.claims[claim.name] = claim

    def lookalikes(self, identity: Floats, quality: float, limits: Limits, allowed: float) -> list[Claim]:
        """The people, best first, whom a stranger resembles this much in at most `allowed` of whole searches."""
        if not self._entries:
            return []
        cosines = np.einsum("ij,j->i", self._identities, identity.astype(np.float32))  # BLAS would spin up threads
        each_allowed, found = min(allowed / len(self._entries), limits.rates.false_match), []
        # A reference's quality only raises the limit, so the first that fails as a perfect picture ends the search.
        nearest = np.argpartition(-cosines, min(_MOST_NEAREST, len(cosines) - 1))[:_MOST_NEAREST]
        for at in nearest[np.argsort(-cosines[nearest])]:
            claim, reference = self._entries[at]
            if limits.identity.strangers.rate(float(cosines[at]), 1) > each_allowed:
                break
            if limits.identity.strangers.rate(float(cosines[at]), (quality * reference.quality) ** 0.5) <= each_allowed:
                found.append(claim)
        return list(dict.fromkeys(found))
