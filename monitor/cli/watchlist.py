"""`unmask watchlist`."""

from pathlib import Path

from monitor.cli.enroll import audit
from monitor.cli.terminal import BAD_INPUT, err, out, plain
from monitor.core.names import clean_name
from monitor.core.settings import Settings
from monitor.inference.engine import Engine
from monitor.pipeline.references import read_watched, read_watched_folder
from monitor.pipeline.watchlist import StoredWatchlist, entry_of
from monitor.pipeline.watchlist_files import export_file, import_file
from monitor.store.store import Store


def add(name: str, photos: list[Path], store: Store, engine: Engine, *, keep_photos: bool) -> None:
    portraits = [read_watched(photo, str(photo), engine) for photo in photos]
    entries = [entry_of(name, each, engine.tracer, keep_photo=keep_photos) for each in portraits]
    _note_added(StoredWatchlist(store.watched, engine).add(entries), len(entries), store, name)


def import_entries(source: Path, store: Store, engine: Engine, settings: Settings, *, keep_photos: bool) -> int:
    watchlist, refusals = StoredWatchlist(store.watched, engine), list[str]()
    if source.suffix.lower() == ".npz":
        added, given = import_file(source, watchlist, settings)
    else:
        portraits = read_watched_folder(source, engine, settings.workers, refusals.append)
        entries = [entry_of(name, each, engine.tracer, keep_photo=keep_photos) for name, each in portraits]
        for refusal in sorted(refusals):
            err.print(plain(refusal))
        added, given = watchlist.add(entries), len(entries)
    _note_added(added, given, store, str(source))
    return BAD_INPUT if refusals else 0


def _note_added(added: int, given: int, store: Store, source: str) -> None:
    audit(store, "watchlist add", f"{added} from {plain(source)}")
    out.print(f"Watchlist entries added: {added:,}. There already: {given - added:,}.")


def export(file: Path, store: Store, engine: Engine, settings: Settings) -> None:
    StoredWatchlist(store.watched, engine).embed_again()
    written, left_out = export_file(file, store.watched, settings)
    audit(store, "watchlist export", plain(str(file)))
    out.print(f"Entries exported: {written:,}. Left out, as an earlier tracer's: {left_out:,}.")


def remove(name: str, store: Store) -> None:
    store.eraser.watched(name)
    audit(store, "watchlist remove", clean_name(name))
    out.print(f"{plain(name)} is off the watchlist.")


def show(store: Store) -> None:
    audit(store, "watchlist list")
    for person in store.watched.people():
        print(f"{plain(person.name)}\tentries {person.entries}\tphotos {person.photos}")
