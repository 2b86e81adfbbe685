"""The `base` and `large` networks: a shipped adapter and a downloaded trunk, merged once into a cached int8 file."""

import hashlib
import logging
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from models.catalogue import PATCH_PX, TRUNKS, Network, Size, model_id, view_of, weights_file
from monitor.core.errors import InputError
from monitor.inference.hub import download

log = logging.getLogger(__name__)

_TRUNK_FILE = "model.safetensors"
_GRAPH_VERSION = 1  # raise it when `build_graph` writes another graph for the same weights


def onnx_file(
    weights: Path, network: Network, size: Size, trunks: Path | None = None, cache: Path | None = None
) -> Path:
    """Of a network in any size. `trunks` is a folder that stands in for the hub."""
    size = size.of(network)
    own = weights_file(weights, network, size)
    if size is Size.SMALL:
        return own
    file = (cache or user_cache_path("unmask")) / f"{network}-{size}-{model_id(own)}-{_GRAPH_VERSION}.onnx"
    if not file.exists():
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(file.parent / "merging.lock"):  # a machine's workers start together
                if not file.exists():
                    _merge(network, size, own, _checked_trunk(size, trunks), file)
        except OSError as error:
            raise InputError(f"{file.parent}: the {size} networks cannot be cached ({error.strerror}).") from error
    return file


def _checked_trunk(size: Size, folder: Path | None) -> Path:
    trunk = TRUNKS[size]
    if folder is None:
        file = download(trunk.repository, _TRUNK_FILE, flag="the trunks setting")
    elif not (file := folder / Path(trunk.repository).name / _TRUNK_FILE).is_file():
        raise InputError(f"{file}: there is no such file. Copy it from {trunk.repository} on huggingface.co.")
    with file.open("rb") as stream:
        if hashlib.file_digest(stream, "sha256").hexdigest() != trunk.sha256:
            raise InputError(f"{file}: its SHA-256 is not that of {trunk.repository}. Delete it, and fetch it again.")
    return file


def _merge(network: Network, size: Size, adapter: Path, trunk: Path, file: Path) -> None:
    from safetensors.numpy import load_file

    from models.adapters import float_layers, merge, read_trunk
    from models.vit_graph import build_graph  # onnx is slow to import, and seldom needed

    log.warning("Preparing the %s %s network. This happens once.", size, network)
    weights = merge(read_trunk(trunk, view_of(network, size).scaled_px // PATCH_PX), load_file(adapter))
    partial = file.with_suffix(".partial")
    partial.write_bytes(build_graph(network, size, weights, float_layers(adapter)).SerializeToString())
    partial.replace(file)
