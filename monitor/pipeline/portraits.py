"""Finds the one face that a photo or a page shows, and cuts it out without the page."""

from collections.abc import Sequence

import cv2
import numpy as np

from models.alignment import HEAD_POINTS, HEAD_PX, INNER_FACE, similarity
from models.arrays import Image
from models.blending import blend
from monitor.core.errors import InputError
from monitor.inference.engine import Engine
from monitor.vision import orientation
from monitor.vision.detection import Detection, Detector
from monitor.vision.quality import cut_head

NO_FACE_FOUND = "no face was found"
IN_A_PHOTO, ON_A_PAGE = (8, 24, 50), (24,)
"""How many times the smallest face that is looked for fits into the picture's shorter side, in each search."""
_RIVAL_SIZE, _GHOST_CONTRAST = 0.7, 0.7
_GHOST_RATE = 0.02  # a ghost is the same person when fewer strangers are this alike
_MOST_SHARE_OF_A_PAGE = 0.3  # a head on a closely cropped card covers less
_PORTRAIT = np.s_[14:, 30:-30]  # of a head, what even the narrowest passport portrait holds


class CrowdedError(InputError):
    pass


def _faces(image: Image, detector: Detector, shares: Sequence[int]) -> list[Detection]:
    """Any way up. Each search is slower than the last, and is only made if that found nothing."""
    for share in shares:
        min_face_px = max(min(image.shape[:2]) / share, 16)
        if faces := orientation.search(detector, image, orientation.ALL_TURNS, min_face_px=min_face_px):
            return faces
        if min_face_px == 16:
            break
    return []


def _contrast(head: Image) -> float:
    return float(cv2.cvtColor(head[INNER_FACE], cv2.COLOR_RGB2GRAY).std())


def _is_one_person(main: Image, other: Image, engine: Engine) -> bool:
    """A document repeats its portrait as a faint ghost. Any other second face must match as a call's would."""
    if is_faint := _contrast(other) < _GHOST_CONTRAST * _contrast(main):
        main, other = (_even_grey(each) for each in (main, other))
    cosine = float(engine.identify(main) @ engine.identify(other))
    return (
        engine.limits.identity.strangers.rate(cosine) <= _GHOST_RATE if is_faint else engine.limits.face_passes(cosine)
    )


def _even_grey(head: Image) -> Image:
    grey = cv2.cvtColor(head, cv2.COLOR_RGB2GRAY)
    gain = 40 / max(_contrast(head), 1)
    return cv2.cvtColor(cv2.addWeighted(grey, gain, grey, 0, 128 - gain * grey[INNER_FACE].mean()), cv2.COLOR_GRAY2RGB)


def main_face(image: Image, name: str, engine: Engine, shares: Sequence[int]) -> Detection:
    faces = _faces(image, engine.detector, shares)
    if not faces:
        raise InputError(f"{name}: {NO_FACE_FOUND}. Use a photo of the person's face, or of their identity document.")
    heads = {
        at: cut_head(image, each)[0] for at, each in enumerate(faces) if each.size_px >= _RIVAL_SIZE * faces[0].size_px
    }
    main = max(heads, key=lambda at: faces[at].size_px * _contrast(heads[at]))
    if not all(at == main or _is_one_person(heads[main], heads[at], engine) for at in heads):
        raise CrowdedError(f"{name}: there are two faces of similar size. Crop it to the one person.")
    return faces[main]


def without_page(head: Image, image: Image, face: Detection) -> Image:
    """Where the picture may be a document, blurs the head's edges, so that no print beside it is kept."""
    side_px = HEAD_PX / np.hypot(*similarity(face.points, HEAD_POINTS)[0, :2])
    if side_px**2 > _MOST_SHARE_OF_A_PAGE * image.shape[0] * image.shape[1]:
        return head
    inside = np.zeros(head.shape[:2], np.float32)
    inside[_PORTRAIT] = 1
    return blend(head, cv2.GaussianBlur(head, (0, 0), 6), cv2.blur(inside, (9, 9)))
