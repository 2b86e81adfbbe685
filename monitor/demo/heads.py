"""Portraits as heads that blink and talk."""

from models.animation import FacePhoto
from models.rendered_head import RenderedHead
from monitor.inference.face_mesh import face_mesh


def talking_head(face: FacePhoto, size_px: tuple[int, int], seed: int = 0) -> RenderedHead:
    return RenderedHead(face, face_mesh()(face.head.image), size_px, seed=seed)
