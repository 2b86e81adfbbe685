"""Turns a photo or a recording into what the product would see of it: a short call, or a reference."""

import io
import itertools
from collections.abc import Sequence

import av
import cv2
import numpy as np
from numpy.random import Generator

from models.alignment import align
from models.animation import FacePhoto, Puppet
from models.arrays import Image
from models.video import write_video
from monitor.core.errors import InputError
from monitor.core.frames import Frame
from monitor.decision.features import Reference, TrackFeatures
from monitor.inference.engine import Engine
from monitor.pipeline.references import find_portrait
from monitor.sources.recordings import Recording
from monitor.vision.quality import cut_head
from training.data.datasets import Photo
from training.data.packing import central_face
from training.synthesis import augment

_SECONDS_A_RECORDING = 6
_STILL_SHARE, _POOR_SHARE, _PRINTED_SHARE = 0.35, 0.25, 0.1


def opening(photo: Photo) -> list[Frame]:
    """A still, or a frame of each of a recording's first seconds."""
    return list(itertools.islice(Recording(photo.path).frames(per_second=1), _SECONDS_A_RECORDING))


def face_photo(image: Image) -> FacePhoto | None:
    face = central_face(image)
    return FacePhoto(image, face.points) if face else None


def _filmed(actor: FacePhoto, rng: Generator) -> list[Image]:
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


def watch(frames: Sequence[Frame], engine: Engine) -> TrackFeatures | None:
    """Each second gets one full pass, as in a call."""
    cuts = [(*cut_head(each.image, face), each.at_s) for each in frames if (face := central_face(each.image))]
    features, full_pass_at_s = TrackFeatures(), -1.0
    for head, quality, at_s in (cut for cut in cuts if not cut[1].flaw):
        if full := at_s - full_pass_at_s > 0.5:
            full_pass_at_s = at_s
        features.add(engine.read([head], [full])[0], quality=quality.score, at_s=at_s)
    return features if features.quality else None


def call(actor: FacePhoto, engine: Engine, rng: Generator) -> TrackFeatures | None:
    images = [actor.photo] if rng.random() < _STILL_SHARE else _filmed(actor, rng)[::-1]
    return watch([Frame(image, 0) for image in images], engine)


def reference(actor: FacePhoto, engine: Engine, rng: Generator) -> Reference | None:
    """The photo as it is, saved again, printed and scanned, or as a small grey scan."""
    image, treatment = actor.photo, rng.random()
    if treatment < _POOR_SHARE:
        scale = rng.uniform(32, 48) / np.linalg.norm(actor.points[:2].mean(axis=0) - actor.points[3:].mean(axis=0))
        image = augment.soften(
            cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), rng, rng.uniform(0.6, 1)
        )
        image = augment.recompress(augment.grey(image) if rng.random() < 0.7 else image, rng, int(rng.integers(40, 85)))
    elif treatment < _POOR_SHARE + _PRINTED_SHARE:
        image = actor.wearing(augment.print_and_scan(actor.head.image, rng)).photo
    elif treatment < 0.7:
        image = augment.recompress(image, rng, int(rng.integers(70, 96)))
    try:
        portrait = find_portrait(image, "", engine.detector)
    except InputError:
        return None
    face = central_face(image)
    if face is None or np.abs(align(image, face.points)[0].astype(int) - portrait.head).mean() > 25:
        return None  # the largest face is not the one that the label names
    return engine.reference(portrait.head, portrait.quality)
