"""Portraits as heads that blink and talk."""

from functools import cache

from models.animation import FacePhoto
from models.rendered_head import RenderedHead
from monitor.inference.face_mesh import FaceMesh

face_mesh = cache(FaceMesh)


def talking_head(face: FacePhoto, size_px: tuple[int, int], seed: int = 0) -> RenderedHead:
    return RenderedHead(face, face_mesh()(face.head.image), size_px, seed=seed)
