"""Which photos, talkers and listeners are taken for live."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice, product
from pathlib import Path

import cv2
import numpy as np

from models.arrays import Image
from models.rendered_head import RenderedHead
from monitor.core.frames import Frame
from monitor.evaluation.following import LargestFace
from monitor.evaluation.liveness import FirstTimes, summarise, watch
from monitor.evaluation.moving_photos import MovingPhoto, Trick, through_a_codec
from monitor.sources.recordings import Recording
from monitor.vision.camera_off import is_profile_picture
from training.data.datasets import DFDC_CLIPS, read_table
from training.liveness.material import RATES, Material

_FACES_PX, _BITS_PER_PX_S, _RENDERED_PER_SECOND = (100, 60), (0.4, 1, 3), 10
_PHOTO_KINDS = ("swaying-photo", "print", "bent-photo", "own-reference", "camera-off")


def _film(render: Callable[[float], Image], seconds: int, bits_per_px_s: float, seed: int) -> list[Frame]:
    images = (render(count / _RENDERED_PER_SECOND) for count in range(seconds * _RENDERED_PER_SECOND))
    return through_a_codec(images, _RENDERED_PER_SECOND, bits_per_px_s, np.random.default_rng(seed))


def _with_margin(path: Path, side_px: int, per_second: float) -> Iterator[Frame]:
    for frame in Recording(path).frames(per_second):
        small, margin = cv2.resize(frame.image, (side_px, side_px), interpolation=cv2.INTER_AREA), side_px // 4
        yield Frame(cv2.copyMakeBorder(small, margin, margin, margin, margin, cv2.BORDER_REPLICATE), frame.at_s)


def photos(data: Material) -> Iterator[str]:
    portraits = enumerate(data.portraits())
    for tricks in (Trick.NONE, *Trick, ~Trick.HAND):
        clips = []
        for (face_px, bits), (seed, face) in zip(2 * list(product(_FACES_PX, _BITS_PER_PX_S)), portraits, strict=False):
            frames = _film(MovingPhoto(face, face_px, tricks, np.random.default_rng(seed)).frame, 40, bits, seed)
            clips.append([watch(frames, data.detector, rate) for rate in RATES])
        for rate, column in zip(RATES, zip(*clips, strict=True), strict=True):
            yield f"Photos for 40 s, {tricks.name}, {rate} a second: {summarise(column)}"


def talkers(data: Material) -> Iterator[str]:
    """DFDC's five-second clips, many of them dark or of someone walking, and cropped at the lips."""
    paths = [each.path for each in data.validation if each.source == DFDC_CLIPS]
    for side_px, rate in product((112, 72), RATES):
        clips = [watch(_with_margin(path, side_px, rate), data.detector, rate) for path in paths]
        yield f"DFDC at {side_px} px, {rate} a second: {summarise(clips)}"


def listeners(data: Material) -> Iterator[str]:
    """Rendered heads that only sway and blink."""
    for face_px, bits in product(_FACES_PX, _BITS_PER_PX_S):
        clips = []
        for seed, face in enumerate(islice(data.portraits(), 10)):
            size_px, mesh = (2 * face_px, 2 * face_px), data.mesh(face.head.image)
            head = RenderedHead(face, mesh, size_px, face_share=0.19, seed=seed, talks=False)
            frames = _film(head.frame, 60, bits, seed)
            clips.append([watch(frames, data.detector, rate) for rate in RATES])
        for rate, column in zip(RATES, zip(*clips, strict=True), strict=True):
            yield f"Listeners for 60 s, {face_px} px, {bits} bits a pixel, {rate} a second: {summarise(column)}"


def calls(data: Material) -> Iterator[str]:
    rows = [row for row in read_table(data.lists / "hard/cases.csv") if row["kind"] in _PHOTO_KINDS]
    clips = data.genuine_calls() | {data.lists / "hard" / row["clip"]: row["kind"] for row in rows}
    results: dict[str, list[FirstTimes]] = defaultdict(list)
    tiles: dict[str, list[bool]] = defaultdict(list)
    for clip, name in clips.items():
        frames, face = list(Recording(clip).frames(5)), LargestFace(data.detector)
        results[name].append(watch(frames, data.detector))
        tiles[name] += [is_profile_picture(each.image, found) for each in frames if (found := face.find(each))]
    for name, firsts in results.items():
        yield f"{name}: {summarise(firsts)}; camera off in {sum(tiles[name])} of {len(tiles[name])} frames"
