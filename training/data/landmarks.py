"""dlib's 68 landmarks (Kazemi and Sullivan, 2014). Their model is non-commercial, so the service never uses it."""

from functools import cache

import dlib
import numpy as np

from models.alignment import align
from models.arrays import Floats, Image, Points
from training.data.pack import MarkedHead
from training.data.pretrained import dlib_file

_FACE_BOX = (48, 62, 176, 190)  # where dlib's own detector puts the face of an aligned head


@cache
def _predictor() -> dlib.shape_predictor:
    return dlib.shape_predictor(str(dlib_file("shape_predictor_68_face_landmarks.dat")))


def find_landmarks(head: Image) -> Floats:
    """(68, 2) in an aligned head."""
    shape = _predictor()(np.ascontiguousarray(head), dlib.rectangle(*_FACE_BOX))
    return np.array([(point.x, point.y) for point in shape.parts()], np.float32)


def marked_head(image: Image, points: Points) -> MarkedHead:
    head, head_points = align(image, points)
    return MarkedHead(head, head_points, find_landmarks(head))
