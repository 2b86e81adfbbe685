"""Recognises what meeting programs show when a camera is off: a profile picture on a flat tile."""

import cv2
import numpy as np

from models.alignment import warp
from models.arrays import Floats, Image
from monitor.vision.detection import Detection

_SIDE_PX, _FACE_PX = 144, 20  # so a profile picture may be about six times as wide as its face
_EDGE, _FLAT = 8, 6  # grey levels
_MOST_ASPECT, _MARGIN = 1.15, 0.15
_LEAST_FLAT_SHARE = 0.9  # a name or a speaking indicator may lie in the margin


def is_profile_picture(image: Image, detection: Detection) -> bool:
    """Whether the face lies in a circle or a square that has one flat colour all around it, inside the picture.

    A person in front of a plain wall does not, since their body reaches the picture's edge.
    """
    scale = _FACE_PX / detection.size_px
    corner = _SIDE_PX / 2 - scale * (detection.box[:2] + detection.box[2:]) / 2
    small = warp(image, np.column_stack([scale * np.eye(2), corner]), _SIDE_PX)
    first = np.maximum(np.ceil(corner) + 1, 0).astype(int)
    last = np.maximum(corner + scale * np.array(image.shape[1::-1]) - 1, 0).astype(int)
    small = small[first[1] : last[1], first[0] : last[0]]
    if not small.size:
        return False
    edges = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).max(axis=-1) > _EDGE
    outlines, _ = cv2.findContours(edges.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return any(_is_island(small, cv2.boundingRect(each), _SIDE_PX / 2 - first) for each in outlines)


def _is_island(image: Image, box: cv2.typing.Rect, face: Floats) -> bool:
    left, top, width, height = box
    margin = round(_MARGIN * width)
    holds_face = left < face[0] < left + width and top < face[1] < top + height and width > _FACE_PX
    has_room = min(left, top, image.shape[1] - left - width, image.shape[0] - top - height) >= margin
    if not holds_face or not has_room or max(width / height, height / width) > _MOST_ASPECT:
        return False
    is_margin = np.pad(np.zeros((height, width), bool), margin, constant_values=True)
    colours = image[top - margin : top + height + margin, left - margin : left + width + margin][is_margin]
    return bool((np.abs(colours - np.median(colours, axis=0)).max(axis=-1) <= _FLAT).mean() >= _LEAST_FLAT_SHARE)
