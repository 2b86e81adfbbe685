"""The 68 landmarks of the iBUG scheme, taken from MediaPipe's mesh."""

from functools import cache

import numpy as np

from models.alignment import align
from models.arrays import Floats, Image, Points
from monitor.inference.face_mesh import FaceMesh
from training.data.pack import MarkedHead

# The points that lay nearest to dlib's on training photos, made symmetric.
_JAW = (127, 234, 93, 215, 138, 136, 149, 148, 152, 377, 378, 365, 367, 435, 323, 454, 356)
_BROWS = (70, 63, 105, 66, 55, 285, 296, 334, 293, 300)
_NOSE = (168, 197, 5, 4, 75, 97, 2, 326, 305)
_EYES = (33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380)
_LIPS = (61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181, 78, 82, 13, 312, 308, 317, 14, 87)
_face_mesh = cache(FaceMesh)


def find_landmarks(head: Image) -> Floats:
    """(68, 2) in an aligned head."""
    return _face_mesh()(head).points[[*_JAW, *_BROWS, *_NOSE, *_EYES, *_LIPS], :2].astype(np.float32)


def marked_head(image: Image, points: Points) -> MarkedHead:
    head, head_points = align(image, points)
    return MarkedHead(head, head_points, find_landmarks(head))
