"""Morphs by the `facemorpher` package, a tool that no network was trained on."""

import runpy
from pathlib import Path

import numpy as np

from models.alignment import HEAD_PX
from models.arrays import Image
from monitor.core.errors import InputError
from training.data.pack import MarkedHead


class FaceMorpher:
    """The package's own landmarks need `stasm`, which no longer builds, so two of its files run on ours."""

    def __init__(self, package: Path) -> None:
        try:
            self._functions = runpy.run_path(str(package / "warper.py")) | runpy.run_path(str(package / "blender.py"))
        except OSError as error:
            raise InputError(f"{package}: not the folder `facemorpher` of that package's wheel.") from error

    def __call__(self, host: MarkedHead, partner: MarkedHead) -> Image:
        """An even morph, over the host's head."""
        run, size = self._functions, (HEAD_PX, HEAD_PX)
        own, other = (each.landmarks.clip(1, HEAD_PX - 3).astype(np.int32) for each in (host, partner))
        shape = (own + other) // 2
        faces = run["warp_image"](host.image, own, shape, size), run["warp_image"](partner.image, other, shape, size)
        face = run["weighted_average"](*faces, 0.5)
        morph: Image = run["overlay_image"](face, run["mask_from_points"](size, shape), host.image.copy())
        return morph
