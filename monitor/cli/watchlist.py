"""`unmask watchlist`."""

from collections.abc import Iterable
from pathlib import Path

from monitor.cli.enroll import audit
from monitor.cli.terminal import BAD_INPUT, err, out
from monitor.core.errors import InputError
from monitor.core.names import clean_name, name_key, printable
from monitor.core.settings import Settings
from monitor.inference.engine import Engine
from monitor.pipeline.references import Portrait, read_watched, read_watched_folder
from monitor.pipeline.watchlist import StoredWatchlist, entry_of
from monitor.pipeline.watchlist_files import export_file, import_file
from monitor.store.store import Store
from monitor.store.watched import Entry


def add(name: str, photos: list[Path], store: Store, engine: Engine, *, keep_photos: bool) -> None:
    watchlist, portraits = (
        StoredWatchlist(store.watched, engine),
        [(name, read_watched(each, str(each), engine)) for each in photos],
    )
    entries = _entries(portraits, watchlist, engine, keep_photos=keep_photos)
    _note_added(watchlist.add(entries), len(entries), store, name)


def _entries(
    portraits: Iterable[tuple[str, Portrait]], watchlist: StoredWatchlist, engine: Engine, *, keep_photos: bool
) -> list[Entry]:
    """It prints the doubts about them."""
    by_person: dict[str, list[tuple[str, Entry]]] = {}
    for name, each in portraits:
        entry = entry_of(name, each, engine.tracer, keep_photo=keep_photos)
        by_person.setdefault(name_key(name), []).append((each.name, entry))
    for doubt in (doubt for own in by_person.values() for doubt in watchlist.doubts_about(own)):
        err.print(printable(doubt))
    return [entry for own in by_person.values() for _, entry in own]


def import_entries(source: Path, store: Store, engine: Engine, settings: Settings, *, keep_photos: bool) -> int:
    watchlist, refusals = StoredWatchlist(store.watched, engine), list[str]()
    if source.suffix.lower() == ".npz":
        added, given = import_file(source, watchlist, settings)
    else:
        portraits = read_watched_folder(source, engine, settings.workers, refusals.append)
        entries = _entries(portraits, watchlist, engine, keep_photos=keep_photos)
        for refusal in sorted(refusals):
            err.print(printable(refusal))
        added, given = watchlist.add(entries), len(entries)
    _note_added(added, given, store, str(source))
    return BAD_INPUT if refusals else 0


def _note_added(added: int, given: int, store: Store, source: str) -> None:
    audit(store, "watchlist add", f"{added} from {printable(source)}")
    out.print(f"Watchlist entries added: {added:,}. There already: {given - added:,}.")


def export(file: Path, store: Store, engine: Engine, settings: Settings) -> None:
    StoredWatchlist(store.watched, engine).embed_again()
    written, left_out = export_file(file, store.watched, settings)
    audit(store, "watchlist export", printable(str(file)))
    out.print(f"Entries exported: {written:,}. Left out, as an earlier tracer's: {left_out:,}.")


def remove(name: str, entry_id: int | None, store: Store) -> None:
    if entry_id is None:
        store.eraser.watched(name)
    elif entry_id in [each.id for each in store.watched.entries_of(name, enrolled=None)]:
        store.eraser.entry(entry_id)
    else:
        raise InputError(f"{name}: they have no entry {entry_id}. `unmask watchlist entries` lists theirs.")
    audit(store, "watchlist remove", clean_name(name) + (f", entry {entry_id}" if entry_id else ""))
    out.print(printable(f"Entry {entry_id} of {name} is removed." if entry_id else f"{name} is off the watchlist."))


def show(query: str, store: Store) -> None:
    audit(store, "watchlist list")
    for person in store.watched.people(query):
        enrolled = "\tenrolled" * person.enrolled
        print(f"{printable(person.name)}\tentries {person.entries}\tphotos {person.photos}{enrolled}")


def show_entries(name: str, store: Store) -> None:
    if not (entries := store.watched.entries_of(name, enrolled=None)):
        raise InputError(f"{name}: nobody is on the watchlist under this name.")
    audit(store, "watchlist list", clean_name(name))
    for each in entries:
        kind = ("photo" if each.has_photo else "no photo") + "\tenrolled" * each.enrolled
        print(f"{each.id}\t{each.created_at:%Y-%m-%d %H:%M} UTC\t{kind}")
