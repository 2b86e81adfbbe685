"""The networks in torch, for CUDA: half precision, pinned uploads, and a recorded graph for each size of batch."""

import threading
from pathlib import Path

import numpy as np
import torch

from models import networks
from models.alignment import HEAD_PX
from models.arrays import Floats, Image
from models.catalogue import Network

_BATCH_SIZES = (1, 4, 16, 64, 256)


class TorchRunner:
    """Heads (n, 224, 224, 3) to the network's outputs. On a CPU it runs the same code without graphs, for tests."""

    @torch.inference_mode()
    def __init__(self, network: Network, file: Path, device: str) -> None:
        on_gpu = device != "cpu"
        self._module = networks.load(network, file).to(device, torch.float16 if on_gpu else torch.float32)
        self._staged = torch.zeros((_BATCH_SIZES[-1], HEAD_PX, HEAD_PX, 3), dtype=torch.uint8, pin_memory=on_gpu)
        self._heads = self._staged.to(device, copy=True)
        self._graphs = {size: self._record(size) for size in _BATCH_SIZES} if on_gpu else {}
        self._lock = threading.Lock()

    def _record(self, size: int) -> tuple[torch.cuda.CUDAGraph, torch.Tensor]:
        self._module(self._heads[:size])  # cuDNN picks its kernels on the first call, which cannot be recorded
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            outputs = self._module(self._heads[:size]).float()
        return graph, outputs

    def __call__(self, heads: Image) -> Floats:
        most = _BATCH_SIZES[-1]
        with self._lock, torch.inference_mode():
            return np.concatenate([self._run(heads[start : start + most]) for start in range(0, len(heads), most)])

    def _run(self, heads: Image) -> Floats:
        count = len(heads)
        self._staged.numpy()[:count] = heads
        self._heads[:count].copy_(self._staged[:count], non_blocking=True)
        if self._graphs:
            graph, outputs = self._graphs[next(size for size in _BATCH_SIZES if size >= count)]
            graph.replay()
        else:
            outputs = self._module(self._heads[:count])
        return outputs[:count].cpu().numpy()
