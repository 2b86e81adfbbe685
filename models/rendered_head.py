"""A head that turns, nods, blinks and talks, rendered from one photo and the depth of its mesh."""

import math
from dataclasses import astuple, dataclass

import cv2
import numpy as np

from models.alignment import HEAD_POINTS, move, similarity
from models.animation import FacePhoto
from models.arrays import Floats, Image
from models.mesh import CHIN, LOWER_LIDS, LOWER_LIP, OUTLINE, UPPER_LIDS, UPPER_LIP, Mesh

_GRID = 128
_HAIR = 1.55  # how much larger than the face's outline the part is that turns with it
_RINGS = (0.25, 0.5, 0.75, 1, 1.25)
_NARROWEST = 0.35  # of a cell's width
_NOISE_PX = 64
_BLINK_EVERY_S, _BLINK_S = 3.0, 0.35
_THROAT, _TONGUE, _TEETH = np.array([(55, 22, 24), (135, 62, 62), (185, 172, 160)])


@dataclass(frozen=True)
class Pose:
    """A change from the photo. Lengths are shares of the distance between the eyes."""

    yaw_deg: float = 0
    """Towards the picture's right. From about 30 on, a swap network notices the warp."""
    pitch_deg: float = 0
    """Upwards, to about 25."""
    mouth_opening: float = 0
    """0.15 in speech, and 0.55 when wide open."""
    eyes_closed: float = 0
    """From 0 to 1."""
    approach: float = 0
    """0.3 makes the face 30% larger."""
    roll_deg: float = 0
    right: float = 0
    down: float = 0

    def __add__(self, other: "Pose") -> "Pose":
        return Pose(*(own + theirs for own, theirs in zip(astuple(self), astuple(other), strict=True)))

    def __mul__(self, share: float) -> "Pose":
        return Pose(*(share * each for each in astuple(self)))


