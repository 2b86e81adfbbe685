"""Runs MediaPipe's face mesh on an aligned head."""

from functools import cache

import cv2
import numpy as np

from models.alignment import HEAD_PX, Crop, move
from models.arrays import Floats, Image
from models.catalogue import SHIPPED_WEIGHTS, weights_file
from models.mesh import INPUT_PX, MESH, Mesh
from monitor.inference.onnx_runtime import Session

_WINDOW = 1.5  # of the face's longer side, as the network was trained


class FaceMesh:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self._session = Session(weights_file(SHIPPED_WEIGHTS, MESH))

    def __call__(self, head: Image | Crop) -> Mesh:
        """A turned face lies beside the middle of its head, so a second look is centred on what the first found."""
        image = head.head if isinstance(head, Crop) else head
        rough = self._read(image, np.full(2, HEAD_PX / 2), HEAD_PX).points[:, :2]
        return self._read(image, (rough.min(axis=0) + rough.max(axis=0)) / 2, _WINDOW * np.ptp(rough, axis=0).max())

    def _read(self, head: Image, centre: Floats, side_px: float) -> Mesh:
        scale = side_px / INPUT_PX
        to_head = np.column_stack([scale * np.eye(2), centre - side_px / 2])
        window = cv2.warpAffine(head, to_head, (INPUT_PX, INPUT_PX), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        output, presence = self._session(cv2.dnn.blobFromImage(window, 1 / 255))
        points = output.reshape(-1, 3)
        # The network counts from a pixel's corner, and OpenCV from its middle.
        return Mesh(np.column_stack([move(points[:, :2] - 0.5, to_head), scale * points[:, 2]]), presence.item())


face_mesh = cache(FaceMesh)
"""The one that a process shares. It is loaded when it is first needed."""
