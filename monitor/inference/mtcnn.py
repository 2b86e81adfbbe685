"""The MTCNN cascade (Zhang et al., 2016) over facenet-pytorch's three networks, exported to ONNX."""

from pathlib import Path

import cv2
import numpy as np

from models.alignment import warp
from models.arrays import Floats, Image, Integers
from models.catalogue import DETECTOR_STAGES, weights_file
from monitor.inference.onnx_runtime import Session
from monitor.vision.detection import Detection, overlap

_CELL_PX, _STRIDE_PX = 12, 2
_MARGIN_PX = 4  # around each level of the pyramid, so that a face which fills the picture still fits a cell
_LEVEL_RATIO = 0.709
_PROPOSE_ABOVE, _REFINE_ABOVE, _ACCEPT_ABOVE, _FOLLOW_ABOVE = 0.6, 0.6, 0.85, 0.7
_MOST_PROPOSALS = 400  # bounds the cost of a frame full of face-like texture


class Mtcnn:
    def __init__(self, weights: Path) -> None:
        self._pnet, self._rnet, self._onet = (Session(weights_file(weights, stage)) for stage in DETECTOR_STAGES)

    def detect(self, image: Image, *, min_face_px: float, known: Floats | None = None) -> list[Detection]:
        small = _halve_towards(image, 24 / min_face_px)  # enough for the second stage, whose patches have 24 px
        shrink = np.tile(np.divide(small.shape[1::-1], image.shape[1::-1]), 2)
        boxes = self._propose(small, np.array(image.shape[1::-1]), min_face_px)
        if known is not None and len(known) and len(boxes):
            # A much larger box that holds a known face may be a second, nearer one.
            widths = boxes[:, 2:3] - boxes[:, :1]
            boxes = boxes[~((overlap(boxes, known) > 0.6) & (widths < 2.5 * (known[:, 2] - known[:, 0]))).any(axis=1)]
        if len(boxes):
            boxes = self._refine(small, boxes[:_MOST_PROPOSALS] * shrink) / shrink
        rough = [face.box for face in self._mark(image, boxes, _FOLLOW_ABOVE) if face]
        # A second look, from a box that fits, gives the same landmarks as tracking does.
        found = [face for face in self._mark(image, np.array(rough), _ACCEPT_ABOVE) if face]
        faces: list[Detection] = []
        for face in sorted(found, key=lambda face: -face.confidence):
            if not faces or overlap(face.box[None], np.array([kept.box for kept in faces])).max() < 0.6:
                faces.append(face)
        return sorted(faces, key=lambda face: -face.size_px)

    def follow(self, image: Image, boxes: Floats) -> list[Detection | None]:
        faces = self._mark(image, boxes, _FOLLOW_ABOVE)
        for index, (box, face) in enumerate(zip(boxes, faces, strict=True)):
            if face and np.abs(face.box - box).max() > 0.08 * face.size_px:
                faces[index] = self._mark(image, face.box[None], _FOLLOW_ABOVE)[0]
        return faces

    def _propose(self, image: Image, extent: Integers, min_face_px: float) -> Floats:
        """In the pixels of the whole picture, of which `image` is a smaller copy. The likeliest come first."""
        scale = _CELL_PX / min_face_px
        boxes, scores = [np.empty((0, 4))], [np.empty(0)]
        level = _halve_towards(image, scale * extent[0] / image.shape[1])
        while (size := np.round(extent * scale).astype(int)).min() >= _CELL_PX - _MARGIN_PX:
            level = cv2.resize(level, tuple(size.tolist()), interpolation=cv2.INTER_AREA)
            padded = cv2.copyMakeBorder(level, *[_MARGIN_PX] * 4, cv2.BORDER_CONSTANT)  # type: ignore[call-overload]
            offsets, chances = self._pnet(_normalise([padded]))
            rows, columns = np.nonzero(chances[0, 1] > _PROPOSE_ABOVE)
            scale *= _LEVEL_RATIO
            if not len(rows):
                continue
            corners = np.column_stack([columns, rows]) * _STRIDE_PX - _MARGIN_PX
            cells = np.hstack([corners, corners + _CELL_PX]) * np.tile(extent / size, 2)
            kept = _suppress(cells, chances[0, 1, rows, columns], 0.5)
            boxes.append(_adjust(cells, offsets[0, :, rows, columns])[kept])
            scores.append(chances[0, 1, rows, columns][kept])
        proposals = np.concatenate(boxes)
        return proposals[_suppress(proposals, np.concatenate(scores), 0.7)]

    def _refine(self, image: Image, boxes: Floats) -> Floats:
        squares = _square(boxes)
        offsets, chances = self._rnet(_patches(image, squares, 24))
        likely = chances[:, 1] > _REFINE_ABOVE
        refined = _adjust(squares, offsets)[likely]
        return refined[_suppress(refined, chances[likely, 1], 0.5)]

    def _mark(self, image: Image, boxes: Floats, above: float) -> list[Detection | None]:
        if not len(boxes):
            return []
        squares = _square(boxes)
        offsets, marks, chances = self._onet(_patches(image, squares, 48))
        sides = squares[:, None, 2:] - squares[:, None, :2]
        points = marks.reshape(-1, 2, 5).transpose(0, 2, 1) * sides + squares[:, None, :2] - 0.5
        return [
            Detection(box, landmarks, float(chance)) if chance > above else None
            for box, landmarks, chance in zip(_adjust(squares, offsets), points, chances[:, 1], strict=True)
        ]


def _halve_towards(image: Image, scale: float) -> Image:
    # OpenCV averages 2×2 blocks several times faster than it averages at any other ratio.
    while scale < 0.5 and min(image.shape[:2]) > 1:
        image, scale = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_LINEAR), scale * 2
    return image


def _normalise(images: list[Image]) -> Floats:
    return cv2.dnn.blobFromImages(images, 1 / 128, mean=(127.5,) * 3)


def _patches(image: Image, squares: Floats, size_px: int) -> Floats:
    patches = []
    for left, top, right, _ in squares.tolist():
        scale = 2 * size_px / (right - left)
        matrix = np.array([[scale, 0, (0.5 - left) * scale - 0.5], [0, scale, (0.5 - top) * scale - 0.5]])
        patches.append(cv2.resize(warp(image, matrix, 2 * size_px), (size_px, size_px), interpolation=cv2.INTER_AREA))
    return _normalise(patches)


def _square(boxes: Floats) -> Floats:
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    halves = (boxes[:, 2:] - boxes[:, :2]).max(axis=1, keepdims=True, initial=2) / 2
    return np.concatenate([centres - halves, centres + halves], axis=1)


def _adjust(boxes: Floats, offsets: Floats) -> Floats:
    adjusted: Floats = boxes + offsets * (boxes[:, (2, 3, 2, 3)] - boxes[:, (0, 1, 0, 1)])
    return adjusted


def _suppress(boxes: Floats, scores: Floats, most_overlap: float) -> list[int]:
    """Indices of the boxes that no better one overlaps, best first."""
    rectangles = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    return list(cv2.dnn.NMSBoxes(rectangles.tolist(), scores.tolist(), 0, most_overlap))
