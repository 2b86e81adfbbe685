"""Validation calls and references: people kept out of training, and forgeries of them, as aligned heads on disk."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, cached_property
from multiprocessing import get_context
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.random import default_rng
from pydantic import TypeAdapter
from rich.progress import track

from models.alignment import HEAD_PX, yaw
from models.arrays import Floats, Image
from models.catalogue import SHIPPED_WEIGHTS, Network, weights_file
from monitor.core.errors import InputError
from monitor.core.rolling import unit
from monitor.inference.identity import read_json
from monitor.inference.onnx_runtime import Session
from training.calibration.simulation import Shot, face_photo, opening, shots_of, simulate_call, simulate_reference
from training.data.datasets import DFDC_CLIPS, Photo
from training.data.landmarks import marked_head
from training.data.packing import read_image
from training.synthesis import morphing, pasting

_PHOTOS_A_PERSON, _CLIPS_A_PERSON, _SINGLE_PHOTOS_A_GROUP = 3, 15, 230
_MOST_FORGERIES, _SEAMLESS_SHARE = 1500, 0.5


@dataclass(frozen=True)
class Sample:
    """One call, or one reference."""

    is_reference: bool
    source: str
    person: str
    """Who sat at the camera."""
    photo: int
    """The number of the real picture that it is, or was made from."""
    forgery: str = ""
    """`morph`, `swap`, or the data set's own tool."""
    other: str = ""
    """Whose face was pasted on or morphed in, where that is known."""
    other_photo: int = -1
    groups: tuple[str, ...] = ()
    is_recording: bool = False
    """Its motion is real."""
    first_head: int = 0
    shots: tuple[tuple[float, float, float], ...] = ()
    """Each head's time, quality and cropped share."""

    @property
    def heads(self) -> range:
        return range(self.first_head, self.first_head + len(self.shots))


_Staged: TypeAlias = list[tuple[Sample, list[Shot]]]


class ValidationSet:
    """It does not depend on the swap and driver networks, so it is made once for a workspace."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.listing, self.pixels = folder, folder / "samples.json", folder / "heads.u8"

    @cached_property
    def samples(self) -> list[Sample]:
        return read_json(list[Sample], self.listing)

    @cached_property
    def heads(self) -> Image:
        return np.memmap(self.pixels, mode="r").reshape(-1, HEAD_PX, HEAD_PX, 3)


@cache
def _identity() -> Session:
    return Session(weights_file(SHIPPED_WEIGHTS, Network.IDENTITY))


def _stage_photo(number: int, photo: Photo, is_claimed: bool) -> tuple[_Staged, tuple[Floats, float] | None]:
    """With the face's embedding and yaw, where it can serve a forgery."""
    rng, frames = default_rng(number), opening(photo)
    if not (face := face_photo(frames[0].image)):
        return [], None
    sample = Sample(False, photo.source, photo.person, number, photo.method, groups=photo.groups)
    if len(frames) > 1:
        call = replace(sample, is_recording=True), shots_of(frames[1:])
    else:
        call = sample, simulate_call(face, rng)
    if not is_claimed or not (reference := simulate_reference(face, rng)):
        return [call], None
    looks = unit(_identity().in_batches(face.head.image[None])[0]), yaw(face.head.points)
    return [call, (replace(sample, is_reference=True), reference)], looks


def _stage_forgery(numbers: tuple[int, int], photos: tuple[Photo, Photo], is_morph: bool) -> _Staged:
    rng = default_rng(numbers)
    host, other = (face_photo(read_image(each.path)) for each in photos)
    assert host and other
    head, donor = (marked_head(each.photo, each.points) for each in (host, other))
    kind = "morph" if is_morph else "swap"
    sample = Sample(is_morph, photos[0].source, photos[0].person, numbers[0], kind, photos[1].person, numbers[1])
    if is_morph:
        return [(sample, simulate_reference(host.wearing(morphing.morph(head, donor, rng)), rng))]
    if rng.random() < _SEAMLESS_SHARE:
        swap = pasting.paste_seamlessly(pasting.average_in(head, donor, rng), head, rng)
    else:
        swap = pasting.paste(pasting.fit(head, donor, rng), head, rng, recolour=True)
    return [(sample, simulate_call(host.wearing(swap.image), rng))]


def few_of_each(photos: Sequence[Photo]) -> list[Photo]:
    """People with one photo can claim nobody, and are kept only to compare groups."""
    counts, chosen = Counter(each.person for each in photos), []
    taken: Counter[object] = Counter()
    for each in (photos[at] for at in default_rng(0).permutation(len(photos))):
        if counts[each.person] > 1:
            taken[key := (each.person, each.method, each.source == DFDC_CLIPS)] += 1
            chosen += [each] * (taken[key] <= (_CLIPS_A_PERSON if key[2] else _PHOTOS_A_PERSON))
        elif each.groups:
            taken[each.groups] += 1
            chosen += [each] * (taken[each.groups] <= _SINGLE_PHOTOS_A_GROUP)
    return chosen


def _look_alikes(photos: Sequence[Photo], looks: dict[int, tuple[Floats, float]]) -> Iterator[tuple[int, int]]:
    """Each photo, with the most alike photo of another person in a like pose."""
    people, numbers = np.array([photos[each].person for each in looks]), list(looks)
    if len(set(people)) < 2:
        raise InputError("Calibration needs at least two validation people with two usable photos each.")
    faces, turns = map(np.array, zip(*looks.values(), strict=True))
    fitness = faces @ faces.T - np.abs(turns[:, None] - turns) - 10 * (people[:, None] == people)
    return ((number, numbers[best]) for number, best in zip(numbers, fitness.argmax(axis=1), strict=True))


def stage(photos: Sequence[Photo], folder: Path) -> ValidationSet:
    """Does nothing where `folder` holds the set already."""
    if (result := ValidationSet(folder)).listing.exists():
        return result
    chosen, samples, looks = few_of_each(photos), list[Sample](), dict[int, tuple[Floats, float]]()
    counts = Counter(each.person for each in chosen if not each.method)
    is_claimed = [not each.method and counts[each.person] > 1 for each in chosen]
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool, result.pixels.open("wb") as stream:

        def keep(staged: Iterable[tuple[Sample, list[Shot]]]) -> None:
            for sample, shots in (each for each in staged if each[1]):
                first = samples[-1].heads.stop if samples else 0
                samples.append(replace(sample, first_head=first, shots=tuple(each[1:] for each in shots)))
                stream.writelines(each.head.tobytes() for each in shots)

        real = pool.map(_stage_photo, itertools.count(), chosen, is_claimed, chunksize=16)
        for number, (staged, look) in enumerate(track(real, "Validation calls", total=len(chosen))):
            keep(staged)
            looks |= {number: look} if look else {}
        pairs = list(itertools.islice(_look_alikes(chosen, looks), _MOST_FORGERIES))
        both = [(chosen[host], chosen[other]) for host, other in pairs]
        forged = pool.map(_stage_forgery, pairs, both, itertools.cycle((True, False)), chunksize=16)
        keep(itertools.chain.from_iterable(track(forged, "Validation forgeries", total=len(pairs))))
    result.listing.write_bytes(TypeAdapter(list[Sample]).dump_json(samples))
    return result
