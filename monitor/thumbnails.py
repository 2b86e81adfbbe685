"""Small pictures of a head, for the dashboard."""

import base64

import cv2

from models.arrays import Image

_SIDE_PX = 112


def thumbnail_jpeg(head: Image) -> bytes:
    small = cv2.resize(head, (_SIDE_PX, _SIDE_PX), interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


def data_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
