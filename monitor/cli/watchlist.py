"""`unmask watchlist`."""

import zipfile
from pathlib import Path

import numpy as np

from monitor.cli.enroll import audit
from monitor.cli.terminal import BAD_INPUT, err, out, plain
from monitor.core.errors import InputError
from monitor.core.names import clean_name
from monitor.inference.engine import Engine
from monitor.inference.tracer import TracerModel
from monitor.pipeline.references import read_watched, read_watched_folder
from monitor.pipeline.watchlist import StoredWatchlist, entry_of
from monitor.store.evidence import open_privately
from monitor.store.store import Store
from monitor.store.watched import Entry


def add(name: str, photos: list[Path], store: Store, engine: Engine, *, keep_photos: bool) -> None:
    portraits = [read_watched(photo, str(photo), engine) for photo in photos]
    _add([entry_of(name, each, engine.tracer, keep_photo=keep_photos) for each in portraits], store, engine, name)


def import_entries(source: Path, store: Store, engine: Engine, workers: int, *, keep_photos: bool) -> int:
    refusals: list[str] = []
    if source.suffix.lower() == ".npz":
        entries = _read_embeddings(source, engine.tracer)
    else:
        portraits = read_watched_folder(source, engine, workers, refusals.append)
        entries = [entry_of(name, each, engine.tracer, keep_photo=keep_photos) for name, each in portraits]
    for refusal in sorted(refusals):
        err.print(plain(refusal))
    _add(entries, store, engine, str(source))
    return BAD_INPUT if refusals else 0


def _add(entries: list[Entry], store: Store, engine: Engine, source: str) -> None:
    added = StoredWatchlist(store.watched, engine).add(entries)
    audit(store, "watchlist add", f"{added} from {plain(source)}")
    out.print(f"Watchlist entries added: {added:,}. There already: {len(entries) - added:,}.")


def _read_embeddings(file: Path, tracer: TracerModel) -> list[Entry]:
    try:
        with np.load(file, allow_pickle=False) as arrays:
            made_by, names, embeddings = str(arrays["tracer"]), arrays["names"], arrays["embeddings"].astype(np.float32)
    except (OSError, ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or "not a file of `unmask watchlist export`"
        raise InputError(f"{file}: {cause}.") from error
    if made_by != tracer.id:
        raise InputError(f"{file}: tracer {made_by} made it, and this is {tracer.id}. Import it with those weights.")
    is_whole = names.dtype.kind == "U" and embeddings.shape == (*names.shape, tracer.width) and names.ndim == 1
    if not is_whole or not np.allclose(np.linalg.norm(embeddings, axis=1), 1, atol=0.01):
        raise InputError(f"{file}: it needs one name for each embedding, of {tracer.width} numbers and of length 1.")
    return [Entry(clean_name(name), each) for name, each in zip(names.tolist(), embeddings, strict=True)]


def export(file: Path, store: Store, engine: Engine) -> None:
    StoredWatchlist(store.watched, engine).embed_again()
    tracer, parts = engine.tracer, list(store.watched.entries())
    own = [(names, embeddings) for made_by, _, names, embeddings in parts if made_by == tracer.id]
    if not own:
        raise InputError("The watchlist has no entry of the present tracer.")
    names, embeddings = map(np.concatenate, zip(*own, strict=True))
    try:
        with open(file, "xb", opener=open_privately) as stream:
            np.savez(stream, tracer=tracer.id, names=names, embeddings=embeddings)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}.") from error
    audit(store, "watchlist export", plain(str(file)))
    left_out = sum(len(each[1]) for each in parts) - len(names)
    out.print(f"Entries exported: {len(names):,}. Left out, as an earlier tracer's: {left_out:,}.")


def remove(name: str, store: Store) -> None:
    store.eraser.watched(name)
    audit(store, "watchlist remove", clean_name(name))
    out.print(f"{plain(name)} is off the watchlist.")


def show(store: Store) -> None:
    audit(store, "watchlist list")
    for person in store.watched.people():
        print(f"{plain(person.name)}\tentries {person.entries}\tphotos {person.photos}")
