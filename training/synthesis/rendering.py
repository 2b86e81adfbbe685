"""Redraws packed faces with a large pretrained autoencoder, once, since that is too slow to do for each sample.

Its decoder was trained against a critic, so it invents sharp eyes, teeth and skin as today's swappers and face
restorers do. The project's own generator only blurs.
"""

from functools import partial
from itertools import cycle

import numpy as np
import torch
from diffusers.models.autoencoders.autoencoder_kl import AutoencoderKL
from numpy.random import default_rng
from rich.progress import track
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset

from models.arrays import Image, Integers
from monitor.core.errors import InputError
from training.data.look_alikes import look_alikes
from training.data.workspace import Workspace
from training.loop import Machine
from training.synthesis import pasting
from training.synthesis.pool import RENDERED, FacePool

_SIDES_PX = (80, 96, 112, 136, 160, 208)  # those that swappers and restorers work at
_BATCH = 16
_OWN_FACE_SHARE = 0.4


def _load(renderer: str, machine: Machine) -> AutoencoderKL:
    try:
        model: AutoencoderKL = AutoencoderKL.from_pretrained(renderer, use_safetensors=True, low_cpu_mem_usage=False)
    except OSError as error:
        raise InputError(f"{renderer}: cannot be loaded. Name a folder that holds it with --renderer.") from error
    model.to(machine.device, memory_format=torch.channels_last)
    return model


class _Faces(Dataset[Image]):
    """Some are the person's own face, and the others are mixed with a look-alike's first."""

    def __init__(self, pool: FacePool, rows: Integers) -> None:
        self._pool, self._rows = pool, rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int) -> Image:
        pool, row, rng = self._pool, self._rows[index], default_rng(index)
        if rng.random() < _OWN_FACE_SHARE:
            return pool.pack.head(row)[RENDERED]
        return pasting.average_in(pool.head(row), pool.head(pool.partner(row, rng)), rng)[RENDERED]


@torch.inference_mode()
def _redraw(model: AutoencoderKL, faces: Tensor, side_px: int, machine: Machine) -> Image:
    scale = partial(functional.interpolate, mode="bicubic", antialias=True)
    pixels = faces.to(machine.device).permute(0, 3, 1, 2) / 127.5 - 1
    small = scale(pixels, side_px)
    with machine.half_precision():
        drawn = model(small).sample
    redrawn = (scale(drawn.float(), pixels.shape[-1]) + 1) * 127.5
    return redrawn.round().clamp(0, 255).byte().permute(0, 2, 3, 1).cpu().numpy()


def render(workspace: Workspace, count: int, renderer: str, machine: Machine, split: str = "train") -> None:
    pool, model = FacePool(workspace, look_alikes(workspace, machine), split), _load(renderer, machine)
    rows = pool.by_share_of_source(pool.real).draw_different(count, default_rng(0))
    batches = track(DataLoader(_Faces(pool, rows), _BATCH, num_workers=machine.workers), "Rendering")
    faces = np.concatenate([_redraw(model, each, side, machine) for each, side in zip(batches, cycle(_SIDES_PX))])
    renders = np.empty(len(rows), [("row", np.int64), ("face", np.uint8, faces.shape[1:])])
    renders["row"], renders["face"] = rows, faces
    unfinished = workspace.renders(split).with_suffix(".partial.npy")
    np.save(unfinished, renders)
    unfinished.replace(workspace.renders(split))
