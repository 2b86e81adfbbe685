"""The time of each kind of input, small and large, through the library; and of the work that is done once."""

import time
from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np
from PIL import Image as Pillow

from models.arrays import Image
from models.catalogue import Size
from monitor.bench.figure import Figure
from monitor.bench.footage import Footage
from monitor.bench.pipeline import timed
from monitor.core.settings import Settings
from monitor.inference.engine import Engine
from monitor.inference.face_mesh import face_mesh
from monitor.inference.larger import onnx_file
from monitor.inference.readers import NETWORKS, Pass
from monitor.library import Call
from monitor.pipeline.replay import Replayer
from monitor.sources.recordings import Recording

_CHALLENGE_FRAMES = 20


def _references(footage: Footage, replayer: Replayer) -> Iterator[Figure]:
    photo = footage.cast.astronaut.photo
    page, blank = np.pad(photo, ((300, 2690), (300, 1670), (0, 0)), constant_values=240), np.full_like(photo, 240)
    files: dict[str, list[Image]] = {
        "a small photo.jpg": [photo],
        "a 50-megapixel photo.jpg": [cv2.resize(photo, (7070, 7070))],
        "a scanned A4 page, upside down.jpg": [page[::-1, ::-1]],
        "a PDF of one scanned page.pdf": [page],
        "a PDF of 30 scanned pages.pdf": [*[cv2.resize(blank, page.shape[1::-1])] * 29, page],
    }
    for name, images in files.items():
        first, *others = map(Pillow.fromarray, images)
        first.save(file := footage.folder / name, save_all=bool(others), append_images=others)
        cpu_s, _ = timed(partial(replayer.read_claim, file))
        yield Figure(f"CPU to read {file.stem}", cpu_s, "s")


def inputs(footage: Footage, engine: Engine, settings: Settings) -> Iterator[Figure]:
    replayer = Replayer(engine, settings.frames_per_second, workers=1)
    yield from _references(footage, replayer)
    claim = replayer.claim(footage.photo)[0]
    for height_px in (360, 720):
        call, recording, fed_s = Call(replayer, claim), Recording(footage.call(height_px)), 0.0
        for frame in recording.frames(30):
            start_s = time.thread_time()
            call.feed(frame.image, frame.at_s)
            fed_s += time.thread_time() - start_s
        yield Figure(f"CPU to feed the library a second of {height_px}p", 1000 * fed_s / recording.seconds, "ms")
    head, mesh = footage.cast.astronaut.head.image, face_mesh()
    challenge_s, _ = timed(lambda: [(mesh(head), engine.read([head], [True])) for _ in range(_CHALLENGE_FRAMES)])
    yield Figure("CPU that a challenge adds to a frame", 1000 * challenge_s / _CHALLENGE_FRAMES, "ms")
    if engine.size is not Size.SMALL:
        prepare = partial(onnx_file, settings.weights, size=engine.size, trunks=settings.trunks, cache=footage.folder)
        merging_s, _ = timed(lambda: list(map(prepare, NETWORKS[Pass.EXAMINATION])))
        yield Figure(f"CPU to prepare the {engine.size} networks after their download", merging_s, "s")
