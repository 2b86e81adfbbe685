"""A face's pose and expression as a few numbers, from its mesh."""

import math
from dataclasses import dataclass

import numpy as np

from models.alignment import HEAD_POINTS, similarity
from models.arrays import Points
from models.mesh import LOWER_LIDS, LOWER_LIP, UPPER_LIDS, UPPER_LIP, Mesh

_LEAST_PRESENCE = 0.0  # MediaPipe's own limit, a chance of one half


@dataclass(frozen=True)
class FaceMeasures:
    yaw_deg: float
    """Positive towards the picture's right, which is the person's own left unless the picture is mirrored."""
    pitch_deg: float
    """Positive upwards. Its zero differs from face to face, so compare it with the same face at rest."""
    mouth_opening: float
    """The gap between the lips, as a share of the distance between the eyes' centres."""
    eye_opening: float
    """The gap between the lids, as a share of the same distance."""
    size: float
    """The skull's size as a share of the picture's height, which a call's changing resolution leaves alone."""


def measure_face(mesh: Mesh, points: Points, height_px: int) -> FaceMeasures | None:
    """`points` are those that the head was aligned by, in a picture `height_px` high. None if the mesh saw no face."""
    if mesh.presence < _LEAST_PRESENCE:
        return None
    across, down = mesh.spans
    right, below, away = np.cross(down, across).tolist()
    skull_px = math.sqrt(math.hypot(right, below, away))
    upper_lids, lower_lids = mesh.points[UPPER_LIDS], mesh.points[LOWER_LIDS]
    eyes_apart_px = np.linalg.norm((upper_lids[1, [0, -1]] - upper_lids[0, [0, -1]]).mean(axis=0))
    # Along the face, so that lips which overlap or jut out do not count as open.
    gauge = down / np.linalg.norm(down) / eyes_apart_px
    return FaceMeasures(
        yaw_deg=math.degrees(math.atan2(right, -away)),
        pitch_deg=math.degrees(math.atan2(-below, math.hypot(right, away))),
        mouth_opening=float((mesh.points[LOWER_LIP[4:7]] - mesh.points[UPPER_LIP[4:7]]).mean(axis=0) @ gauge),
        eye_opening=float((lower_lids - upper_lids)[:, 3:6].mean(axis=(0, 1)) @ gauge),
        size=skull_px / math.hypot(*similarity(points, HEAD_POINTS)[0, :2]) / height_px,
    )
