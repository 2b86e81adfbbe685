"""People whom the tracer never saw, and swaps of them to trace."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from numpy.random import Generator

from models.arrays import Image
from training.calibration.validation import few_of_each
from training.data.datasets import DFDC_CLIPS, Photo
from training.data.landmarks import marked_head
from training.data.pack import MarkedHead
from training.data.packing import central_face, read_image
from training.synthesis.swapping import SwapSynthesizer

SYNTHESISED = ("cross_blend", "generated", "seamless")


@dataclass(frozen=True)
class Trial:
    image: Image
    driver: str
    original: Image | None
    """The picture that was swapped."""
    worn: str | None = None
    reference: Image | None = None
    """A photo of the person whose face is worn, but not the one that was pasted."""


@dataclass
class Sitter:
    name: str
    source: str
    gender: str = ""
    photos: list[MarkedHead] = field(default_factory=list)
    """From different recordings. The first is the watchlist's."""
    swaps: dict[str, list[Trial]] = field(default_factory=dict)
    """The data's own, by method. None is of the first photo."""

    def add_swap(self, method: str, image: Image, original: Image | None) -> None:
        if self.photos and original is not self.photos[0].image:
            self.swaps.setdefault(method, []).append(Trial(image, self.name, original))


def gallery_of(sitters: Sequence[Sitter]) -> dict[str, Image]:
    return {each.name: each.photos[0].image for each in sitters}


def cut(photo: Photo) -> MarkedHead | None:
    image = read_image(photo.path)
    return marked_head(image, face.points) if (face := central_face(image)) else None


def sitters_in(photos: Sequence[Photo], workers: int) -> list[Sitter]:
    """Those who have two photos at least."""
    chosen = few_of_each([each for each in photos if each.source != DFDC_CLIPS])
    by_path = {each.path: each for each in photos}
    wanted = list(dict.fromkeys([*chosen, *(by_path[each.original] for each in chosen if each.original in by_path)]))
    with ThreadPoolExecutor(workers) as pool:
        heads = {photo.path: head for photo, head in zip(wanted, pool.map(cut, wanted), strict=True) if head}
    sitters: dict[str, Sitter] = {}
    for photo in sorted((each for each in chosen if each.path in heads), key=lambda each: bool(each.method)):
        gender = next((each.partition(": ")[2] for each in photo.groups if each.startswith("gender")), "")
        sitter = sitters.setdefault(photo.person, Sitter(photo.person, photo.source, gender))
        if photo.method:
            original = heads.get(photo.original) if photo.original else None
            sitter.add_swap(photo.method, heads[photo.path].image, original.image if original else None)
        else:
            sitter.photos.append(heads[photo.path])
    return [each for each in sitters.values() if len(each.photos) > 1]


def one_head_each(photos: Sequence[Photo], count: int, workers: int) -> dict[str, Image]:
    """Of at most `count` people who have several photos, for the sets that label pictures name nobody."""
    own: dict[str, list[Photo]] = {}
    for each in photos:
        if each.person and not each.method and each.source != DFDC_CLIPS:
            own.setdefault(each.person, []).append(each)
    chosen = [each[0] for each in own.values() if len(each) > 1][: max(count, 0)]
    with ThreadPoolExecutor(workers) as pool:
        return {photo.person: head.image for photo, head in zip(chosen, pool.map(cut, chosen), strict=True) if head}


def own_swaps(sitters: Sequence[Sitter]) -> dict[str, list[Trial]]:
    methods = sorted({method for each in sitters for method in each.swaps})
    return {method: [trial for each in sitters for trial in each.swaps.get(method, ())] for method in methods}


def unswapped(sitters: Sequence[Sitter]) -> list[Trial]:
    return [Trial(photo.image, each.name, photo.image) for each in sitters for photo in each.photos[1:4]]


def synthesise(
    drivers: Sequence[Sitter],
    donors: Sequence[Sitter],
    kind: str,
    synthesizer: SwapSynthesizer,
    rng: Generator,
    *,
    times: int = 1,
) -> list[Trial]:
    """Each driver wears a random donor's face, as in the paper, or `times` faces one over the other."""
    trials = []
    for driver in drivers:
        head = original = driver.photos[-1]
        if others := [each for each in donors if each is not driver]:
            for donor in (others[at] for at in rng.integers(len(others), size=times)):
                head = MarkedHead(
                    synthesizer.swap(kind, head, donor.photos[-1], rng).image, head.points, head.landmarks
                )
            trials.append(Trial(head.image, driver.name, original.image, donor.name, donor.photos[0].image))
    return trials
