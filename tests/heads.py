"""The demo's portraits as rendered heads."""

from functools import cache, lru_cache

import cv2
import numpy as np

from models.rendered_head import RenderedHead
from monitor.demo.heads import face_mesh, talking_head

_head = cache(talking_head)


def rendered(face, size_px=(480, 360), **options):
    return RenderedHead(face, face_mesh()(face.head.image), size_px, **options)


@lru_cache(400)
def _frame(face, size_px, tenths):
    return _head(face, size_px).frame(tenths / 10)


def talking(face, size_px=(480, 360)):
    """A live caller's picture at any time. Its ten frames a second are rendered once, and tests share them."""
    return lambda at_s: _frame(face, size_px, round(10 * at_s)).copy()


def masked(face):
    """In a light blue surgical mask."""
    head, corners = face.head.image.copy(), [(62, 126), (112, 120), (162, 126), (156, 172), (112, 194), (68, 172)]
    return face.wearing(cv2.fillPoly(head, [np.array(corners)], (165, 200, 225)))
