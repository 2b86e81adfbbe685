"""The demo's portraits as rendered heads."""

from functools import cache

from models.rendered_head import RenderedHead
from monitor.inference.face_mesh import FaceMesh

face_mesh = cache(FaceMesh)


def rendered(face, size_px=(480, 360), **options):
    return RenderedHead(face, face_mesh()(face.head.image), size_px, **options)
