"""The one folder in which a backup or a restore works. What a killed one leaves there is found and deleted."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

_SCRATCH = "scratch"


def _lock(folder: Path, timeout_s: float) -> FileLock:
    return FileLock(folder / f"{_SCRATCH}.lock", timeout_s, mode=0o600)


@contextmanager
def scratch_folder(folder: Path) -> Iterator[Path]:
    """An empty folder in the data folder. It waits for another command that has it."""
    scratch = folder / _SCRATCH
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _lock(folder, -1):
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(mode=0o700)
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch)


def remove_leftovers(folder: Path) -> None:
    if (folder / _SCRATCH).exists():
        with suppress(Timeout, FileNotFoundError), _lock(folder, 0):
            shutil.rmtree(folder / _SCRATCH)
