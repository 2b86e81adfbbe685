"""A recipe: the TOML file that says how one network is trained."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from models.catalogue import CLEANER, COVER, Size
from monitor.core.errors import InputError

SIGLIP = "siglip"
_SWAPS = {"paired_swap", "cross_blend", "generated", "seamless"}
_KINDS_AND_LOSSES: dict[str, tuple[set[str], set[str]]] = {
    "swap": (
        {"lone_swap", "self_blend", "rendered", "restored", "morph", *_SWAPS},
        {"smoothing", "genuine", "regions", "pairs", "labels", "logits", "features"},
    ),
    "driver": ({"real", *_SWAPS}, {"scale", "margin", "labels", "pairs", "similarities"}),
    "generator": ({"real"}, {"edges"}),
    CLEANER: ({"real"}, set()),
    COVER: ({"real"}, set()),
    "identity": ({"real"}, {"scale", "margin", "teacher"}),
    "tracer": ({"real", *_SWAPS}, {"scale", "margin", "plain", "references", "pairs"}),
    "morph": ({"real"}, {"scale", "teacher", "appearance", "landmarks"}),
}
_STAGE_LOSSES = {"triplets": {"alpha"}, "pairs": {"pairs", "morphs"}, "trusted": {"pairs", "morphs"}}
_MODELS: dict[str, dict[str, Sequence[object]]] = {
    "tracer": {
        "backbone": ("dlib", "resnet18", "vit", Size.SMALL, Size.BASE),
        "disentangler": ("linear_start", "projection", "cross_attention", "none"),
    },
    "morph": {"backbone": ("dlib", "resnet64"), "own_blocks": range(100)},
}
_MEMBERS = {"swap": (*Size, SIGLIP), "driver": (Size.SMALL, Size.BASE)}
_LINEAR_LAYERS = ("attn.qkv", "attn.proj", "mlp.fc1", "mlp.fc2")
_LAST_BLOCK = 11  # of `small`, the one trunk that is trained whole
_OPTIMISERS = ("adamw", "ranger", "sgd")


class RecipeError(InputError):
    pass


@dataclass(frozen=True)
class Member:
    """One of the transformers that learn from a recipe's batches."""

    rank: int = 0
    """Of the adapters that it learns in place of its trunk's weights. With 0, all its weights learn."""
    layers: list[str] = field(default_factory=lambda: list(_LINEAR_LAYERS))
    """Those of each block that get an adapter."""
    teaches: float = 0
    """Its weight in what the students follow. With 0 it is a student."""
    steps: int = 0
    """After these a teacher stops learning. With 0 it learns to the end."""

    def __post_init__(self) -> None:
        if not all(isinstance(each, int) and each >= 0 for each in (self.rank, self.steps)) or not self.teaches >= 0:
            raise ValueError("members take rank and steps as whole numbers from 0, and teaches as a number from 0")
        if not self.layers or not set(self.layers) <= set(_LINEAR_LAYERS):
            raise ValueError(f"members take layers from {', '.join(_LINEAR_LAYERS)}")


@dataclass(frozen=True)
class Recipe:
    network: str
    steps: int
    groups: int
    """A step's batch, in groups: the few heads that are made together, such as a swap and its original."""
    learning_rate: float
    seed: int = 0
    weight_decay: float = 0.01
    layer_decay: float = 1
    """A transformer's block learns at this share of the next one's rate, unless `rates` names its own."""
    renders: int = 3000
    """How many faces `make` renders for the mix's `rendered`."""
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
    members: dict[str, Member] = field(default_factory=dict)
    """Of the swap and driver networks: the sizes that are trained together. By default `small` alone."""
    mix: dict[str, float] = field(default_factory=lambda: {"real": 1})
    """How often each kind of forgery is drawn."""
    loss: dict[str, float] = field(default_factory=dict)
    rates: dict[str, float] = field(default_factory=dict)
    """Learning rates for the parameters whose names match a pattern. The first match counts, and 0 freezes."""

    def rate_of(self, parameter: str) -> float:
        matches = (rate for pattern, rate in self.rates.items() if fnmatchcase(parameter, pattern))
        block = re.search(r"blocks\.(\d+)", parameter)
        return next(matches, self.learning_rate * self.layer_decay ** (_LAST_BLOCK - (int(block[1]) if block else 0)))

    @property
    def sizes(self) -> list[Size]:
        """Those in which the network ships."""
        return [size for size in Size if size in (self.members or [Size.SMALL])]

    def member_of(self, parameter: str) -> str:
        """Empty where the recipe trains one network."""
        return parameter.split(".")[1] if self.members else ""

    def steps_of(self, member: str) -> int:
        return min(self.members.get(member, Member()).steps or self.steps, self.steps)

    def _read_members(self) -> None:
        known = _MEMBERS.get(self.network, ())
        given: dict[str, Any] = dict(self.members) or {str(name): {} for name in known[:1]}
        members = {name: each if isinstance(each, Member) else Member(**each) for name, each in given.items()}
        object.__setattr__(self, "members", members)
        if not set(members) <= set(known):
            raise ValueError(f"members of {self.network} are: {', '.join(known) or 'none'}")
        if any((name == Size.SMALL) == bool(each.rank) for name, each in members.items()):
            raise ValueError("members need a rank, except small, which is trained whole and takes none")
        students = [each for each in members.values() if not each.teaches]
        if members and (not students or any(each.steps for each in students)):
            raise ValueError("members need a student, and only a teacher takes steps of its own")

    def __post_init__(self) -> None:
        if self.network not in _KINDS_AND_LOSSES:
            raise ValueError(f"network is one of {', '.join(_KINDS_AND_LOSSES)}")
        self._read_members()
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
        counts = (self.steps, self.groups, self.renders, self.seed + 1, self.decay_every + 1)
        if not all(isinstance(count, int) and count > 0 for count in counts):
            raise ValueError("steps, groups and renders are whole numbers from 1, and seed and decay_every from 0")
        others = (self.weight_decay, self.whitening, self.anchor, *dict(self.rates).values())
        if not self.learning_rate > 0 or not all(each >= 0 for each in others):
            raise ValueError("learning_rate is above 0, and weight_decay, whitening, anchor and rates are not below it")
        if not 0 <= self.video_share <= 1 or not 0 < self.layer_decay <= 1:
            raise ValueError("video_share is from 0 to 1, and layer_decay above 0 and at most 1")


def read_recipe(file: Path) -> Recipe:
    try:
        return Recipe(**tomllib.loads(file.read_text(encoding="utf-8-sig")))
    except (OSError, ValueError, TypeError) as error:
        raise RecipeError(f"{file}: not a usable recipe ({error}). See config/recipes for examples.") from error
