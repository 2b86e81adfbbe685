"""ONNX Runtime sessions as plain functions of one array."""

import platform
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from models.arrays import Floats
from monitor.core.errors import InputError

_MOST_IN_BATCH = 8  # larger batches outgrow the cache and run slower
_AVX512_VNNI = 23  # CV_CPU_AVX_512VNNI, which the Python package does not name

onnxruntime.disable_telemetry_events()  # for Windows builds, which ignore ORT_DISABLE_TELEMETRY


def _saturates() -> bool:
    return platform.machine().lower() in ("x86_64", "amd64") and not cv2.checkHardwareSupport(_AVX512_VNNI)


def _rewritten(file: Path | bytes) -> bytes:
    import onnx  # slow to import, and seldom needed

    from models.rewrites import unfold_prelus, unsign_weights

    model = unfold_prelus(onnx.load(file) if isinstance(file, Path) else onnx.load_from_string(file))
    content: bytes = (unsign_weights(model) if _saturates() else model).SerializeToString()
    return content


class Session:
    """Runs on the caller's thread alone: streams are spread over the cores, not the layers of one network."""

    def __init__(self, file: Path | bytes, *, unfolds: bool = False) -> None:
        """`unfolds` is for a file that is not ours, whose PReLUs have not been rewritten yet."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        # The arena would keep the memory of the largest batch or photo for good.
        options.enable_cpu_mem_arena = False
        try:
            model = _rewritten(file) if unfolds or _saturates() else file
            self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors have no base class of their own
            name = file if isinstance(file, Path) else "A stored model"
            raise InputError(f"{name}: not a model that ONNX Runtime can load ({type(error).__name__}).") from error
        first = self._session.get_inputs()[0]
        self._input, self.input_shape = first.name, first.shape
        self._most = 1 if first.shape[0] == 1 else _MOST_IN_BATCH

    def __call__(self, batch: Floats) -> list[Floats]:
        outputs: list[Floats] = self._session.run(None, {self._input: batch})
        return outputs

    def in_batches(self, rows: Floats) -> Floats:
        """The first output for any number of rows, whatever batch the file takes."""
        if len(rows) <= self._most:
            return self(rows)[0]
        return np.concatenate([self(rows[start : start + self._most])[0] for start in range(0, len(rows), self._most)])
