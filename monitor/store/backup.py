"""The whole store as one ZIP file, and back."""

import shutil
import sqlite3
import zipfile
from contextlib import closing, suppress
from pathlib import Path

from pydantic import SecretStr

from monitor.core.errors import InputError
from monitor.store.database import Database
from monitor.store.erasure import JOURNAL, Eraser, Erasure, read_journal
from monitor.store.evidence import EVIDENCE_FOLDER, open_privately
from monitor.store.moving import copy_store
from monitor.store.scratch import scratch_folder
from monitor.store.sqlite import STORE_FILE, check_has_store, lock_folder


def _snapshot(folder: Path, url: SecretStr | None, scratch: Path) -> Path:
    """Writes the database into `scratch`, and returns the folder that has its frames."""
    if url:
        with closing(Database(folder, url)) as source, closing(Database(scratch)) as target:
            copy_store(source, target)
        return scratch
    with closing(sqlite3.connect(folder / STORE_FILE, timeout=30)) as connection:
        connection.execute("VACUUM INTO ?", (str(scratch / STORE_FILE),))
    return folder  # frames are written before their rows, so those of the copy are all there by now


def back_up(folder: Path, file: Path, url: SecretStr | None = None) -> None:
    """Safe while the service runs. The file is the same from either database."""
    if not url:
        check_has_store(folder)
    try:
        stream = open(file, "xb", opener=open_privately)  # noqa: SIM115
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}. Name a new file in a folder that exists.") from error
    try:
        with stream, zipfile.ZipFile(stream, "w") as archive, scratch_folder(folder) as scratch:
            frames = _snapshot(folder, url, scratch).glob(f"{EVIDENCE_FOLDER}/*.png")
            for each in (scratch / STORE_FILE, *folder.glob(JOURNAL)):
                archive.write(each, each.name)
            for each in frames:
                with suppress(FileNotFoundError):  # it has just expired
                    archive.write(each, f"{EVIDENCE_FOLDER}/{each.name}")
    except BaseException:
        file.unlink()
        raise


def restore(file: Path, folder: Path, journal: Path | None, *, replace: bool, forgo_erasures: bool = False) -> int:
    """Returns how many later erasures it applied again: those in `folder`'s own journal, and in `journal`."""
    if (folder / STORE_FILE).exists() and not replace:
        raise InputError(f"{folder}: it holds a store. Add --replace to discard that one, or name another --data.")
    if journal and not journal.is_file():
        raise InputError(f"{journal}: there is no such file.")
    if not (journal or forgo_erasures or (folder / STORE_FILE).exists() or (folder / JOURNAL).exists()):
        raise InputError(
            f"{folder}: it does not know who was erased after the backup. Name the old folder's {JOURNAL} with "
            "--erasures, or say --no-erasures if there is none."
        )
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with lock_folder(folder), scratch_folder(folder) as draft:
        _unpack(file, draft)
        known = set(_erasures(draft / JOURNAL))
        journalled = dict.fromkeys(_erasures(folder / JOURNAL) + _erasures(journal))
        later = [each for each in journalled if each not in known]
        with closing(Database(draft)) as database:
            Eraser(database).again(later)
        _move_in(draft, folder)
    return len(later)


def _erasures(journal: Path | None) -> list[Erasure]:
    return read_journal(journal) if journal and journal.exists() else []


def _unpack(file: Path, folder: Path) -> None:
    (folder / EVIDENCE_FOLDER).mkdir(mode=0o700)
    try:
        with zipfile.ZipFile(file) as archive:
            archive.getinfo(STORE_FILE)
            archive.extractall(folder)
    except (zipfile.BadZipFile, KeyError) as error:
        raise InputError(f"{file}: not a whole backup of Unmask.") from error
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}.") from error
    for each in folder.rglob("*.*"):
        each.chmod(0o600)


def _move_in(draft: Path, folder: Path) -> None:
    """In an order that leaves a whole store, the old or the new, wherever it is cut off."""
    (folder / EVIDENCE_FOLDER).mkdir(mode=0o700, exist_ok=True)
    stale = {each.name for each in (folder / EVIDENCE_FOLDER).iterdir()}
    for each in (draft / EVIDENCE_FOLDER).iterdir():
        stale.discard(each.name)
        each.replace(folder / EVIDENCE_FOLDER / each.name)
    if (draft / JOURNAL).exists():
        shutil.copy(draft / JOURNAL, folder / JOURNAL)
    if (folder / STORE_FILE).exists():
        with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(folder / STORE_FILE)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    for log in folder.glob(f"{STORE_FILE}-*"):
        log.unlink()
    (draft / STORE_FILE).replace(folder / STORE_FILE)
    for name in stale:
        (folder / EVIDENCE_FOLDER / name).unlink()
