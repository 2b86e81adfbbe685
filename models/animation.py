"""A photo with its face's landmarks, and that photo swaying in front of a webcam."""

from dataclasses import dataclass

import cv2
import numpy as np

from models import blending
from models.alignment import align
from models.arrays import Image, Points
from models.blending import Head

_NOISE_PX = 64
_EYE_TO_MOUTH_SHARE = 0.14  # of the picture's height


class Puppet:
    """Its sway is a sum of waves with unrelated periods, so no stretch of it repeats."""

    def __init__(
        self, photo: Image, points: Points, size_px: tuple[int, int], *, scale: float = 1, seed: int = 0
    ) -> None:
        self._photo = cv2.resize(
            photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        )
        self._centre = points.mean(axis=0) * scale
        self._reach_px = float(np.linalg.norm(points[:2].mean(axis=0) - points[3:].mean(axis=0))) * scale
        self._size_px, self._rng = size_px, np.random.default_rng(seed)
        self._speeds, self._phases = self._rng.uniform(0.4, 2.2, (6, 3)), self._rng.uniform(0, 2 * np.pi, (6, 3))
        self._noise = (
            self._rng.normal(0, 1.5, (size_px[1] + _NOISE_PX, size_px[0] + _NOISE_PX, 3)).round().astype(np.int8)
        )

    def frame(self, at_s: float) -> Image:
        roll, zoom, across, down, shear, light = np.sin(self._speeds * at_s + self._phases).mean(axis=1)
        matrix = cv2.getRotationMatrix2D(tuple(self._centre), 6 * roll, 1 + 0.06 * zoom)
        matrix[0] += 0.04 * shear * np.array([0, 1, -self._centre[1]])
        matrix[:, 2] += (
            np.array(self._size_px) / 2 - self._centre + self._reach_px * np.array([0.4 * across, 0.15 * down])
        )
        image = cv2.warpAffine(self._photo, matrix, self._size_px, borderMode=cv2.BORDER_REPLICATE)
        top, left = self._rng.integers(_NOISE_PX, size=2)
        noise = self._noise[top : top + self._size_px[1], left : left + self._size_px[0]]
        return cv2.addWeighted(image, 1 + 0.05 * light, noise, 1, 0, dtype=cv2.CV_8U)


@dataclass(frozen=True, eq=False)
class FacePhoto:
    photo: Image
    points: Points

    @property
    def head(self) -> Head:
        return Head(*align(self.photo, self.points))

    def wearing(self, head: Image) -> "FacePhoto":
        return FacePhoto(blending.put_back(head, self.photo, self.points), self.points)

    def puppet(self, size_px: tuple[int, int], seed: int = 0) -> Puppet:
        scale = _EYE_TO_MOUTH_SHARE * size_px[1] / (self.points[3:, 1].mean() - self.points[:2, 1].mean())
        return Puppet(self.photo, self.points, size_px, scale=float(scale), seed=seed)
