"""The paper's baselines. Each knows which image is trusted, so its SVM is given a signed difference."""

from collections.abc import Callable, Sequence
from functools import cache

import cv2
import numpy as np
from skimage import data
from skimage.feature import local_binary_pattern
from sklearn.decomposition import FastICA
from sklearn.feature_extraction.image import extract_patches_2d
from sklearn.svm import SVC

from models.alignment import FACE
from models.arrays import Floats, Image, Integers
from training.data.landmarks import find_landmarks
from training.morph.protocol import Pair


def _grey(head: Image) -> Image:
    return cv2.cvtColor(head[FACE], cv2.COLOR_RGB2GRAY)


def _histogram(codes: Integers) -> Floats:
    return np.bincount(codes.astype(int).ravel(), minlength=256) / codes.size


@cache
def _bsif_filters() -> Floats:
    """Eight 3×3 filters, learnt as Kannala and Rahtu (2012) did: by ICA on patches of natural pictures."""
    pictures = (data.camera(), data.grass(), data.gravel(), data.brick())
    patches = np.vstack(
        [extract_patches_2d(each, (3, 3), max_patches=5000, random_state=0) for each in pictures]
    ).reshape(-1, 9)
    filters: Floats = (
        FastICA(8, random_state=0, max_iter=1000).fit(patches - patches.mean(axis=1, keepdims=True)).components_
    )
    return filters.reshape(8, 3, 3)


def bsif(head: Image) -> Floats:
    grey = _grey(head).astype(np.float32)
    return _histogram(
        np.sum([(cv2.filter2D(grey, -1, each) > 0) << bit for bit, each in enumerate(_bsif_filters())], axis=0)
    )


def lbp(head: Image) -> Floats:
    return _histogram(local_binary_pattern(_grey(head), 8, 1))


def _of_heads(describe: Callable[[Image], Floats]) -> Callable[[Pair], Floats]:
    return lambda pair: (describe(pair.trusted) - describe(pair.questioned)).ravel()


DIFFERENCES: dict[str, Callable[[Pair], Floats]] = {
    "landmarks + SVM": _of_heads(find_landmarks),
    "LBP + SVM": _of_heads(lbp),
    "BSIF + SVM": _of_heads(bsif),
    "embedding difference + SVM": lambda pair: pair.live.identity - pair.reference.identity,
}


def svm_scores(train: Floats, is_morph: Sequence[bool], test: Floats) -> Floats:
    scores: Floats = SVC(class_weight="balanced").fit(train, is_morph).decision_function(test)
    return scores
