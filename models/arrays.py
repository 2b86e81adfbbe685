"""Names for the arrays that cross module boundaries."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Image: TypeAlias = NDArray[Any]
"""RGB, uint8, (height, width, 3)."""

Points: TypeAlias = NDArray[Any]
"""(5, 2) x and y of the eyes, the nose and the mouth's corners, each pair from the picture's left to its right."""

Floats: TypeAlias = NDArray[Any]
Integers: TypeAlias = NDArray[Any]
