"""The error rates that users allow."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ErrorRates:
    false_alert: float = 0.01
    """Of genuine participants who raise any alert."""
    false_match: float = 1e-4
    """Of strangers whose face passes for the claimed person's."""
    false_trace: float = 0.01
    """Of searches that name someone when the driver is not on the watchlist."""
    missed_forgery: float = 0.02
    """Of swaps, and of morphs, that pass at any moment."""
    false_recognition: float = 1e-3
    """Of searches that take a stranger in a gallery for someone who is enrolled."""
