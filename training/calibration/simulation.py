"""Turns a photo or a recording into what the product would see of it: a short call, or a reference."""

import io
import itertools
from collections.abc import Iterable
from typing import NamedTuple

import av
import cv2
import numpy as np
from numpy.random import Generator

from models.animation import FacePhoto, Puppet
from models.arrays import Image
from models.video import write_video
from monitor.core.errors import InputError
from monitor.core.frames import Frame
from monitor.pipeline.references import portrait_at
from monitor.sources.recordings import Recording
from monitor.vision.quality import cut_head
from training.data.datasets import Photo
from training.data.packing import central_face
from training.synthesis import augment

_SECONDS_A_RECORDING = 5
_STILL_SHARE, _POOR_SHARE, _PRINTED_SHARE = 0.5, 0.25, 0.1


class Shot(NamedTuple):
    """A usable face in one frame."""

    head: Image
    at_s: float
    quality: float
    cropped: float = 0


def opening(photo: Photo) -> list[Frame]:
    """A still, or a frame of each of a recording's first seconds."""
    return list(itertools.islice(Recording(photo.path).frames(per_second=1), _SECONDS_A_RECORDING))


def face_photo(image: Image) -> FacePhoto | None:
    face = central_face(image)
    return FacePhoto(image, face.points) if face else None


def _eye_to_mouth_px(face: FacePhoto) -> float:
    return float(np.linalg.norm(face.points[:2].mean(axis=0) - face.points[3:].mean(axis=0)))


def _filmed(face: FacePhoto, rng: Generator) -> list[Frame]:
    """Three frames from the first two seconds of a call. A poor one is small, dim, noisy and starved of bits."""
    poor = rng.random() < _POOR_SHARE
    reach_px = rng.uniform(18, 32) if poor else rng.uniform(32, 75)
    side = 16 * int(reach_px * 4.5 / 16 + 1)
    # With a black margin, the puppet cannot smear a tight photo's edge across the frame.
    padded, scale = np.pad(face.photo, ((2, 2), (2, 2), (0, 0))), reach_px / _eye_to_mouth_px(face)
    puppet = Puppet(padded, face.points + 2, (side, side), scale=scale, seed=int(rng.integers(2**31)))
    gain, times_s = rng.uniform(0.4, 0.8) if poor else 1, np.arange(8) / 5
    frames = (cv2.addWeighted(frame, gain, frame, 0, 0) for frame in map(puppet.frame, times_s))
    buffer, bits_a_pixel = io.BytesIO(), rng.uniform(0.15, 0.4) if poor else rng.uniform(0.3, 1.2)
    bit_rate = int(bits_a_pixel * side**2 * 5)
    write_video(buffer, frames, per_second=5, bit_rate=bit_rate, codec="vp8" if rng.random() < 0.5 else "h264")
    with av.open(io.BytesIO(buffer.getvalue()), "r") as container:
        decoded = zip(container.decode(video=0), times_s.tolist(), strict=False)
        return [Frame(frame.to_ndarray(format="rgb24"), at_s) for frame, at_s in decoded][1::3]


def shots_of(frames: Iterable[Frame]) -> list[Shot]:
    cuts = ((*cut_head(each.image, face), each.at_s) for each in frames if (face := central_face(each.image)))
    return [Shot(head, at_s, quality.score, quality.cropped) for head, quality, at_s in cuts if not quality.flaw]


def simulate_call(face: FacePhoto, rng: Generator) -> list[Shot]:
    return shots_of([Frame(face.photo, 0)] if rng.random() < _STILL_SHARE else _filmed(face, rng))


def simulate_reference(face: FacePhoto, rng: Generator) -> list[Shot]:
    """The photo as it is, saved again, printed and scanned, or as a small grey scan. Empty if enrolment refuses it."""
    image, treatment = face.photo, rng.random()
    if treatment < _POOR_SHARE:
        scale = rng.uniform(32, 48) / _eye_to_mouth_px(face)
        small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        image = augment.soften(small, rng, rng.uniform(0.6, 1))
        image = augment.recompress(augment.grey(image) if rng.random() < 0.7 else image, rng, int(rng.integers(40, 85)))
    elif treatment < _POOR_SHARE + _PRINTED_SHARE:
        image = face.wearing(augment.print_and_scan(face.head.image, rng)).photo
    elif treatment < 0.7:
        image = augment.recompress(image, rng, int(rng.integers(70, 96)))
    try:
        portrait = portrait_at(image, central, "") if (central := central_face(image)) else None
    except InputError:
        return []
    return [Shot(portrait.head, 0, portrait.quality)] if portrait else []
