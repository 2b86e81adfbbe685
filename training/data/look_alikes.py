"""Who resembles whom in the pack, by the starting face model. Forgers pick look-alikes, so training does too."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize
from torch.utils.data import DataLoader, Dataset

from models.alignment import yaw
from models.arrays import Floats, Image, Integers
from models.resnet import FaceResNet
from training.data.pack import Pack
from training.data.workspace import Workspace, load_weights
from training.loop import Machine
from training.whitening import whitening

_PARTNERS = 24


@dataclass(frozen=True)
class LookAlikes:
    centre: Floats
    """The mean embedding, which the starting model leaves far from zero."""
    whitening: Floats
    embeddings: Floats
    """Centred, whitened and of unit length, one a row of the pack."""
    partners: Integers
    """For each row, real heads of other people in its split with a like face and pose."""

    def fold_into(self, network: FaceResNet) -> None:
        """Makes the starting model give `embeddings` itself."""
        layer, whitening = network.project, torch.from_numpy(self.whitening)
        layer.bias.data = (layer.bias.data - torch.from_numpy(self.centre)) @ whitening
        layer.weight.data = whitening.T @ layer.weight.data


class _Heads(Dataset[Image]):
    def __init__(self, pack: Pack, rows: Integers) -> None:
        self._pack, self._rows = pack, rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int) -> Image:
        return self._pack.head(self._rows[index])


def _head_batches(pack: Pack, rows: Integers, machine: Machine) -> Iterator[Tensor]:
    return (heads.to(machine.device) for heads in DataLoader(_Heads(pack, rows), 64, num_workers=machine.workers))


def look_alikes(workspace: Workspace, machine: Machine) -> LookAlikes:
    if not workspace.look_alikes.exists():
        np.savez(workspace.look_alikes, **vars(_measure(workspace, machine)))
    with np.load(workspace.look_alikes) as arrays:
        return LookAlikes(**arrays)


@torch.no_grad()
def _measure(workspace: Workspace, machine: Machine) -> LookAlikes:
    pack, labels = workspace.pack, workspace.pack.labels
    model = load_weights(FaceResNet(), workspace.start("resnet")).to(machine.device)
    with machine.half_precision():
        raw = torch.cat([model(heads).float() for heads in _head_batches(pack, np.arange(len(pack)), machine)])
    # LFW is left out, since the identity model is measured on it.
    typical = np.intersect1d(
        pack.rows("train", forged=False), np.flatnonzero(~np.char.startswith(labels.person, "lfw:"))
    )
    centre = raw[typical].mean(dim=0)
    # This damps the few directions, such as sex and ancestry, that make whole groups of strangers look alike.
    matrix = 2 * whitening(raw[typical], floor=3)
    embeddings = normalize((raw - centre) @ matrix)
    yaws = torch.tensor([yaw(points) for points in labels.points], device=raw.device)
    people = torch.tensor(np.unique(labels.person, return_inverse=True)[1], device=raw.device)
    partners = np.zeros((len(pack), _PARTNERS), np.int32)
    for split in np.unique(labels.split):
        pool = pack.rows(split, forged=False)
        members = np.flatnonzero(labels.split == split)
        for rows in np.array_split(members, len(members) // 1024 + 1):
            cosines = embeddings[rows] @ embeddings[pool].T
            # Labels are missing or split in places, so a very close face counts as the same person too.
            same = (people[rows, None] == people[pool]) | (cosines > 0.7)
            fitness = cosines - (yaws[rows, None] - yaws[pool]).abs() - 10 * same
            best = fitness.topk(min(_PARTNERS, len(pool) // 2)).indices.cpu().numpy()
            partners[rows] = pool[best[:, np.arange(_PARTNERS) % best.shape[1]]]
    return LookAlikes(centre.cpu().numpy(), matrix.cpu().numpy(), embeddings.half().cpu().numpy(), partners)
