"""A user's own photos and recordings: `real/PERSON/…` and, if there are any, `swapped/TOOL/PERSON/…`."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from monitor.core.errors import InputError
from monitor.core.names import name_key
from training.data.datasets import OWN, Photo, Split

_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}


def own_photos(folder: Path) -> list[Photo]:
    if not (folder / "real").is_dir():
        raise InputError(f"{folder}: it has no folder called real. Put each person's files in real/PERSON.")
    photos = list(_people(folder / "real", method=""))
    if (folder / "swapped").is_dir():
        for tool in _subfolders(folder / "swapped", "swapped/TOOL/PERSON"):
            photos += _people(tool, method=tool.name)
    return photos


def split_of(person: str) -> Split:
    """By the name alone, so that nobody moves from testing to training when more people are added."""
    tenth = int.from_bytes(hashlib.sha256(name_key(person).encode()).digest()) % 10
    return "train" if tenth < 7 else "val" if tenth < 9 else "test"


def _people(folder: Path, method: str) -> Iterator[Photo]:
    for person in _subfolders(folder, "a folder named for the person at the camera"):
        for path in _files(person):
            yield Photo(path, OWN, split_of(person.name), f"{OWN}:{name_key(person.name)}", method)


def _entries(folder: Path) -> list[Path]:
    return sorted(each for each in folder.iterdir() if each.name[0] != "." and each.name.lower() not in _CLUTTER)


def _subfolders(folder: Path, place: str) -> list[Path]:
    for entry in (entries := _entries(folder)):
        if not entry.is_dir():
            raise InputError(f"{entry}: it is not clear whom this shows. Move it into {place}.")
    return entries


def _files(folder: Path) -> Iterator[Path]:
    for entry in _entries(folder):
        yield from _files(entry) if entry.is_dir() else [entry]
