"""The demo's portraits as rendered heads."""

from functools import cache, lru_cache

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
