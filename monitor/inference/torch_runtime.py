"""All the networks as one call in torch, for CUDA.

A batch's crops go up once, from pinned memory. One recorded graph then aligns them and runs every network in half
precision. While it runs, another thread stages and queues the next batch. On a CPU the same code runs without
graphs, for tests.
"""

import queue
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from models import networks
from models.alignment import HEAD_PX, Crop
from models.arrays import Floats
from models.catalogue import Network
from models.onnx_module import OnnxModule
from monitor.inference.identity import IdentityModel, Manifest
from monitor.inference.readers import NETWORKS, Pass
from monitor.inference.staging import MOST_FACES, Buffers, stage

BATCH_SIZES = (1, 4, 16, 64, MOST_FACES)
_BATCHES_AT_ONCE = 3  # one that runs, one that is queued, and one that is being staged


def sample(pixels: Tensor, layout: Tensor, backward: Tensor, side_px: int) -> Tensor:
    """`cv2.warpAffine` of pictures that lie end to end in `pixels` (m, 3), to uint8 (n, side, side, 3).

    `layout` (n, 3) is each one's start, width and height, and `backward` (n, 2, 3) takes a place in the result to it.
    """
    steps, terms = torch.arange(side_px, device=pixels.device, dtype=torch.float32), backward[..., None, None]
    # Not a matrix product, which may run in TF32 and miss by half a pixel.
    places = terms[:, :, 0] * steps + terms[:, :, 1] * steps[:, None] + terms[:, :, 2]
    corner, (start, width, height) = places.floor(), layout[..., None, None].unbind(1)
    total = torch.zeros((), device=pixels.device)
    for across, down in ((0, 0), (0, 1), (1, 0), (1, 1)):
        x, y = corner[:, 0] + across, corner[:, 1] + down
        inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        weight = (1 - (places[:, 0] - x).abs()) * (1 - (places[:, 1] - y).abs()) * inside
        total = total + pixels[(start + y.long() * width + x.long()) * inside] * weight[..., None]
    return total.round().to(torch.uint8)


class _Slot(nn.Module):
    """Heads to the embeddings of an identity model that has a manifest."""

    def __init__(self, manifest: Manifest, file: Path, device: str) -> None:
        super().__init__()
        self.network, self._manifest = OnnxModule(file), manifest
        self._backward = torch.tensor(cv2.invertAffineTransform(manifest.matrix), dtype=torch.float32, device=device)
        rows = [(at * HEAD_PX**2, HEAD_PX, HEAD_PX) for at in range(2 * BATCH_SIZES[-1])]
        self._layout = torch.tensor(rows, device=device)

    def forward(self, heads: Tensor) -> Tensor:
        manifest, count = self._manifest, len(heads)
        faces = sample(heads.reshape(-1, 3), self._layout[:count], self._backward.expand(count, 2, 3), manifest.size_px)
        faces = (faces if manifest.channels == "rgb" else faces.flip(3)).permute(0, 3, 1, 2)
        embeddings: Tensor = self.network((faces.to(self.network.constants[0].dtype) - manifest.mean) * manifest.scale)
        return embeddings


