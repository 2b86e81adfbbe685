"""Validation calls: photos of people kept out of training, set in motion, through real codecs and the real networks."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from numpy.random import default_rng
from rich.progress import track

from models.alignment import yaw
from monitor.core.errors import InputError
from monitor.decision.features import Evidence, Reference, TrackFeatures
from monitor.inference.engine import Engine
from training.calibration import simulation
from training.data.datasets import DFDC_CLIPS, OWN, Photo
from training.data.landmarks import marked_head
from training.data.packing import read_image
from training.synthesis import morphing, pasting

_PHOTOS_A_PERSON, _SEAMLESS_SHARE = 8, 0.35


@dataclass(frozen=True)
class Seen:
    """One picture, as a call and as a reference. Either is None where the product would refuse it."""

    person: str
    """Who sat at the camera."""
    call: TrackFeatures | None
    reference: Reference | None
    other: str = ""
    """Whose face was pasted on or morphed in, where that is known."""
    row: int = -1
    """The real picture that it is, or was made from."""
    other_row: int = -1
    groups: tuple[str, ...] = ()


@dataclass(frozen=True)
class Validation:
    real: list[Seen]
    swaps: list[Seen]
    morphs: list[Seen]
    recordings: list[tuple[bool, Evidence]]
    """Whether each real video is swapped, and its evidence."""


@cache
def _engine(weights: Path, identity_model: str) -> Engine:
    return Engine(identity_model=identity_model, weights=weights, device="cpu")


def _see_photo(models: tuple[Path, str], row: int, photo: Photo) -> tuple[Seen, float]:
    engine, rng, frames = _engine(*models), default_rng(row), simulation.opening(photo)
    if not (actor := simulation.face_photo(frames[0].image)):
        return Seen(photo.person, None, None), 0
    reference = None if photo.method else simulation.reference(actor, engine, rng)
    call = simulation.watch(frames[1:], engine) or simulation.call(actor, engine, rng)
    return Seen(photo.person, call, reference, row=row, groups=photo.groups), yaw(actor.head.points)


def _see_forgery(models: tuple[Path, str], rows: tuple[int, int], photos: tuple[Photo, Photo], is_morph: bool) -> Seen:
    engine, rng = _engine(*models), default_rng(rows)
    host, other = (simulation.face_photo(read_image(each.path)) for each in photos)
    assert host and other
    head, donor = (marked_head(each.photo, each.points) for each in (host, other))
    if is_morph:
        call, reference = None, simulation.reference(host.wearing(morphing.morph(head, donor, rng)), engine, rng)
    else:
        if rng.random() < _SEAMLESS_SHARE:
            swap = pasting.paste_seamlessly(pasting.average_in(head, donor, rng), head, rng)
        else:
            swap = pasting.paste(pasting.fit(head, donor, rng), head, rng, recolour=True)
        call, reference = simulation.call(host.wearing(swap.image), engine, rng), None
    return Seen(photos[0].person, call, reference, photos[1].person, *rows)


def few_of_each(photos: Sequence[Photo]) -> list[Photo]:
    taken: Counter[tuple[str, str, bool]] = Counter()
    shuffled = [photos[index] for index in default_rng(0).permutation(len(photos))]
    chosen = []
    for each in shuffled:
        taken[key := (each.person, each.method, each.source == DFDC_CLIPS)] += 1
        if taken[key] <= _PHOTOS_A_PERSON:
            chosen.append(each)
    return chosen


def _look_alikes(seen: list[Seen], yaws: list[float]) -> list[tuple[int, int]]:
    """For each usable photo of someone who has several, the most alike such photo of another person."""
    counts = Counter(each.person for each in seen if each.call and each.reference)
    rows = [row for row, each in enumerate(seen) if each.reference and counts[each.person] > 1]
    if len({seen[row].person for row in rows}) < 2:
        raise InputError("Calibration needs at least two validation people with two usable photos each.")
    faces = np.array([reference.identity for row in rows if (reference := seen[row].reference)])
    people, turns = np.array([seen[row].person for row in rows]), np.array(yaws)[rows]
    fitness = faces @ faces.T - np.abs(turns[:, None] - turns) - 10 * (people[:, None] == people)
    return [(row, rows[best]) for row, best in zip(rows, fitness.argmax(axis=1), strict=True)]


def observe(photos: Sequence[Photo], weights: Path, identity_model: str = "builtin") -> Validation:
    chosen, models = few_of_each(photos), (weights, identity_model)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        results = pool.map(partial(_see_photo, models), itertools.count(), chosen, chunksize=16)
        seen, yaws = map(list, zip(*track(results, "Validation calls", total=len(chosen)), strict=True))
        pairs = _look_alikes(seen, yaws)
        kinds = [index % 2 == 0 for index in range(len(pairs))]
        results_ = pool.map(
            partial(_see_forgery, models), pairs, [(chosen[a], chosen[b]) for a, b in pairs], kinds, chunksize=16
        )
        forged = list(track(results_, "Validation forgeries", total=len(pairs)))
    return Validation(
        real=[each for each, photo in zip(seen, chosen, strict=True) if not photo.method],
        swaps=[each for each, photo in zip(seen, chosen, strict=True) if photo.method and each.call]
        + [each for each in forged if each.call],
        morphs=[each for each in forged if each.reference],
        recordings=_followed(chosen, (each.call for each in seen)),
    )


def _followed(photos: Sequence[Photo], calls: Iterable[TrackFeatures | None]) -> list[tuple[bool, Evidence]]:
    evidence = (call.evidence(None) if call else None for call in calls)
    return [(bool(photo.method), each) for photo, each in zip(photos, evidence, strict=True) if each and each.steps]


def _see_recording(models: tuple[Path, str], photo: Photo) -> TrackFeatures | None:
    return simulation.watch(simulation.opening(photo)[1:], _engine(*models))


def observe_recordings(photos: Sequence[Photo], weights: Path) -> list[tuple[bool, Evidence]]:
    """Those among `photos` that a face was followed through."""
    chosen = few_of_each([each for each in photos if each.source in (DFDC_CLIPS, OWN)])
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        results = pool.map(partial(_see_recording, (weights, "builtin")), chosen, chunksize=8)
        return _followed(chosen, track(results, "Recordings", total=len(chosen)))
