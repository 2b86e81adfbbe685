"""The public data sets as one list of labelled photos, with every test person left out."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Literal

from monitor.core.errors import InputError

Split = Literal["train", "val", "test"]
OWN, DFDC_CLIPS = "own", "dfdc-clips"
"""The sources that may hold recordings."""
STYLEGAN = "stylegan"
_LAST_CFP_TRAINING_PERSON = 450
_LONDON_VALIDATION_PEOPLE = 10
_MOST_LFW_TRAINING_PHOTOS = 12  # a few people have hundreds
_CELEBA_VALIDATION_EVERY = 25
# Children's ages are left out, and a spreadsheet has turned some of those into dates.
_FAIRFACE_ADULTS = {"20-29", "30-39", "40-49", "50-59", "60-69", "more than 70"}
# Model-labelled, by comparing the faces of the two sets.
_IN_LFW_BY_ANOTHER_NAME = {"beyonce", "cristinafernandezdekirchner", "diegomaradona", "receperdogen", "ziyizhang"}


@dataclass(frozen=True)
class Photo:
    path: Path
    """A still or a recording."""
    source: str
    split: Split
    person: str = ""
    """Who sat at the camera; empty where the set does not say."""
    method: str = ""
    """The tool that forged the face; empty for a real one."""
    original: Path | None = None
    """The same moment before it was forged."""
    groups: tuple[str, ...] = ()
    """What the set says of the person, such as `gender: female`."""


def public_photos(data: Path, lists: Path, swaps_per_original: int = 1) -> list[Photo]:
    """`data` holds a folder a set; `lists` holds london, dfdc-people.csv and lfw-reserved.txt."""
    try:
        return [
            *_dfdc(data / "dfdc", lists, swaps_per_original),
            *_face_forensics(data),
            *_celebrities(data, lists),
            *_london(lists / "london"),
            *_celeba(data),
            *_fairface(data / "fairface"),
            *_uadfv(data),
            *_sharp_faces(data),
        ]
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}. See docs/training.md for the layout.") from error


def read_table(file: Path) -> list[dict[str, str]]:
    with file.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def _dfdc(folder: Path, lists: Path, swaps_per_original: int) -> Iterator[Photo]:
    reals = {
        row["video"]: Photo(folder / "faces" / f"{row['video']}.jpg", "dfdc", row["split"], f"dfdc:{row['person']}")  # type: ignore[arg-type]
        for row in read_table(lists / "dfdc-people.csv")
    }
    swaps = {
        Path(row["videoname"]).stem: replace(real, method="dfdc", original=real.path)
        for row in read_table(folder / "metadata.csv")
        if (real := reals.get(Path(row["original"]).stem))
    }
    yield from reals.values()
    taken: Counter[Path | None] = Counter()
    for video, swap in swaps.items():
        taken[swap.original] += 1
        if taken[swap.original] <= (swaps_per_original if swap.split == "train" else 1):
            yield replace(swap, path=swap.path.with_stem(video))
    # The clips are too small for the networks to learn from, but they are the only real motion that there is.
    for clip in sorted(folder.glob("clips/*/*.mp4")):
        if photo := reals.get(clip.stem) or swaps.get(clip.stem):
            yield replace(photo, path=clip, source=DFDC_CLIPS)


def _face_forensics(data: Path) -> Iterator[Photo]:
    for path in sorted(data.glob("ff-crops/*/*/*.jpg")):
        yield Photo(path, "ff", "train", method="" if path.parent.name == "youtube" else path.parent.name)


def _celebrities(data: Path, lists: Path) -> Iterator[Photo]:
    """LFW and CFP share people, who get one label and the stricter of their two splits."""
    splits: dict[str, Split] = {}
    photos = []
    taken: Counter[str] = Counter()
    for path in sorted(data.glob("lfw/photos/*/*.jpg")):
        name = _plain(path.parent.name)
        splits[name] = "val" if path.parent.name[0] in "ABC" else "train"
        taken[name] += 1
        if splits[name] == "val" or taken[name] <= _MOST_LFW_TRAINING_PHOTOS:
            photos.append((path, "lfw", name))
    in_lfw = set(splits)
    names = (data / "cfp/Data/list_name.txt").read_text(encoding="latin-1").splitlines()
    # CFP misspells many names, some of them test people's. A name that is nearly one of LFW's is left out.
    respelt = _IN_LFW_BY_ANOTHER_NAME | {
        name for name in set(map(_plain, names)) - in_lfw if get_close_matches(name, in_lfw, 1, 0.8)
    }
    for path in sorted(data.glob("cfp/Data/Images/*/*/frontal/*.jpg")):
        number = int(path.parents[1].name)
        name = _plain(names[number - 1])
        if name in respelt:
            continue
        splits[name] = "val" if number > _LAST_CFP_TRAINING_PERSON else splits.get(name, "train")
        photos.append((path, "cfp", name))
    reserved = {_plain(name) for name in (lists / "lfw-reserved.txt").read_text().split()}
    for path, source, name in photos:
        if name not in reserved:
            yield Photo(path, source, splits[name], f"{'lfw' if name in in_lfw else 'cfp'}:{name}")


def _plain(name: str) -> str:
    return re.sub("[^a-z]", "", unicodedata.normalize("NFKD", name).lower())


def _london(folder: Path) -> Iterator[Photo]:
    rows = read_table(folder / "people.csv")
    validation = [row["person"] for row in rows if row["split"] == "train"][-_LONDON_VALIDATION_PEOPLE:]
    for row in rows:
        split: Split = "test" if row["split"] == "test" else "val" if row["person"] in validation else "train"
        for path in sorted(folder.glob(f"*/{row['person']}.jpg")):
            groups = tuple(f"{name}: {row[name]}" for name in ("gender", "ethnicity") if row.get(name))
            yield Photo(path, "london", split, f"london:{row['person']}", groups=groups)


def _celeba(data: Path) -> Iterator[Photo]:
    for path in sorted(data.glob("celeba/*.jpg")):
        number = int(path.name.partition("_")[0])
        yield Photo(path, "celeba", "train" if number % _CELEBA_VALIDATION_EVERY else "val", f"celeba:{number}")


def _fairface(folder: Path) -> Iterator[Photo]:
    """It names nobody, so each photo counts as a person."""
    for table in sorted(folder.glob("labels/*.csv")):
        for row in read_table(table):
            if row["age"] in _FAIRFACE_ADULTS:
                split: Split = "val" if row["file"].startswith("val/") else "train"
                groups = (f"race: {row['race'].replace('_', ' ')}",)
                yield Photo(folder / row["file"], "fairface", split, f"fairface:{row['file']}", groups=groups)


def _uadfv(data: Path) -> Iterator[Photo]:
    """A clip and its swap count as one person."""
    for path in sorted(data.glob("uadfv/*/frames/*/*.png")):
        clip, _, fake = path.parent.name.partition("_")
        yield Photo(path, "uadfv", "train", f"uadfv:{clip}", "uadfv" if fake else "")


def _sharp_faces(data: Path) -> Iterator[Photo]:
    """StyleGAN's faces share a source with the retouched set's real ones, so that sharpness is no clue."""
    # A composite's name ends in a digit each for the two eyes, the nose and the mouth: 1 where that part is replaced.
    patterns = {
        "": "retouched/*/real/*.jpg",
        "retouched": "retouched/*/fake/*_111?.jpg",
        STYLEGAN: "stylegan/*/fake/*.jpg",
    }
    for method, pattern in patterns.items():
        yield from (Photo(path, "sharp", "train", method=method) for path in sorted(data.glob(pattern)))
