"""Validation calls: photos of people kept out of training, set in motion, through real codecs and the real networks."""

import io
import itertools
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

import av
import cv2
import numpy as np
from numpy.random import Generator, default_rng
from rich.progress import track

from models.alignment import align, yaw
from models.arrays import Image
from models.blending import Head
from monitor.analysis.evidence import Evidence, Reference, Tally
from monitor.analysis.quality import cut_head
from monitor.demo.cast import Actor
from monitor.demo.encoding import write_video
from monitor.demo.puppet import Puppet
from monitor.errors import InputError
from monitor.inference.engine import Engine
from monitor.references import find_portrait
from monitor.sources.recordings import Recording
from training import damage, synthesis
from training.datasets import DFDC_CLIPS, OWN, Photo
from training.packing import central_face, read_image

_PHOTOS_A_PERSON, _SECONDS_A_RECORDING = 8, 6
_STILL_SHARE, _POOR_SHARE, _SEAMLESS_SHARE = 0.35, 0.25, 0.35


@dataclass(frozen=True)
class Seen:
    """One picture, as a call and as a reference. Either is None where the product would refuse it."""

    person: str
    """Who sat at the camera."""
    call: Tally | None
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


@cache
def _engine(weights: Path, identity_model: str) -> Engine:
    return Engine(identity_model=identity_model, weights=weights, device="cpu")


def _actor(photo: Photo) -> Actor | None:
    image = read_image(photo.path)
    face = central_face(image)
    return Actor(image, face.points) if face else None


def _filmed(actor: Actor, rng: Generator) -> list[Image]:
    """A second of a call. A poor one is small, dim, noisy and starved of bits."""
    poor = rng.random() < _POOR_SHARE
    reach_px = rng.uniform(18, 32) if poor else rng.uniform(32, 75)
    scale = reach_px / np.linalg.norm(actor.points[:2].mean(axis=0) - actor.points[3:].mean(axis=0))
    side = 16 * int(reach_px * 4.5 / 16 + 1)
    # With a black margin, the puppet cannot smear a tight photo's edge across the frame.
    puppet = Puppet(
        np.pad(actor.photo, ((2, 2), (2, 2), (0, 0))),
        actor.points + 2,
        (side, side),
        scale=float(scale),
        seed=int(rng.integers(2**31)),
    )
    gain = rng.uniform(0.4, 0.8) if poor else 1
    frames = (cv2.addWeighted(frame, gain, frame, 0, 0) for frame in map(puppet.frame, np.arange(5) / 5))
    buffer, bits_a_pixel = io.BytesIO(), rng.uniform(0.15, 0.4) if poor else rng.uniform(0.3, 1.2)
    write_video(
        buffer,
        frames,
        per_second=5,
        bit_rate=int(bits_a_pixel * side**2 * 5),
        codec="vp8" if rng.random() < 0.5 else "h264",
    )
    with av.open(io.BytesIO(buffer.getvalue()), "r") as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)][::2]


def _recorded_call(path: Path, engine: Engine) -> Tally | None:
    """The first seconds of a real recording, a look a second; None for a still."""
    frames = list(itertools.islice(Recording(path).frames(per_second=1), _SECONDS_A_RECORDING))
    cuts = [(*cut_head(each.image, face), each.at_s) for each in frames[1:] if (face := central_face(each.image))]
    tally, usable = Tally(), [cut for cut in cuts if not cut[1].flaw]
    for head, quality, at_s in usable:
        tally.add(engine.read([head], [True])[0], quality=quality.score, at_s=at_s)
    return tally if usable else None


def _call(actor: Actor, engine: Engine, rng: Generator) -> Tally | None:
    frames = [actor.photo] if rng.random() < _STILL_SHARE else _filmed(actor, rng)
    cuts = [cut_head(frame, face) for frame in frames if (face := central_face(frame))]
    usable = [(head, quality) for head, quality in cuts if not quality.flaw]
    tally = Tally()
    readings = engine.read([head for head, _ in usable], [index == len(usable) // 2 for index in range(len(usable))])
    for (_, quality), reading in zip(usable, readings, strict=True):
        tally.add(reading, quality=quality.score, at_s=0)
    return tally if usable else None


def _reference(actor: Actor, engine: Engine, rng: Generator) -> Reference | None:
    """The photo as it is, saved again, or as a small grey scan."""
    image, treatment = actor.photo, rng.random()
    if treatment < _POOR_SHARE:
        scale = rng.uniform(32, 48) / np.linalg.norm(actor.points[:2].mean(axis=0) - actor.points[3:].mean(axis=0))
        image = damage.soften(
            cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), rng, rng.uniform(0.6, 1)
        )
        image = damage.recompress(damage.grey(image) if rng.random() < 0.7 else image, rng, int(rng.integers(40, 85)))
    elif treatment < 0.7:
        image = damage.recompress(image, rng, int(rng.integers(70, 96)))
    try:
        portrait = find_portrait(image, "", engine.detector)
    except InputError:
        return None
    face = central_face(image)
    if face is None or np.abs(align(image, face.points)[0].astype(int) - portrait.head).mean() > 25:
        return None  # the largest face is not the one that the label names
    return engine.reference(portrait.head, portrait.quality)


def _see_photo(models: tuple[Path, str], row: int, photo: Photo) -> tuple[Seen, float]:
    engine, rng, actor = _engine(*models), default_rng(row), _actor(photo)
    if actor is None:
        return Seen(photo.person, None, None), 0
    reference = None if photo.method else _reference(actor, engine, rng)
    call = _recorded_call(photo.path, engine) or _call(actor, engine, rng)
    return Seen(photo.person, call, reference, row=row, groups=photo.groups), yaw(actor.head.points)


def _see_forgery(models: tuple[Path, str], rows: tuple[int, int], photos: tuple[Photo, Photo], is_morph: bool) -> Seen:
    engine, rng = _engine(*models), default_rng(rows)
    host, other = map(_actor, photos)
    assert host and other
    if is_morph:
        call, reference = None, _reference(host.wearing(synthesis.morph(host.head, other.head, rng)), engine, rng)
    else:
        head: Head = host.head
        if rng.random() < _SEAMLESS_SHARE:
            swap = synthesis.paste_seamlessly(synthesis.average_in(head, [other.head], rng), head, rng)
        else:
            swap = synthesis.paste(synthesis.fit(head, other.head, rng), head, rng, recolour=True)
        call, reference = _call(host.wearing(swap.image), engine, rng), None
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
    )


def _see_recording(models: tuple[Path, str], photo: Photo) -> Evidence | None:
    call = _recorded_call(photo.path, _engine(*models))
    return call.evidence(None) if call else None


def observe_recordings(photos: Sequence[Photo], weights: Path) -> tuple[list[Evidence], list[Evidence]]:
    """The genuine and the swapped recordings among `photos`, where a face was followed through them."""
    chosen = few_of_each([each for each in photos if each.source in (DFDC_CLIPS, OWN)])
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        results = pool.map(partial(_see_recording, (weights, "builtin")), chosen, chunksize=8)
        seen = list(zip(chosen, track(results, "Recordings", total=len(chosen)), strict=True))
    genuine, swapped = (
        [each for photo, each in seen if each and each.steps and bool(photo.method) == forged]
        for forged in (False, True)
    )
    return genuine, swapped
