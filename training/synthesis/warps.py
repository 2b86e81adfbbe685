"""Flows that take one set of 68 landmarks to another: by triangles, as morphing tools do, or by a thin-plate spline."""

import cv2
import numpy as np

from models.alignment import HEAD_PX
from models.arrays import Floats
from models.blending import pixel_grid

_LAST = HEAD_PX - 1
_BORDER = np.array([(x, y) for x in (0, _LAST / 2, _LAST) for y in (0, _LAST / 2, _LAST) if x != y or x != _LAST / 2])
_PLACES = np.dstack([pixel_grid(HEAD_PX), np.ones((HEAD_PX, HEAD_PX), np.float32)])
_SPLINE_PLACES = pixel_grid(HEAD_PX // 4).reshape(-1, 2)
_STIFFNESS = 1e-4  # closed lips put two landmarks on one pixel, which an exact spline cannot part


def _pinned(wanted: Floats, found: Floats) -> tuple[Floats, Floats]:
    """The landmarks with points on the picture's border, and how far each moves. The border stays."""
    return np.vstack([wanted.clip(1, _LAST - 1), _BORDER]), np.vstack([found - wanted, 0 * _BORDER])


def triangle_flow(wanted: Floats, found: Floats) -> Floats:
    """The flow that brings what lies at `found` to `wanted`, affine in each Delaunay triangle."""
    corners, moves = _pinned(wanted, found)
    mesh = cv2.Subdiv2D((-8 * HEAD_PX, -8 * HEAD_PX, 17 * HEAD_PX, 17 * HEAD_PX))
    mesh.insert(corners.tolist())
    vertices = np.reshape(mesh.getTriangleList(), (-1, 3, 1, 2))
    triangles = np.abs(vertices - corners).sum(axis=-1).argmin(axis=-1)
    affines = np.linalg.pinv(np.dstack([corners[triangles], np.ones(triangles.shape)]), 1e-5) @ moves[triangles]
    which = np.zeros((HEAD_PX, HEAD_PX), np.uint8)
    for number, triangle in enumerate(corners[triangles].round().astype(np.int32)):
        cv2.fillConvexPoly(which, triangle, number)
    flow: Floats = np.einsum("yxi,yxij->yxj", _PLACES, affines.astype(np.float32).take(which, axis=0))
    return flow.clip(moves.min(), moves.max(), dtype=np.float32)  # a sliver's slope is steep past its edge


def spline_flow(wanted: Floats, found: Floats) -> Floats:
    """The same by the thin-plate spline (Bookstein, 1989)."""
    corners, moves = _pinned(wanted, found)

    def terms(places: Floats) -> Floats:
        squares = np.abs((places @ (1, 1j))[:, None] - corners @ (1, 1j)) ** 2 / HEAD_PX**2
        return np.column_stack([squares * np.log(squares + 1e-12), np.ones(len(places)), places / HEAD_PX])

    count, rows = len(corners), terms(corners)
    system = np.vstack([rows + _STIFFNESS * np.eye(count, count + 3), np.pad(rows[:, count:].T, ((0, 0), (0, 3)))])
    weights = np.linalg.solve(system, np.pad(moves, ((0, 3), (0, 0))))
    coarse = (terms(_SPLINE_PLACES) @ weights).astype(np.float32).reshape(HEAD_PX // 4, -1, 2)
    return cv2.resize(coarse, (HEAD_PX, HEAD_PX))


def hull_mask(landmarks: Floats, *, inset: float, forehead_px: float, feather_px: float) -> Floats:
    """(224, 224), 1 inside the jaw and brows. `inset` draws the outline that share of the way to the face's middle."""
    outline = np.vstack([landmarks, landmarks[17:27] - (0, forehead_px)])
    outline = outline + inset * (landmarks.mean(axis=0) - outline)
    mask = np.zeros((HEAD_PX, HEAD_PX), np.float32)
    cv2.fillConvexPoly(mask, cv2.convexHull(outline.astype(np.int32)), 1.0)
    return cv2.GaussianBlur(mask, (0, 0), feather_px)
