"""LFW's ten-fold protocol (Huang et al., 2007): each fold is judged at the best threshold of the other nine."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from rich.progress import track

from models.alignment import align
from models.arrays import Floats
from monitor.core.errors import InputError
from monitor.core.settings import load_settings
from monitor.inference.engine import Engine
from training.data.packing import central_face, read_image

_FOLDS = 10


def fold_accuracies(cosines: Floats, same: Floats) -> Floats:
    """A pair whose cosine is NaN, for want of a face, counts as a mistake."""
    correct = ((cosines >= np.linspace(-1, 1, 2001)[:, None]) == same) & ~np.isnan(cosines)
    by_fold = correct.reshape(len(correct), _FOLDS, -1).mean(axis=2)
    best = (by_fold.sum(axis=1, keepdims=True) - by_fold).argmax(axis=0)
    accuracies: Floats = by_fold[best, np.arange(_FOLDS)]
    return accuracies


def ten_fold_accuracy(folder: Path, identity_model: str) -> tuple[float, float]:
    """The mean and the standard deviation over the folds."""
    if not (folder / "pairs.txt").is_file():
        raise InputError(f"{folder}: it does not hold pairs.txt.")
    settings = load_settings(identity_model=identity_model)
    engine = Engine.from_settings(settings)
    lines = [line.split() for line in (folder / "pairs.txt").read_text().splitlines()[1:]]
    pairs = [((words[0], words[1]), (words[0] if len(words) == 3 else words[2], words[-1])) for words in lines]

    def embed(photo: tuple[str, str]) -> Floats | None:
        image = read_image(folder / "photos" / photo[0] / f"{photo[0]}_{int(photo[1]):04}.jpg")
        face = central_face(image)
        return engine.identify(align(image, face.points)[0]) if face else None

    photos = sorted({photo for pair in pairs for photo in pair})
    with ThreadPoolExecutor(settings.workers) as pool:
        found = dict(zip(track(photos, "LFW"), pool.map(embed, photos), strict=True))
    cosines = [np.nan if (one := found[a]) is None or (other := found[b]) is None else one @ other for a, b in pairs]
    accuracies = fold_accuracies(np.array(cosines), np.array([len(words) == 3 for words in lines]))
    return float(accuracies.mean()), float(accuracies.std())
