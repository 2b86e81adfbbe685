"""A recipe: the TOML file that says how one network is trained."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from monitor.core.errors import InputError

_SWAPS = {"paired_swap", "cross_blend", "generated", "seamless"}
_KINDS_AND_LOSSES: dict[str, tuple[set[str], set[str]]] = {
    "swap": (
        {"lone_swap", "self_blend", "rendered", "morph", *_SWAPS},
        {"smoothing", "genuine", "regions", "pairs", "hidden_patches"},
    ),
    "generator": ({"real"}, {"edges"}),
    "identity": ({"real"}, {"scale", "margin", "teacher"}),
    "tracer": (
        {"real", *_SWAPS},
        {"scale", "margin", "plain", "references", "pairs", "head_pairs", "head_teacher", "face_teacher"},
    ),
    "morph": ({"real"}, {"scale", "teacher", "appearance", "landmarks"}),
}
_STAGE_LOSSES = {"triplets": {"alpha"}, "pairs": {"pairs", "morphs"}, "trusted": {"pairs", "morphs"}}
_MODELS: dict[str, dict[str, Sequence[object]]] = {
    "tracer": {
        "backbone": ("two_views", "dlib", "resnet18", "vit"),
        "disentangler": ("linear_start", "projection", "cross_attention", "none"),
    },
    "morph": {"backbone": ("dlib", "resnet64"), "own_blocks": range(100)},
}
_OPTIMISERS = ("adamw", "ranger", "sgd")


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
    video_share: float = 0
    """Of the compressed heads, how many pass through real VP8 or H.264 and not a still's codec. It needs PyAV."""
    whitening: float = 0
    """How strongly an embedding is evened out over its directions after training."""
    anchor: float = 0
    """The constant that an embedding is given after training, in mean lengths; see `training.whitening`."""
    continues: bool = False
    """Start from the workspace's last weights of this network, or the shipped ones, not from the published trunk."""
    optimiser: str = "adamw"
    decay_every: int = 0
    """The steps after which the rates fall by a tenth. With 0 they warm up, then follow a cosine."""
    stage: str = ""
    """Of the morph network: triplets, pairs or trusted."""
    model: dict[str, Any] = field(default_factory=dict)
    """The choices that build the network."""
    mix: dict[str, float] = field(default_factory=lambda: {"real": 1})
    """How often each kind of forgery is drawn."""
    loss: dict[str, float] = field(default_factory=dict)
    rates: dict[str, float] = field(default_factory=dict)
    """Learning rates for the parameters whose names match a pattern. The first match counts, and 0 freezes."""

    def rate_of(self, parameter: str) -> float:
        matches = (rate for pattern, rate in self.rates.items() if fnmatchcase(parameter, pattern))
        return next(matches, self.learning_rate)

    def __post_init__(self) -> None:
        if self.network not in _KINDS_AND_LOSSES:
            raise ValueError(f"network is one of {', '.join(_KINDS_AND_LOSSES)}")
        if self.stage not in (_STAGE_LOSSES if self.network == "morph" else [""]):
            raise ValueError(f"stage is for the morph network, which needs one of {', '.join(_STAGE_LOSSES)}")
        if self.optimiser not in _OPTIMISERS:
            raise ValueError(f"optimiser is one of {', '.join(_OPTIMISERS)}")
        for key, value in dict(self.model).items():
            if isinstance(value, float) or value not in _MODELS.get(self.network, {}).get(key, ()):
                raise ValueError(f"model has no {key} = {value!r} for {self.network}")
        kinds, losses = _KINDS_AND_LOSSES[self.network]
        for name, known in (("mix", kinds), ("loss", losses | _STAGE_LOSSES.get(self.stage, set()))):
            if any(key not in known or not value >= 0 for key, value in dict(getattr(self, name)).items()):
                raise ValueError(f"{name} takes numbers from 0 for: {', '.join(sorted(known))}")
        if not sum(self.mix.values()):
            raise ValueError("mix is empty")
        counts = (self.steps, self.groups, self.seed + 1, self.decay_every + 1)
        if not all(isinstance(count, int) and count > 0 for count in counts):
            raise ValueError("steps and groups are whole numbers from 1, and seed and decay_every from 0")
        others = (self.weight_decay, self.whitening, self.anchor, *dict(self.rates).values())
        if not self.learning_rate > 0 or not all(each >= 0 for each in others):
            raise ValueError("learning_rate is above 0, and weight_decay, whitening, anchor and rates are not below it")
        if not 0 <= self.video_share <= 1 or self.loss.get("hidden_patches", 0) > 0.9:
            raise ValueError("video_share is from 0 to 1, and hidden_patches from 0 to 0.9")


def read_recipe(file: Path) -> Recipe:
    try:
        return Recipe(**tomllib.loads(file.read_text(encoding="utf-8-sig")))
    except (OSError, ValueError, TypeError) as error:
        raise RecipeError(f"{file}: not a usable recipe ({error}). See config/recipes for examples.") from error
