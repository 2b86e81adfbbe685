"""How a part names its background work, which `pipeline.tasks` runs."""

from collections.abc import Awaitable, Callable
from typing import TypeAlias

Job: TypeAlias = tuple[Callable[[], Awaitable[None]], float | None]
"""A function, and the seconds between its runs. With None it runs all the time."""
