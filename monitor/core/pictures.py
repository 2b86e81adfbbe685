"""Heads as files: whole for the store, and small for the dashboard."""

import base64

import cv2
import numpy as np

from models.arrays import Image

_THUMBNAIL_PX = 112


def to_png(head: Image) -> bytes:
    return cv2.imencode(".png", head[..., ::-1])[1].tobytes()


def from_png(png: bytes) -> Image:
    head = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR_RGB)
    assert head is not None
    return head


def thumbnail_jpeg(head: Image, side_px: int = _THUMBNAIL_PX) -> bytes:
    small = cv2.resize(head, (side_px, side_px), interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


def data_url(content: bytes, kind: str = "jpeg") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
