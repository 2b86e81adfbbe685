"""A recipe: the TOML file that says how one network is trained."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from monitor.errors import InputError

_SWAPS = {"paired_swap", "self_blend", "cross_blend"}
_PERSON = ({"real", "morph", *_SWAPS}, {"scale", "margin", "teacher", "pairs", "morphs"})
_KINDS_AND_LOSSES: dict[str, tuple[set[str], set[str]]] = {
    "swap": ({"lone_swap", "morph", *_SWAPS}, {"smoothing"}),
    "identity": _PERSON,
    "tracer": _PERSON,
    "morph": _PERSON,
}


class RecipeError(InputError):
    pass


@dataclass(frozen=True)
class Recipe:
    network: str
    steps: int
    groups: int
    """A step's batch, in groups: the few heads that are made together, such as a swap and its original."""
    learning_rate: float
    seed: int = 0
    weight_decay: float = 0.01
    norms_only: bool = False
    """Of a transformer, train only the norms, layer scales and biases."""
    continues: bool = False
    """Start from the workspace's last weights of this network, or the shipped ones, not from the published trunk."""
    mix: dict[str, float] = field(default_factory=dict)
    """How often each kind of forgery is drawn."""
    loss: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.network not in _KINDS_AND_LOSSES:
            raise ValueError(f"network is one of {', '.join(_KINDS_AND_LOSSES)}")
        for name, known in zip(("mix", "loss"), _KINDS_AND_LOSSES[self.network], strict=True):
            if any(key not in known or not value >= 0 for key, value in dict(getattr(self, name)).items()):
                raise ValueError(f"{name} takes numbers from 0 for: {', '.join(sorted(known))}")
        if not sum(self.mix.values()):
            raise ValueError("mix is empty")
        if not all(isinstance(count, int) and count > 0 for count in (self.steps, self.groups, self.seed + 1)):
            raise ValueError("steps and groups are whole numbers from 1, and seed from 0")
        if not self.learning_rate > 0 <= self.weight_decay:
            raise ValueError("learning_rate is above 0, and weight_decay is not below it")


def read_recipe(file: Path) -> Recipe:
    try:
        return Recipe(**tomllib.loads(file.read_text(encoding="utf-8-sig")))
    except (OSError, ValueError, TypeError) as error:
        raise RecipeError(f"{file}: not a usable recipe ({error}). See config/recipes for examples.") from error
