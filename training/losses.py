"""The losses that several embedding networks share."""

import math

import torch
from torch import Tensor
from torch.nn import functional


def margin_softmax(
    cosines: Tensor, people: Tensor, *, scale: float, margin: float, stretch: float = 1, handicap: float = 0
) -> Tensor:
    """AAM-Softmax (Deng et al., 2019), one loss a row: the angle to the true class must win by `margin` radians.

    `stretch` multiplies that angle first, and `handicap` is taken off its cosine.
    """
    true = cosines.gather(1, people[:, None]).clamp(-1 + 1e-6, 1 - 1e-6)
    harder = torch.cos((stretch * true.acos() + margin).clamp(max=math.pi)) - handicap
    return functional.cross_entropy(scale * cosines.scatter(1, people[:, None], harder), people, reduction="none")


def pick_own(cosines: Tensor, people: Tensor) -> Tensor:
    """One loss a row, for picking the diagonal. Another column of the same person is no mistake."""
    own = torch.arange(len(cosines), device=cosines.device)
    twins = (people[:, None] == people) & (own[:, None] != own)
    return functional.cross_entropy(16 * cosines.masked_fill(twins, -1), own, reduction="none")
