"""One result."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    value: float | str | None
    """None where it could not be measured."""
    unit: str = ""
