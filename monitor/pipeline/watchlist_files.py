"""A watchlist's export: names, embeddings, and the id of the tracer that made them, or of one for each."""

import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from models.catalogue import SHIPPED_WEIGHTS, Network, Size, weights_file
from monitor.core.errors import InputError
from monitor.core.names import clean_name
from monitor.core.settings import Settings
from monitor.inference.larger import onnx_file
from monitor.inference.retired_tracer import RetiredTracer
from monitor.inference.tracer import driver_id, load_tracer
from monitor.pipeline.watchlist import StoredWatchlist
from monitor.store.evidence import open_privately
from monitor.store.watched import Entry, Watched
from monitor.tracing.search import AnyTracer


def _installed(settings: Settings) -> dict[str, Callable[[], AnyTracer]]:
    """How to load each tracer that this installation has the weights of, by its id."""

    def load(weights: Path, size: Size) -> AnyTracer:
        return load_tracer(weights, size, onnx_file(weights, Network.DRIVER, size, settings.trunks), None)

    retired = RetiredTracer.shipped()
    return {retired.id: lambda: retired} | {
        driver_id(weights, size): partial(load, weights, size)
        for weights in {SHIPPED_WEIGHTS, settings.weights}
        for size in (Size.SMALL, Size.BASE)
        if weights_file(weights, Network.DRIVER, size).exists()
    }


def export_file(file: Path, watched: Watched, settings: Settings) -> tuple[int, int]:
    """Returns how many entries were written, and how many were not, as no installation could search them."""
    parts, installed = list(watched.entries()), _installed(settings)
    kept = [([made_by] * len(names), names, rows) for made_by, _, names, rows in parts if made_by in installed]
    if not kept:
        raise InputError("The watchlist has no entry that can be exported.")
    tracers, names, embeddings = map(np.concatenate, zip(*kept, strict=True))
    try:
        with open(file, "xb", opener=open_privately) as stream:
            np.savez(
                stream, tracer=tracers if len(set(tracers)) > 1 else tracers[0], names=names, embeddings=embeddings
            )
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}.") from error
    return len(names), sum(len(each[1]) for each in parts) - len(names)


def import_file(file: Path, watchlist: StoredWatchlist, settings: Settings) -> tuple[int, int]:
    """Returns how many entries were new, and how many the file has."""
    try:
        with np.load(file, allow_pickle=False) as arrays:
            names, embeddings = arrays["names"], arrays["embeddings"].astype(np.float32)
            made_by = np.broadcast_to(arrays["tracer"].astype(str), names.shape)
    except (OSError, ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or "not a file of `unmask watchlist export`"
        raise InputError(f"{file}: {cause}.") from error
    tracers = [watchlist.tracer(each) or _load(each, file, settings) for each in np.unique(made_by).tolist()]
    for tracer in tracers:
        is_whole = names.dtype.kind == "U" and embeddings.shape == (*names.shape, tracer.width) and names.ndim == 1
        if not is_whole or not np.allclose(np.linalg.norm(embeddings, axis=1), 1, atol=0.01):
            raise InputError(
                f"{file}: it needs one name for each embedding, of {tracer.width} numbers and of length 1."
            )
    entries = [Entry(clean_name(name), each) for name, each in zip(names.tolist(), embeddings, strict=False)]
    added = sum(watchlist.add([entries[at] for at in np.flatnonzero(made_by == each.id)], each) for each in tracers)
    return added, len(entries)


def _load(tracer_id: str, file: Path, settings: Settings) -> AnyTracer:
    if not (load := _installed(settings).get(tracer_id)):
        raise InputError(f"{file}: tracer {tracer_id!r} made it, which is not installed. Import it with those weights.")
    try:
        return load()
    except InputError as error:
        raise InputError(f"{file}: the base driver network made it, and is needed to search it. {error}") from error