class TorchReader:
    @torch.inference_mode()
    def __init__(self, files: Mapping[Pass, Sequence[Path]], identities: Sequence[IdentityModel], device: str) -> None:
        """Raises `NotImplementedError` if the identity model cannot run in torch."""
        on_gpu = device != "cpu"

        def placed(network: nn.Module) -> nn.Module:
            return network.to(device, torch.float16 if on_gpu else torch.float32)

        self._identities = [
            placed(
                _Slot(each.manifest, each.file, device) if each.manifest else networks.load(Network.IDENTITY, each.file)
            )
            for each in identities
        ]
        self._networks = {
            kind: [placed(networks.load(name, file)) for name, file in zip(NETWORKS[kind], own, strict=True)]
            for kind, own in files.items()
            if own
        }
        self._free: queue.LifoQueue[list[Tensor]] = queue.LifoQueue()
        for _ in range(_BATCHES_AT_ONCE):
            staged = [torch.from_numpy(each) for each in Buffers.empty()]
            self._free.put([each.pin_memory() for each in staged] if on_gpu else staged)
        self._uploaded = [each.to(device, copy=True) for each in staged]
        self._graphs: dict[tuple[int, Pass], tuple[torch.cuda.CUDAGraph, list[Tensor]]] = {}
        pool = torch.cuda.graph_pool_handle() if on_gpu else None
        for size in reversed(BATCH_SIZES) if on_gpu else ():
            for kind in (*self._networks, Pass.IDENTITY):
                self._forward(size, kind)  # cuDNN picks its kernels on the first call, which cannot be recorded
                with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), pool=pool):
                    self._graphs[size, kind] = graph, self._forward(size, kind)
        self._lock = threading.Lock()

    def _forward(self, count: int, kind: Pass) -> list[Tensor]:
        pixels, layout, backward = self._uploaded
        heads = sample(pixels, layout[:count], backward[:count], HEAD_PX)
        if kind is Pass.IDENTITY:
            return [self._identities[0](heads).float()]
        outputs = [network(heads).float() for network in self._networks[kind]]
        if kind is Pass.EXAMINATION:
            return outputs
        both = torch.cat([heads, heads.flip(2)])
        return outputs + [torch.add(*each(both).float().chunk(2)) for each in self._identities]

    def _upload(self, staged: Sequence[Tensor], count: int, end: int) -> None:
        for source, uploaded, rows in zip(staged, self._uploaded, (end, count, count), strict=True):
            uploaded[:rows].copy_(source[:rows], non_blocking=True)

    def _run(self, count: int, kind: Pass) -> list[Tensor]:
        if not self._graphs:
            return self._forward(count, kind)
        graph, outputs = self._graphs[next(size for size in BATCH_SIZES if size >= count), kind]
        graph.replay()
        return [each[:count] for each in outputs]

    def _marker(self) -> Callable[[], object]:
        """Calling it sleeps until the GPU has done all that is queued now."""
        if not self._graphs:
            return lambda: None
        event = torch.cuda.Event(blocking=True)
        event.record()
        return event.synchronize

    def _read_staged(self, staged: Sequence[Tensor], count: int, end: int, kind: Pass) -> list[Floats]:
        # The lock only keeps each batch's three steps together in the GPU's queue. Nobody waits for the GPU under it.
        with self._lock:
            self._upload(staged, count, end)
            outputs = [each.to("cpu", non_blocking=True) for each in self._run(count, kind)]
            wait = self._marker()
        wait()
        return [each.numpy() for each in outputs]

    @contextmanager
    def _buffers(self) -> Iterator[tuple[list[Tensor], Buffers]]:
        staged = self._free.get()
        try:
            with torch.inference_mode():
                yield staged, Buffers(*(each.numpy() for each in staged))
        finally:
            self._free.put(staged)

    def read(self, crops: Sequence[Crop], kind: Pass) -> list[Floats]:
        with self._buffers() as (staged, buffers):
            parts = [self._read_staged(staged, count, end, kind) for count, end in stage(crops, buffers)]
        return [np.concatenate(each) for each in zip(*parts, strict=True)]

    def time_steps(self, crops: Sequence[Crop], kind: Pass) -> dict[str, float]:
        """The seconds of each step of one batch, when none overlaps another."""

        def now_s() -> float:
            self._marker()()
            return time.perf_counter()

        with self._buffers() as (staged, buffers), self._lock:
            (count, end), times_s = next(stage(crops, buffers)), [now_s()]
            self._upload(staged, count, end)
            times_s.append(now_s())
            outputs = self._run(count, kind)
            times_s.append(now_s())
            for each in outputs:
                each.cpu()
            return dict(zip(("upload", "run", "read back"), np.diff([*times_s, now_s()]).tolist(), strict=True))
