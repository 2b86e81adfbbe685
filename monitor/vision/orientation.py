"""Finds faces that lie sideways or upside down.

Their landmarks are given in the picture as it is, so alignment turns them upright and no later step needs to know.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from models.arrays import Floats, Image
from monitor.vision.detection import Detection, Detector, overlap

ALL_TURNS = (0, 1, 2, 3)
SURE = 0.998
"""The detector often takes a mouth and a chin for eyes, but on validation faces never with this confidence."""
_LEAST_TURNED, _LEAD = 0.97, 3  # most pictures are upright, so a turned reading must be clearly the better one
_ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


def _turn_points(points: Floats, shape: Sequence[int], turns: int, edge: int) -> Floats:
    """As `np.rot90` moves them. `edge` is 1 for points that count from a pixel's middle, and 0 from its corner."""
    height, width = shape[:2]
    for _ in range(turns % 4):
        points, height, width = np.stack([points[..., 1], width - edge - points[..., 0]], axis=-1), width, height
    return points


def _turn_boxes(boxes: Floats, shape: Sequence[int], turns: int) -> Floats:
    corners = _turn_points(boxes.reshape(-1, 2, 2), shape, turns, 0)
    return np.hstack([corners.min(axis=1), corners.max(axis=1)])


def _turned_back(face: Detection, turned: Image, turns: int) -> Detection:
    box, points = _turn_boxes(face.box, turned.shape, -turns)[0], _turn_points(face.points, turned.shape, -turns, 1)
    return Detection(box, points, face.confidence, turns)


def _detect(detector: Detector, image: Image, turns: int, min_face_px: float, known: Floats | None) -> list[Detection]:
    if not turns:
        return detector.detect(image, min_face_px=min_face_px, known=known)
    turned = cv2.rotate(image, _ROTATIONS[turns])
    known = None if known is None else _turn_boxes(known, image.shape, turns)
    found = detector.detect(turned, min_face_px=min_face_px, known=known)
    return [_turned_back(each, turned, turns) for each in found if each.confidence >= _LEAST_TURNED]


def follow(detector: Detector, image: Image, faces: Sequence[Detection]) -> list[Detection | None]:
    """Finds each of `faces` again, near where it was and the same way up."""
    found: dict[int, Detection | None] = {}
    for turns in {each.turns for each in faces}:
        own = [at for at, each in enumerate(faces) if each.turns == turns]
        turned, boxes = np.rot90(image, turns), np.array([faces[at].box for at in own])
        followed = detector.follow(turned, _turn_boxes(boxes, image.shape, turns) if turns else boxes)
        for at, each in zip(own, followed, strict=True):
            found[at] = _turned_back(each, turned, turns) if each and turns else each
    return [found[at] for at in range(len(faces))]


def upright(detector: Detector, image: Image, face: Detection) -> Detection:
    """The same face, read whichever way up the detector is surest of it."""
    if face.confidence >= SURE:
        return face
    left, top, right, bottom = (face.box + np.array([-1, -1, 1, 1]) * face.size_px / 2).clip(0).astype(int).tolist()
    window, corner, readings = image[top:bottom, left:right], np.array([left, top]), [face]
    for turns in (each for each in ALL_TURNS if each != face.turns and window.size):
        for each in _detect(detector, window, turns, max(0.6 * face.size_px, 16), None)[:1]:
            readings.append(replace(each, box=each.box + np.tile(corner, 2), points=each.points + corner))
    same = (each for each in readings if overlap(each.box[None], face.box[None]).item() > 0.5)
    return min(same, key=lambda each: (1 - each.confidence) * (_LEAD if each.turns else 1), default=face)


def search(
    detector: Detector, image: Image, turns: Iterable[int], *, min_face_px: float, known: Floats | None = None
) -> list[Detection]:
    """Tries each of `turns`, until one shows a face that the detector is sure of. The largest face comes first."""
    faces: list[Detection] = []
    for each in turns:
        for face in _detect(detector, image, each, min_face_px, known):
            if not faces or overlap(face.box[None], np.array([kept.box for kept in faces])).max() < 0.5:
                faces.append(upright(detector, image, face))
        if any(face.confidence >= SURE for face in faces):
            break
    return sorted(faces, key=lambda face: -face.size_px)
