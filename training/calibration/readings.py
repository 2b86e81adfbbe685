"""What each network reads of the validation heads. It is kept on disk, so a run resumes, and a refit takes minutes."""

from collections.abc import Callable, Sequence

import numpy as np
from rich.progress import track

from models.arrays import Floats, Image
from monitor.core.settings import usable_cores
from monitor.core.threads import mapped
from training.calibration.validation import ValidationSet

_HEADS_A_STEP = 32


def read_all(
    validation: ValidationSet, name: str, network: Callable[[Image], Floats], wanted: Sequence[int] | None = None
) -> Floats:
    """A row for each head; NaN for those that are not `wanted`. `name` must change with the network's weights."""
    file, heads = validation.folder / f"{name}.npy", validation.heads
    if not file.exists():
        partial = file.with_suffix(".partial.npy")
        np.save(partial, np.full((len(heads), *network(np.array(heads[:1])).shape[1:]), np.nan, np.float32))
        partial.replace(file)
    rows = np.load(file, mmap_mode="r+")
    missing = np.flatnonzero(np.isnan(rows.reshape(len(rows), -1)[:, -1]))
    missing = missing if wanted is None else np.intersect1d(missing, wanted)
    steps = [missing[start : start + _HEADS_A_STEP] for start in range(0, len(missing), _HEADS_A_STEP)]
    outputs = mapped(lambda step: network(heads[step]), steps, usable_cores(), 2 * usable_cores())
    for step, output in zip(track(steps, f"Reading with {name}", disable=not steps), outputs, strict=True):
        rows[step] = output
    return np.array(rows)
