"""Redraws packed faces with a large pretrained autoencoder, once, since it takes a third of a CPU second a face.

Its decoder was trained against a critic, so it invents sharp eyes, teeth and skin as today's swappers and face
restorers do. The project's own generator only blurs.
"""

import cv2
import numpy as np
import torch
from diffusers.models.autoencoders.autoencoder_kl import AutoencoderKL
from numpy.random import default_rng
from rich.progress import track

from models.arrays import Image
from monitor.core.errors import InputError
from training.data.look_alikes import look_alikes
from training.data.workspace import Workspace
from training.loop import Machine
from training.synthesis import pasting
from training.synthesis.pool import RENDERED, FacePool

_SIDES_PX = (72, 80, 80, 88, 96, 104)
_BATCH = 4
_OWN_FACE_SHARE = 0.5


def _load(renderer: str, machine: Machine) -> AutoencoderKL:
    try:
        model: AutoencoderKL = AutoencoderKL.from_pretrained(renderer, use_safetensors=True, low_cpu_mem_usage=False)
    except OSError as error:
        raise InputError(f"{renderer}: cannot be loaded. Name a folder that holds it with --renderer.") from error
    model.to(machine.device, memory_format=torch.channels_last)
    return model


@torch.inference_mode()
def _redraw(model: AutoencoderKL, faces: list[Image], side_px: int, machine: Machine) -> list[Image]:
    small = np.stack([cv2.resize(face, (side_px, side_px), interpolation=cv2.INTER_AREA) for face in faces])
    pixels = torch.from_numpy(small).to(machine.device).permute(0, 3, 1, 2) / 127.5 - 1
    with machine.half_precision():
        drawn = (model(pixels).sample.float() + 1) * 127.5
    redrawn = drawn.round().clamp(0, 255).byte().permute(0, 2, 3, 1).cpu().numpy()
    return [cv2.resize(each, faces[0].shape[:2], interpolation=cv2.INTER_CUBIC) for each in redrawn]


def render(workspace: Workspace, count: int, renderer: str, machine: Machine, split: str = "train") -> None:
    """Half are the person's own face, and half are mixed with a look-alike's first."""
    pool, model = FacePool(workspace, look_alikes(workspace, machine), split), _load(renderer, machine)
    rng = default_rng(0)
    rows = pool.by_share_of_source(pool.real).draw_different(count, rng)
    faces = []
    for batch in track(np.array_split(rows, -(-len(rows) // _BATCH)), "Rendering"):
        heads = [
            pool.pack.head(row)
            if rng.random() < _OWN_FACE_SHARE
            else pasting.average_in(pool.head(row), pool.head(pool.partner(row, rng)), rng)
            for row in batch
        ]
        faces += _redraw(model, [head[RENDERED] for head in heads], int(rng.choice(_SIDES_PX)), machine)
    partial = workspace.renders(split).with_suffix(".partial.npz")
    np.savez(partial, rows=rows, faces=np.stack(faces))
    partial.replace(workspace.renders(split))
