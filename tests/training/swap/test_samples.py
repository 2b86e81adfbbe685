import cv2
import numpy as np
import pytest

from tests.training.recipes import MACHINE, tiny
from training.data.look_alikes import look_alikes
from training.swap.samples import SwapSamples
from training.synthesis import augment, pasting
from training.synthesis.pool import FacePool


@pytest.mark.parametrize("kind", ["cross_blend", "restored", "rendered"])
def test_masks_mark_what_was_replaced(workspace, kind, monkeypatch):
    monkeypatch.setattr(augment, "meeting_filters", lambda image, *_: image)
    monkeypatch.setattr(pasting, "lower_quality", lambda image, _: image)
    pool = FacePool(workspace, look_alikes(workspace, MACHINE), "train")
    pool.stylegan_faces = pool.lone_swaps
    for group in map(SwapSamples(pool, tiny("swap", mix={kind: 1})).__getitem__, range(8)):
        (real, forged), (nothing, mask) = group["heads"].astype(np.float32), group["masks"]
        change = cv2.resize(np.abs(real - forged).mean(axis=2), mask.shape, interpolation=cv2.INTER_AREA)
        assert not nothing.any()
        assert change[mask > 0.5].mean() > 2 * change[mask < 0.05].mean()
