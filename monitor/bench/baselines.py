"""The peers, which check identity alone. The fastest is OpenCV's YuNet at 320 px with SFace."""

import logging
import statistics
import time
from importlib.util import find_spec
from pathlib import Path

import cv2

from models.arrays import Floats, Image
from monitor.core.errors import InputError, needs_extra
from monitor.inference.hub import download

_FILES = {
    "face_detection_yunet": "face_detection_yunet_2023mar.onnx",
    "face_recognition_sface": "face_recognition_sface_2021dec.onnx",
}
_DETECT_WIDTH_PX = 320


def _model(name: str, folder: Path | None) -> str:
    if folder:
        if not (folder / _FILES[name]).is_file():
            raise InputError(f"{folder}: it does not hold {_FILES[name]}.")
        return str(folder / _FILES[name])
    return str(download(f"opencv/{name}", _FILES[name], flag="--baseline"))


class OpenCvPipeline:
    def __init__(self, folder: Path | None) -> None:
        cv2.setNumThreads(1)
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        model = _model("face_detection_yunet", folder)
        self._detector = cv2.FaceDetectorYN.create(model, "", (_DETECT_WIDTH_PX,) * 2, 0.7)
        self._recogniser = cv2.FaceRecognizerSF.create(_model("face_recognition_sface", folder), "")

    def embed(self, bgr: Image) -> list[Floats]:
        scale = _DETECT_WIDTH_PX / bgr.shape[1]
        small = cv2.resize(bgr, None, fx=scale, fy=scale)
        self._detector.setInputSize(small.shape[1::-1])
        faces = self._detector.detect(small)[1]
        crops = [] if faces is None else [self._recogniser.alignCrop(bgr, face / scale) for face in faces]
        return [self._recogniser.feature(each) for each in crops]


def facenet_ms(image: Image) -> float | None:
    """The CPU for one frame with facenet-pytorch's defaults. FaceNet's weights are random, which costs the same."""
    if not find_spec("facenet_pytorch"):
        logging.getLogger(__name__).warning("facenet-pytorch is not measured: %s", needs_extra("train"))
        return None
    import torch
    from facenet_pytorch import MTCNN, InceptionResnetV1

    torch.set_num_threads(1)
    detector, embedder, times_s = MTCNN(), InceptionResnetV1().eval(), []
    for _ in range(4):
        start_s = time.process_time()
        with torch.inference_mode():
            if (face := detector(image)) is not None:
                embedder(face[None])
        times_s.append(time.process_time() - start_s)
    return 1000 * statistics.median(times_s[1:])
