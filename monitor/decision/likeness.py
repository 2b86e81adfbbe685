"""Whether a face is one that was seen earlier."""

from models.arrays import Floats
from monitor.decision.calibration import Limits
from monitor.decision.face import Face

_RETURN_RATE = 1e-4  # a face is one seen earlier when fewer strangers are this alike


def likeness(face: Face, identity: Floats, head: Floats | None, limits: Limits) -> float | None:
    """None for someone else. A person and a swap of them have one face, and only their heads tell them apart."""
    known, known_head = face.whole.identity, face.whole.watched_driver
    if known is None or limits.identity.strangers.rate(cosine := float(known @ identity)) > _RETURN_RATE:
        return None
    if head is None or known_head is None:
        return cosine
    head_cosine = float(known_head @ head)
    return cosine + head_cosine if head_cosine >= limits.forgery.watch.same_head else None
