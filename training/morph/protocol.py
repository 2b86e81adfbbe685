"""Pairs of a photo in question and a trusted face, by the AMSL protocol or from labelled calls."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np
from numpy.random import default_rng

from models.animation import FacePhoto
from models.arrays import Image
from monitor.core.errors import InputError
from monitor.core.frames import Frame
from monitor.decision.features import Claim, Evidence, FullReading, Reading, Reference, TrackFeatures
from monitor.evaluation.figures import truth_of
from monitor.inference.engine import Engine
from monitor.pipeline.following import follow
from monitor.pipeline.references import find_portrait
from monitor.pipeline.replay import Replayer
from monitor.sources.batch import Row
from monitor.sources.recordings import Recording
from training.calibration import simulation
from training.data.datasets import DFDC_CLIPS, Photo
from training.data.landmarks import marked_head
from training.data.pack import MarkedHead
from training.data.packing import read_image
from training.synthesis.morphing import landmark_morph

Tool: TypeAlias = Callable[[MarkedHead, MarkedHead], Image]

_VIEWS = {"neutral_front": 0, "smiling_front": 1}  # of the London set: the photo in question, and the trusted one
_MOST_PEOPLE, _MOST_BYTES = 100, 15_000


@dataclass(frozen=True)
class Pair:
    person: str
    is_morph: bool
    questioned: Image
    reference: Reference
    trusted: Image
    live: TrackFeatures
    examined: FullReading
    partner: str = ""
    """Who else is in the morph, where that is known."""

    @property
    def evidence(self) -> Evidence:
        return self.live.evidence(self.examined, 0, Claim("", (self.reference,)))


@dataclass(frozen=True)
class Subject:
    name: str
    groups: tuple[str, ...]
    photo: FacePhoto
    trusted: Image
    live: TrackFeatures
    examined: FullReading


def _filed(actor: FacePhoto, head: Image, engine: Engine) -> tuple[Image, Reference] | None:
    """Morphs and bona fide photos alike are set back into their picture, and saved as a passport's chip holds them."""
    photo = actor.wearing(head).photo[..., ::-1]
    files = (cv2.imencode(".jpg", photo, [cv2.IMWRITE_JPEG_QUALITY, quality])[1] for quality in range(95, 0, -5))
    smallest = next((each for each in files if len(each) <= _MOST_BYTES), None)
    try:
        portrait = find_portrait(
            actor.wearing(head).photo if smallest is None else np.asarray(cv2.imdecode(smallest, cv2.IMREAD_COLOR_RGB)),
            "",
            engine,
        )
    except InputError:
        return None
    return portrait.head, engine.reference(portrait.head, portrait.quality)


def subjects_of(photos: Sequence[Photo], engine: Engine) -> Iterator[Subject]:
    by_person: dict[str, list[Photo]] = {}
    for photo in sorted(photos, key=lambda each: _VIEWS.get(each.path.parent.name, len(_VIEWS))):
        if not photo.method and photo.source != DFDC_CLIPS:
            by_person.setdefault(photo.person, []).append(photo)
    for name, (first, second, *_) in [each for each in by_person.items() if len(each[1]) > 1][:_MOST_PEOPLE]:
        questioned, trusted = (simulation.face_photo(read_image(each.path)) for each in (first, second))
        if questioned and trusted and (shots := simulation.shots_of([Frame(trusted.photo, 0)])):
            read, live = engine.reference(shots[0].head, shots[0].quality), TrackFeatures()
            live.add(Reading(read.identity, read.full), quality=read.quality, at_s=0)
            live.add_examination(read.full, quality=read.quality, at_s=0)
            yield Subject(name, first.groups, questioned, trusted.head.image, live, read.full)


def morphs_of(
    subjects: Sequence[Subject], morphs_a_person: int, tool: Tool | None = None
) -> Iterator[tuple[Subject, Subject, Image]]:
    """Even morphs of the most alike couples within a stated gender and ethnicity, by `tool` or our own."""
    rng, heads = default_rng(0), {each.name: marked_head(each.photo.photo, each.photo.points) for each in subjects}
    couples = [(one, other) for one, other in combinations(subjects, 2) if one.groups == other.groups]
    couples.sort(key=lambda couple: -np.vdot(*(np.asarray(each.live.identity) for each in couple)))
    for host, partner in couples[: morphs_a_person * len(subjects)]:
        both = heads[host.name], heads[partner.name]
        yield host, partner, tool(*both) if tool else landmark_morph(*both, rng, 0.5, spliced=True)


def amsl_pairs(
    photos: Sequence[Photo], engine: Engine, *, morphs_a_person: int, tool: Tool | None = None
) -> list[Pair]:
    """Each morph goes against both its people."""
    subjects, pairs = list(subjects_of(photos, engine)), []
    for each in subjects:
        if filed := _filed(each.photo, each.photo.head.image, engine):
            pairs.append(Pair(each.name, False, *filed, each.trusted, each.live, each.examined))
    for host, partner, morph in morphs_of(subjects, morphs_a_person, tool):
        if filed := _filed(host.photo, morph, engine):
            pairs += [
                Pair(one.name, True, *filed, one.trusted, one.live, one.examined, other.name)
                for one, other in ((host, partner), (partner, host))
            ]
    return pairs


def call_pair(row: Row, replayer: Replayer, per_second: float) -> Pair | None:
    """None where the product refuses the reference or finds no usable face."""
    clip, reference = row.path("clip"), row.path("reference")
    if not clip or not reference:
        return None
    try:
        claim, heads = replayer.claim(Path(reference))
        faces = follow(Recording(clip), claim, replayer.engine, per_second).faces
    except InputError:
        return None
    if not faces or not (picture := faces[0].picture):
        return None
    person = row.cells.get("driver") or row.cells["clip"]
    live = picture.head, faces[0].whole, replayer.engine.reference(picture.head, picture.quality).full
    return Pair(person, truth_of(row) == "morph", heads[0], claim.references[0], *live)
