"""The standard that a reference must meet, for `enroll`, `replay` and the API alike."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import numpy as np

from models.arrays import Image
from monitor.core.errors import InputError
from monitor.core.frames import Frame
from monitor.core.names import clean_name
from monitor.core.threads import mapped
from monitor.decision.calibration import Limits
from monitor.decision.features import Reference
from monitor.inference.engine import Engine
from monitor.sources.photos import photos_by_person, read_photo
from monitor.sources.recordings import Recording
from monitor.vision.detection import Detector
from monitor.vision.quality import Flaw, cut_head

LEAST_WIDTH_PX = 64
MOST_VIDEO_S = 120
_LEAST_WATCHED_PX = 40  # a watchlist photo verifies nobody, and a better one is seldom to be had
_LEAST_SHARPNESS = 0.155
_RIVAL_SIZE = 0.7
_GOOD_QUALITY = 0.6
_OTHER_PERSON_RATE = 0.01  # two pictures are of different people when fewer true pairs are this unlike
_ADVICE = {
    Flaw.DARK: "Use a photo in better light.",
    Flaw.WASHED_OUT: "Use a photo with more contrast.",
    Flaw.BLURRED: "Use a sharper photo.",
    Flaw.TURNED: "Use a photo from the front.",
    Flaw.CUT_OFF: "Use a photo of the whole face.",
}


@dataclass(frozen=True)
class Portrait:
    name: str
    """The file that it came from."""
    head: Image
    quality: float
    reference: Reference | None = None
    """Where it has been embedded ahead, on another thread or outside a transaction."""

    def embedded(self, engine: Engine) -> "Portrait":
        return self if self.reference else replace(self, reference=engine.reference(self.head, self.quality))


def find_portrait(image: Image, name: str, detector: Detector, least_width_px: int = LEAST_WIDTH_PX) -> Portrait:
    for share in (8, 50):  # the finer search is slow, and only needed when the face is small
        if faces := detector.detect(image, min_face_px=max(min(image.shape[:2]) / share, 16)):
            break
    else:
        raise InputError(f"{name}: no face was found. Use an upright photo of the person's face.")
    face = faces[0]
    if face.width_px < least_width_px:
        raise InputError(
            f"{name}: the face is {int(face.width_px)} px wide; a reference needs at least {least_width_px}. "
            "Use a closer or larger photo."
        )
    if len(faces) > 1 and faces[1].size_px >= _RIVAL_SIZE * face.size_px:
        raise InputError(f"{name}: there are two faces of similar size. Crop it to the one person.")
    head, quality = cut_head(image, face)
    if flaw := quality.flaw or (Flaw.BLURRED if quality.sharpness < _LEAST_SHARPNESS else None):
        raise InputError(f"{name}: the face is {flaw}. {_ADVICE[flaw]}")
    return Portrait(name, head, quality.score)


def read_portrait(path: Path, engine: Engine) -> Portrait:
    """From a photo, or the best frame of a short video."""
    recording = Recording(path)
    portraits = _portraits(recording, recording.frames(per_second=2), engine.detector)
    best = max(portraits, key=lambda portrait: portrait.quality)
    if len(portraits) > 1:
        readings = engine.read([each.head for each in (best, *portraits)], [False] * (len(portraits) + 1))
        odd = [_are_different(float(readings[0].identity @ each.identity), engine) for each in readings[1:]]
        if sum(odd) > len(odd) / 5:
            raise InputError(f"{path}: the video shows more than one person. Trim it to the one.")
    return best


def read_watched(source: Path | IO[bytes], name: str, engine: Engine) -> Portrait:
    return find_portrait(read_photo(source, name), name, engine.detector, _LEAST_WATCHED_PX)


def read_watched_folder(
    folder: Path, engine: Engine, workers: int, refuse: Callable[[str], None]
) -> Iterator[tuple[str, Portrait]]:
    """Each photo with its person's name. One that cannot be used is passed to `refuse`, and the rest go on."""

    def read(named: tuple[str, Path]) -> tuple[str, Portrait] | None:
        try:
            return clean_name(named[0]), read_watched(named[1], str(named[1]), engine)
        except InputError as error:
            refuse(f"{error} It is left off the watchlist.")
            return None

    yield from filter(None, mapped(read, photos_by_person(folder), workers, 4 * workers))


def _portraits(recording: Recording, frames: Iterable[Frame], detector: Detector) -> list[Portrait]:
    portraits, refusals = [], []
    for frame in frames:
        if max(frame.at_s, recording.stated_seconds or 0) > MOST_VIDEO_S:
            raise InputError(f"{recording.path}: a reference video may last {MOST_VIDEO_S} s at most. Trim it.")
        try:
            portraits.append(find_portrait(frame.image, str(recording.path), detector))
        except InputError as refusal:
            refusals.append(str(refusal))
    # One lucky frame in which the detector missed the second face does not make a video of two people clear.
    crowded = [refusal for refusal in refusals if "two faces" in refusal]
    if not portraits or len(crowded) > len(portraits):
        raise InputError(max(refusals, key=refusals.count))
    return portraits


def _are_different(cosine: float, engine: Engine) -> bool:
    return engine.limits.identity.own_photo_rate(cosine) < _OTHER_PERSON_RATE


def embed_portraits(portraits: Sequence[Portrait], engine: Engine, known: Sequence[Reference] = ()) -> list[Reference]:
    """Refuses pictures of different people, since each of them could then pass under the one name."""
    references = [each.reference or engine.reference(each.head, each.quality) for each in portraits]
    faces = [each.identity for each in (*known, *references)]
    for count, portrait in enumerate(portraits, len(known)):
        if count and _are_different(float(np.mean(np.array(faces[:count]) @ faces[count])), engine):
            if known:
                raise InputError(f"{portrait.name}: someone else is enrolled under this name. Use another name.")
            raise InputError(f"{portrait.name}: this is not the same person as in {portraits[0].name}. Leave one out.")
    return references


def doubts_about(reference: Reference, limits: Limits) -> list[str]:
    """What its owner should know of a reference that is good enough to be stored."""
    doubts = {
        "It shows artefacts of blending, as a morph of two people does. Ask for another photo.": limits.looks_blended(
            reference.full.morph_logit, reference.quality
        ),
        "Its quality is low, so calls will be undecided more often. Add a larger, sharper photo from the front.": (
            reference.quality < _GOOD_QUALITY
        ),
    }
    return [doubt for doubt, applies in doubts.items() if applies]
