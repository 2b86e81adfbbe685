"""Photos set in motion in the ways that must not pass for a live face, and the codecs that carry them."""

import io
from collections.abc import Iterable
from enum import Flag, auto
from typing import Literal

import av
import cv2
import numpy as np
from numpy.random import Generator

from models.animation import FacePhoto
from models.arrays import Floats, Image
from models.video import write_video
from monitor.core.frames import Frame

_GRID = 24


class Trick(Flag):
    """What is done to a photo besides holding it in an unsteady hand."""

    NONE = 0
    TILT = auto()
    BEND = auto()
    NOISE = auto()
    FLICKER = auto()
    BLUR = auto()
    GLARE = auto()
    HAND = auto()


class MovingPhoto:
    """A square picture, twice as wide as the face. Lengths inside are in faces, from the face's middle."""

    def __init__(self, face: FacePhoto, face_px: int, tricks: Trick, rng: Generator) -> None:
        photo, points = face.photo, face.points
        # A detector's box is about 2.6 times as large as the distance from the eyes to the mouth.
        scale = face_px / (2.6 * float(np.linalg.norm(points[:2].mean(axis=0) - points[3:].mean(axis=0))))
        self._photo = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        self._centre, self._face_px, self._tricks, self._rng = points.mean(axis=0) * scale, face_px, tricks, rng
        self._speeds, self._phases = rng.uniform(0.5, 4, (16, 3)), rng.uniform(0, 2 * np.pi, (16, 3))
        self._ripples = rng.uniform(2, 5, (2, 1)) * np.column_stack(
            [np.cos(turn := rng.uniform(0, 7, 2)), np.sin(turn)]
        )
        self._glare_size, self._finger_width = rng.uniform(0.08, 0.5, 2), rng.uniform(0.1, 0.25)
        self._fingers, self._hand_angle = int(rng.choice([1, 2, 4])), rng.uniform(-0.5, np.pi + 0.5)
        self._skin = self._photo[int(self._centre[1]), int(self._centre[0])] * rng.uniform(0.6, 1.2)
        self._noise = rng.uniform(4, 10) if Trick.NOISE in tricks else 1.5
        self._places = np.dstack(np.meshgrid(*[(np.arange(_GRID) + 0.5) * 2 / _GRID - 1] * 2))

    def _enlarged(self, grid: Floats) -> Floats:
        return cv2.resize(grid.astype(np.float32), (2 * self._face_px,) * 2)

    def _sources(self, at_s: float, waves: Floats) -> Floats:
        """Where in the photo each pixel comes from."""
        places = self._places
        if Trick.TILT in self._tricks:
            places = places / (1 + places @ (0.35 * waves[:2]))[..., None] * (1 + 0.5 * waves[:2] ** 2)
        if Trick.BEND in self._tricks:
            ripples = np.sin(places @ self._ripples.T + self._speeds[2:4, 0] * at_s)
            places = places + 0.035 * ripples + 0.15 * waves[2:4] * places[..., ::-1] ** 2
        turned = (places @ (1, 1j)) * (1 + 0.1 * waves[4] + 0.15j * waves[5]) + 0.15 * (waves[6] + 1j * waves[7])
        return self._enlarged(np.dstack([turned.real, turned.imag]) * self._face_px + self._centre)

    def _draw_hand(self, image: Image, tip: Floats) -> None:
        along = np.array([np.cos(self._hand_angle), np.sin(self._hand_angle)])
        for finger in range(self._fingers):
            start = tip + finger * self._finger_width * along[::-1] * (1, -1)
            ends = [tuple(((each + 1) * self._face_px).astype(int).tolist()) for each in (start, start + 3 * along)]
            for width, shade in ((1, 0.8), (0.7, 1)):
                thickness = round(width * self._finger_width * self._face_px)
                cv2.line(image, ends[0], ends[1], (shade * self._skin).tolist(), thickness, cv2.LINE_AA)

    def frame(self, at_s: float) -> Image:
        waves, rng = np.sin(self._speeds * at_s + self._phases).mean(axis=1), self._rng
        sources = self._sources(at_s, waves)
        image = cv2.remap(self._photo, sources[..., 0], sources[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        if Trick.HAND in self._tricks:
            self._draw_hand(image, 0.9 * waves[8:10])
        if Trick.BLUR in self._tricks:
            across, down = (0.3 + 0.03 * self._face_px * waves[10:12] ** 2).tolist()
            image = cv2.GaussianBlur(image, (0, 0), across, sigmaY=down)
        light = image.astype(np.float32)
        if Trick.GLARE in self._tricks:
            distances = (((self._places - 0.7 * waves[12:14]) / self._glare_size) ** 2).sum(axis=-1)
            light += (255 - light) * self._enlarged(0.9 * np.exp(-distances))[..., None]
        if Trick.FLICKER in self._tricks:
            bands = 1 + 0.1 * np.sin(8 * self._places[..., 1] + rng.uniform(0, 7))
            light *= self._enlarged(rng.uniform(0.7, 1.2) * bands)[..., None]
        light += self._noise * rng.standard_normal((*light.shape[:2], 1), np.float32)
        return light.clip(0, 255).astype(np.uint8)


def through_a_codec(images: Iterable[Image], per_second: int, bits_per_px_s: float, rng: Generator) -> list[Frame]:
    """VP8 or H.264. A 360p call at 250 kbit/s has about one bit a pixel a second."""
    clip, file = list(images), io.BytesIO()
    bit_rate = round(bits_per_px_s * clip[0][..., 0].size)
    codec: Literal["vp8", "h264"] = "vp8" if rng.random() < 0.5 else "h264"
    write_video(file, clip, per_second=per_second, bit_rate=bit_rate, codec=codec, key_every_s=3)
    file.seek(0)
    with av.open(file, "r") as container:
        frames = container.decode(video=0)
        return [Frame(each.to_ndarray(format="rgb24"), count / per_second) for count, each in enumerate(frames)]
