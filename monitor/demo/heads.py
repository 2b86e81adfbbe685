"""Portraits as heads that blink and talk."""

from models.animation import FacePhoto
from models.rendered_head import RenderedHead
from monitor.inference.face_mesh import face_mesh
from monitor.vision.measures import measure_face

_FACE_SHARE = 0.19  # the swap network's score of a smaller rendered face jumps from frame to frame
_PARTED_LIPS = 0.07


def talking_head(face: FacePhoto, size_px: tuple[int, int], seed: int = 0) -> RenderedHead:
    """One with closed lips only blinks, since a mouth that is painted between them looks like a swap."""
    mesh = face_mesh()(face.head.image)
    measures = measure_face(mesh, face.points, len(face.photo))
    talks = measures is not None and measures.mouth_opening >= _PARTED_LIPS
    return RenderedHead(face, mesh, size_px, face_share=_FACE_SHARE, seed=seed, talks=talks)
