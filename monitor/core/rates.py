"""The error rates that users allow."""

from dataclasses import dataclass

LEAST_SHIFT, MOST_SHIFT = -3, 5  # lower would alert on evidence that hardly favours an attack, and higher on none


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


@dataclass(frozen=True)
class OwnLimits:
    """How much higher a team's own genuine calls score than validation calls do. `unmask calibrate` measures it."""

    models: str
    """The networks that it holds for."""
    claimed: float
    unclaimed: float

    def __post_init__(self) -> None:
        if not all(LEAST_SHIFT <= each <= MOST_SHIFT for each in (self.claimed, self.unclaimed)):
            raise ValueError(f"claimed and unclaimed lie between {LEAST_SHIFT} and {MOST_SHIFT}")