class RenderedHead:
    """Left alone it sways, blinks and talks by sums of waves with unrelated periods, so no stretch of it repeats."""

    def __init__(
        self,
        face: FacePhoto,
        mesh: Mesh,
        size_px: tuple[int, int],
        *,
        face_share: float = 0.14,
        seed: int = 0,
        talks: bool = True,
    ) -> None:
        """The face should be upright and look at the camera, and `mesh` is that of its head.

        `face_share` is how much of the picture's height lies between the eyes and the mouth.
        """
        photo, points = face.photo, face.points
        scale = float(face_share * size_px[1] / (points[3:, 1].mean() - points[:2, 1].mean()))
        interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        self._photo = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=interpolation)
        to_photo = similarity(HEAD_POINTS, (points + 0.5) * scale - 0.5)
        self._marks = move(mesh.points[:, :2], to_photo)
        self._centre = points.mean(axis=0) * scale
        self._eyes_apart_px = float(np.linalg.norm(points[1] - points[0])) * scale
        self._model_depth((mesh.points[:, 2].max() - mesh.points[:, 2]) * math.hypot(*to_photo[0, :2]))
        self._size_px, self._seed, self._talks = size_px, seed, talks
        self._pixels = np.dstack(np.meshgrid(*map(np.arange, size_px))).astype(np.float32)
        rng = np.random.default_rng(seed)
        self._speeds, self._phases = rng.uniform(0.4, 2.2, (8, 3)), rng.uniform(0, 2 * np.pi, (8, 3))
        self._speeds[-1] *= 7  # syllables
        self._noise = rng.normal(0, 1.5, (size_px[1] + _NOISE_PX, size_px[0] + _NOISE_PX, 3)).round().astype(np.int8)

    def _model_depth(self, heights_px: Floats) -> None:
        """A grid over the head, of its height above the ears' plane. Past the hair nothing moves."""
        middle = self._marks[OUTLINE].mean(axis=0)
        rim = middle + _HAIR * (self._marks[OUTLINE] - middle)
        self._cell_px = 1.2 * np.ptp(rim, axis=0).max() / _GRID
        self._corner = middle - self._cell_px * _GRID / 2
        face = np.column_stack([self._marks, heights_px / self._cell_px, np.ones(len(heights_px))])
        rings = [face[OUTLINE] + share * (np.pad(rim, ((0, 0), (0, 2))) - face[OUTLINE]) for share in _RINGS]
        known = np.vstack([face, *rings])
        known[:, 2:] = known[:, 2:].clip(0)
        places = ((known[:, :2] - self._corner) / self._cell_px).astype(np.float32)
        across, down = (np.arange(_GRID, dtype=np.float32)[:, None] - places.T[:, None]) ** 2
        weights = 1 / (down[:, None] + across + 4) ** 4  # Shepard's interpolation
        relief = weights @ known[:, 2:].astype(np.float32) / weights.sum(axis=-1, keepdims=True)
        self._heights, self._shares = cv2.split(cv2.GaussianBlur(relief, (0, 0), 2))

    def _waves(self, at_s: float) -> list[float]:
        waves: list[float] = np.sin(self._speeds * at_s + self._phases).mean(axis=1).tolist()
        return waves

    def idle_pose(self, at_s: float) -> Pose:
        yaw, pitch, approach, roll, right, down, _, speech = self._waves(at_s)
        slot, within_s = divmod(at_s, _BLINK_EVERY_S)
        blinks_at_s = np.random.default_rng([self._seed, abs(int(slot))]).uniform(_BLINK_S, _BLINK_EVERY_S - _BLINK_S)
        closed = min(max(1.5 - 3 * abs(within_s - blinks_at_s) / _BLINK_S, 0), 1)
        mouth = max(0.07 + 0.2 * speech, 0) if self._talks else 0
        return Pose(5 * yaw, 3 * pitch, mouth, closed, 0.03 * approach, 4 * roll, 0.3 * right, 0.1 * down)

    def frame(self, at_s: float, pose: Pose | None = None) -> Image:
        """`pose` is added to what the head does by itself."""
        image = self.render(self.idle_pose(at_s) + (pose or Pose()))
        top, left = np.random.default_rng([self._seed, abs(round(1000 * at_s))]).integers(_NOISE_PX, size=2)
        noise = self._noise[top : top + self._size_px[1], left : left + self._size_px[0]]
        return cv2.addWeighted(image, 1 + 0.04 * self._waves(at_s)[6], noise, 1, 0, dtype=cv2.CV_8U)

    def render(self, pose: Pose) -> Image:
        """Exactly this pose, without noise."""
        texture = self._photo.copy()
        if pose.eyes_closed > 0:
            for upper, lower in zip(UPPER_LIDS, LOWER_LIDS, strict=True):
                self._close_eye(texture, self._marks[upper], self._marks[lower], min(pose.eyes_closed, 1))
        if pose.mouth_opening > 0:
            self._open_mouth(texture, pose.mouth_opening * self._eyes_apart_px)
        to_picture = cv2.getRotationMatrix2D(tuple(self._centre), pose.roll_deg, 1 + pose.approach)
        shift = self._eyes_apart_px * np.array([pose.right, pose.down])
        to_picture[:, 2] += np.array(self._size_px) / 2 - self._centre + shift
        from_grid = to_picture @ np.vstack([np.column_stack([self._cell_px * np.eye(2), self._corner]), (0, 0, 1)])
        sources = cv2.transform(self._pixels, cv2.invertAffineTransform(to_picture))
        x, y = cv2.split(cv2.add(sources, cv2.warpAffine(self._turning_flow(pose), from_grid, self._size_px)))
        return cv2.remap(texture, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)

    def _turning_flow(self, pose: Pose) -> Floats:
        """For each cell of the turned head, how many pixels away it lay in the photo."""
        rows, columns = np.indices((_GRID, _GRID), np.float32)
        across = _turn_rows(self._heights, self._shares, pose.yaw_deg)
        heights, shares = (cv2.remap(each, across, rows, cv2.INTER_LINEAR) for each in (self._heights, self._shares))
        down = np.ascontiguousarray(_turn_rows(heights.T, shares.T, -pose.pitch_deg).T)
        across = cv2.remap(across, columns, down, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        flow: Floats = np.dstack([across - columns, down - rows]) * np.float32(self._cell_px)
        return flow

    def _region(self, marks: Floats, margin_px: float) -> tuple[tuple[slice, slice], Floats, Floats]:
        """The part of the photo around `marks`, with its columns as a row and its rows as a column."""
        corners = np.array([marks.min(axis=0) - margin_px, marks.max(axis=0) + margin_px])
        (left, top), (right, bottom) = corners.clip(0, self._photo.shape[1::-1]).astype(int).tolist()
        return np.s_[top:bottom, left:right], np.arange(left, right), np.arange(top, bottom)[:, None]

    def _close_eye(self, texture: Image, upper: Floats, lower: Floats, share: float) -> None:
        """Stretches the upper lid down over the eye, with its lashes ahead of it."""
        lid_px, lashes_px = 0.14 * self._eyes_apart_px, 0.035 * self._eyes_apart_px
        region, x, y = self._region(np.vstack([upper, lower]), lid_px + lashes_px)
        edge = np.interp(x, *upper.T)
        drop = share * np.maximum(np.interp(x, *lower.T) - edge, 0)
        stretch = ((y - edge + lashes_px + lid_px) / (lid_px + drop)).clip(0, 1)
        covered = (edge + drop + 1 - y).clip(0, 1)[..., None]
        lid = _sample(self._photo, x, y - drop * stretch)
        texture[region] = covered * lid + (1 - covered) * texture[region]

    def _open_mouth(self, texture: Image, gap_px: float) -> None:
        """Drops the jaw from the lower lip's inner edge on, so that a smile keeps its upper teeth."""
        lip, unit_px = self._marks[LOWER_LIP], self._eyes_apart_px
        region, x, y = self._region(np.vstack([lip, self._marks[CHIN]]), unit_px)
        edge, aside = np.interp(x, *lip.T), (x - lip[[0, -1], 0].mean()) / (np.ptp(lip[:, 0]) / 2)
        gap = gap_px * np.maximum(1 - aside**2, 0) ** 0.5
        jaw = gap_px * np.cos(np.pi / 2 * (x - x.mean()) / (len(x) / 2)) ** 1.5
        below = y - edge - gap
        drop = gap + (jaw - gap) * (below / (0.5 * unit_px)).clip(0, 1)
        drop *= ((y[-1] - y) / (0.6 * unit_px)).clip(0, 1) * (y > edge)
        face = _sample(self._photo, x, y - np.minimum(drop, np.maximum(y - edge, 0)))
        inside = ((y - edge + 0.5).clip(0, 1) * (0.5 - below).clip(0, 1) * gap.clip(0, 1))[..., None]
        shown_px = edge - np.interp(x, *self._marks[UPPER_LIP].T)
        upper_teeth, lower_teeth = 0.07 * unit_px - shown_px - (y - edge), 0.13 * gap + below
        teeth = (np.maximum(upper_teeth, lower_teeth).clip(0, 1) * (1 - 1.6 * aside**2).clip(0, 1))[..., None]
        cavity = _THROAT + (_TONGUE - _THROAT) * ((y - edge) / (0.4 * unit_px)).clip(0, 1)[..., None] ** 2
        texture[region] = inside * (teeth * _TEETH + (1 - teeth) * cavity) + (1 - inside) * face
        # The corners come in and down, which takes the smile out of a wide-open mouth.
        near = np.exp(-(((y - lip[[0, -1], 1].mean()) / (0.4 * unit_px)) ** 2) - (aside / 1.5) ** 4)
        pull = near * gap_px**2 / unit_px * min(max(4 * (np.ptp(lip[:, 0]) / unit_px - 0.55), 0), 1.2)
        texture[region] = _sample(texture, x + 0.7 * pull * aside, y - 0.9 * pull * aside**2)


def _sample(image: Image, x: Floats, y: Floats) -> Image:
    columns, rows = (np.ascontiguousarray(each, np.float32) for each in np.broadcast_arrays(x, y))
    return cv2.remap(image, columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def _turn_rows(heights: Floats, shares: Floats, angle_deg: float) -> Floats:
    """Turns each row about the grid's middle, and gives the column that each cell then shows."""
    if angle_deg < 0:
        return _GRID - 1 - _turn_rows(heights[:, ::-1], shares[:, ::-1], -angle_deg)[:, ::-1]
    angle, columns, starts = math.radians(angle_deg), np.arange(_GRID), 2 * _GRID * np.arange(_GRID)[:, None]
    turned = columns + math.sin(angle) * heights + (math.cos(angle) - 1) * shares * (columns - (_GRID - 1) / 2)
    # What would fall behind a nearer cell is squeezed in beside it, since hiding it leaves a seam as a swap does.
    visible = np.maximum.accumulate(turned - _NARROWEST * columns, axis=1) + _NARROWEST * columns
    visible += starts  # with the rows set far apart, one interpolation serves all
    sources: Floats = np.interp(columns + starts, visible.ravel(), (columns + starts).ravel()) - starts
    return sources.astype(np.float32)
