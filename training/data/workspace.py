"""The folder that a training run works in. It can move to another machine for `fit`."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from safetensors.torch import load_file, save_file
from torch import nn

from monitor.core.errors import InputError
from training.data.pack import Pack


@dataclass(frozen=True)
class Workspace:
    folder: Path

    @property
    def is_packed(self) -> bool:
        return (self.folder / "heads.npz").exists()

    @cached_property
    def pack(self) -> Pack:
        if not self.is_packed:
            raise InputError(f"{self.folder}: there is no pack in it. Run `unmask-train pack` first.")
        return Pack(self.folder / "heads")

    @property
    def photos(self) -> Path:
        return self.folder / "photos.json"

    @property
    def look_alikes(self) -> Path:
        return self.folder / "look-alikes.npz"

    def renders(self, split: str) -> Path:
        return self.folder / f"renders-{split}.npy"

    def start(self, trunk: str) -> Path:
        return self.folder / f"start-{trunk}.safetensors"

    def checkpoint(self, name: str) -> Path:
        return self.folder / f"{name}.checkpoint"

    def trained(self, name: str) -> Path:
        return self.folder / f"{name}.safetensors"

    def record(self, name: str) -> Path:
        return self.folder / f"{name}.json"


def save_weights(module: nn.Module, file: Path) -> None:
    save_file({name: weight.half().contiguous().cpu() for name, weight in module.state_dict().items()}, file)


def load_weights(module: nn.Module, file: Path) -> nn.Module:
    module.load_state_dict(load_file(file))
    return module
