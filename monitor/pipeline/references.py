"""The standard that a reference must meet, for `enroll`, `replay` and the API alike."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from models.alignment import HEAD_PX, Crop
from models.arrays import Image
from monitor.core.errors import InputError
from monitor.core.names import clean_name
from monitor.core.threads import mapped
from monitor.decision.calibration import Limits
from monitor.decision.features import Reference
from monitor.inference.engine import Engine
from monitor.pipeline.portraits import IN_A_PHOTO, NO_FACE_FOUND, ON_A_PAGE, CrowdedError, main_face, without_page
from monitor.sources.containers import is_pdf
from monitor.sources.pdf import pictured_pages
from monitor.sources.photos import NotAPhotoError, photos_by_person, read_photo
from monitor.sources.recordings import PHOTO_STREAMS, Recording
from monitor.vision import orientation
from monitor.vision.detection import Detection
from monitor.vision.quality import Flaw, cut_head

LEAST_WIDTH_PX = 64
MOST_VIDEO_S = 120
_LEAST_WATCHED_PX = 40  # a watchlist photo verifies nobody, and a better one is seldom to be had
_LEAST_SHARPNESS = 0.155
_GOOD_QUALITY = 0.6
_OTHER_PERSON_RATE = 0.01  # two pictures are of different people when fewer true pairs are this unlike
_ADVICE = {
    Flaw.DARK: "Use a photo in better light.",
    Flaw.WASHED_OUT: "Use a photo with more contrast.",
    Flaw.BLURRED: "Use a sharper photo.",
    Flaw.TURNED: "Use a photo from the front.",
    Flaw.CUT_OFF: "Use a photo of the whole face.",
    Flaw.COVERED: "Use a photo that shows the nose and the mouth.",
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


def _flawed(name: str, flaw: Flaw) -> InputError:
    return InputError(f"{name}: the face is {flaw}. {_ADVICE[flaw]}")


def portrait_at(image: Image, face: Detection, name: str, least_width_px: int = LEAST_WIDTH_PX) -> Portrait:
    if face.width_px < least_width_px:
        raise InputError(
            f"{name}: the face is {int(face.width_px)} px wide; a reference needs at least {least_width_px}. "
            "Use a closer or larger photo."
        )
    head, quality = cut_head(image, face)
    if flaw := quality.flaw or (Flaw.BLURRED if quality.sharpness < _LEAST_SHARPNESS else None):
        raise _flawed(name, flaw)
    return Portrait(name, without_page(head, image, face), quality.score)


def find_portrait(
    image: Image, name: str, engine: Engine, least_width_px: int = LEAST_WIDTH_PX, shares: Sequence[int] = IN_A_PHOTO
) -> Portrait:
    portrait = portrait_at(image, main_face(image, name, engine, shares), name, least_width_px)
    if engine.is_covered(Crop.of(portrait.head)):
        raise _flawed(name, Flaw.COVERED)
    return portrait


def read_still(source: Path | IO[bytes], name: str, engine: Engine, least_width_px: int = LEAST_WIDTH_PX) -> Portrait:
    """From a photo or a PDF, of a face or of a whole identity document."""
    try:
        return find_portrait(read_photo(source, name), name, engine, least_width_px)
    except NotAPhotoError:
        if not is_pdf(source):
            raise
    find = partial(find_portrait, name=name, engine=engine, least_width_px=least_width_px, shares=ON_A_PAGE)
    return _best_of(pictured_pages(source, name), find, name, engine, odd_share=0)


def read_portrait(path: Path, engine: Engine) -> Portrait:
    """As `read_still`, or the best frame of a short video."""
    with suppress(NotAPhotoError):
        if path.suffix.lower() not in PHOTO_STREAMS:
            return read_still(path, str(path), engine)
    find = partial(find_portrait, name=str(path), engine=engine)
    return _best_of(_images(Recording(path)), find, str(path), engine, odd_share=0.2)


def read_watched(source: Path | IO[bytes], name: str, engine: Engine) -> Portrait:
    return read_still(source, name, engine, _LEAST_WATCHED_PX)


def set_upright(portrait: Portrait, engine: Engine) -> Portrait:
    """A stored head that an earlier release cut from a turned photo is cut again. Any other comes back as it is."""
    found = orientation.search(engine.detector, portrait.head, orientation.ALL_TURNS, min_face_px=HEAD_PX / 5)
    if not found or not found[0].turns:
        return portrait
    head, quality = cut_head(portrait.head, found[0])
    return Portrait(portrait.name, head, min(quality.score, portrait.quality))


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


def _images(recording: Recording) -> Iterator[Image]:
    for stream in itertools.takewhile(lambda each: each < recording.streams, itertools.count()):
        for frame in recording.frames(per_second=2, stream=stream):
            if max(frame.at_s, recording.stated_seconds or 0) > MOST_VIDEO_S:
                raise InputError(f"{recording.path}: a reference video may last {MOST_VIDEO_S} s at most. Trim it.")
            yield frame.image


def _best_of(
    images: Iterable[Image], find: Callable[[Image], Portrait], name: str, engine: Engine, odd_share: float
) -> Portrait:
    """Of a video's frames or a PDF's pages. `odd_share` of them may look like someone else, as a blink does."""
    portraits, refusals = list[Portrait](), list[InputError]()
    for image in images:
        try:
            portraits.append(find(image))
        except InputError as refusal:
            refusals.append(refusal.with_traceback(None))  # which would keep the picture in memory
    # One lucky frame in which the detector missed the second face does not make a video of two people clear.
    if len(crowded := [each for each in refusals if isinstance(each, CrowdedError)]) > len(portraits):
        raise crowded[0]
    if not portraits:
        causes = Counter(str(each) for each in refusals)
        raise InputError(max(causes, key=lambda cause: (NO_FACE_FOUND not in cause, causes[cause])))
    best = max(portraits, key=lambda portrait: portrait.quality)
    if len(portraits) > 1:
        readings = engine.read([each.head for each in (best, *portraits)], [False] * (len(portraits) + 1))
        odd = [_are_different(float(readings[0].identity @ each.identity), engine) for each in readings[1:]]
        if sum(odd) > odd_share * len(odd):
            raise InputError(f"{name}: it shows more than one person. Give only the part with the one.")
    return best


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
