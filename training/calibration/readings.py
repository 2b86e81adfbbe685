"""What each network reads of the validation heads. It is kept on disk, so a run resumes, and a refit takes minutes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
from rich.progress import track

from models.arrays import Floats, Image
from models.catalogue import Network, Size, model_id, weights_file
from monitor.core.rolling import unit
from monitor.core.settings import usable_cores
from monitor.core.threads import mapped
from monitor.decision.features import FullReading, Reading
from monitor.inference.identity import IdentityModel
from monitor.inference.larger import onnx_file
from monitor.inference.onnx_runtime import Session
from monitor.inference.readers import with_mirror
from training.calibration.validation import Sample, ValidationSet

_HEADS_A_STEP = 32


def read_all(
    validation: ValidationSet, name: str, network: Callable[[Image], Floats], wanted: Sequence[int] | None = None
) -> Floats:
    """A row for each head; NaN for those that are not `wanted`. `name` must change with the network's weights."""
    file, heads = validation.folder / f"{name}.npy", validation.heads
    if not file.exists():
        draft = file.with_suffix(".partial.npy")
        np.save(draft, np.full((len(heads), *network(np.array(heads[:1])).shape[1:]), np.nan, np.float32))
        draft.replace(file)
    rows = np.load(file, mmap_mode="r+")
    missing = np.flatnonzero(np.isnan(rows.reshape(len(rows), -1)[:, -1]))
    missing = missing if wanted is None else np.intersect1d(missing, wanted)
    steps = [missing[start : start + _HEADS_A_STEP] for start in range(0, len(missing), _HEADS_A_STEP)]
    outputs = mapped(lambda step: network(heads[step]), steps, usable_cores(), 2 * usable_cores())
    for step, output in zip(track(steps, f"Reading with {name}", disable=not steps), outputs, strict=True):
        rows[step] = output
    return np.array(rows)


@dataclass(frozen=True)
class Readings:
    """A row for each head. Embeddings have unit length."""

    identity: Floats
    morph: Floats
    swap: Floats
    driver: Floats

    def of(self, head: int) -> Reading:
        swap_logit, morph_logit = self.swap[head].tolist()
        own = self.identity[head]
        return Reading(own, FullReading(swap_logit, morph_logit, self.driver[head], self.morph[head], own))


def read_identities(validation: ValidationSet, model: IdentityModel) -> Floats:
    return unit(read_all(validation, f"identity-{model.model_id}", partial(with_mirror, model.embed)))


def samples_for(validation: ValidationSet, size: Size) -> list[Sample]:
    """The large network takes a quarter of a second a head, so it reads a fifth of the sets that make no pairs."""
    return [
        each
        for each in validation.samples
        if size is not Size.LARGE
        or each.source not in ("celeba", "fairface")
        or not (each.is_reference or each.photo % 5)
    ]


def _read(validation: ValidationSet, weights: Path, network: Network, size: Size, width: int | None = None) -> Floats:
    """In int8, as a CPU serves. Only the swap network reads the people who have no reference."""
    claimed = {each.person for each in validation.samples if each.is_reference}
    wanted = [each for each in samples_for(validation, size) if network is Network.SWAP or each.person in claimed]
    session = cache(lambda: Session(onnx_file(weights, network, size)))
    name = f"{network}-{model_id(weights_file(weights, network, size))}"
    rows = [head for each in wanted for head in each.heads]
    return read_all(validation, name, lambda heads: session().in_batches(heads)[:, :width], rows)


def read_drivers(validation: ValidationSet, weights: Path, size: Size) -> Floats:
    return unit(_read(validation, weights, Network.DRIVER, size.of(Network.DRIVER)))


def read_heads(validation: ValidationSet, weights: Path, size: Size, identities: Floats) -> Readings:
    morph, swap = (
        _read(validation, weights, Network.MORPH, Size.SMALL),
        _read(validation, weights, Network.SWAP, size, 2),
    )
    return Readings(identities, unit(morph), swap, read_drivers(validation, weights, size))
