"""The published transformers that the swap and driver networks start from."""

import hashlib
import shutil
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from models.adapters import read_trunk
from models.arrays import Floats
from models.catalogue import PATCH_PX, TRUNKS, Network, Size, view_of
from monitor.core.errors import InputError
from training.data.workspace import Workspace
from training.recipe import SIGLIP

_REPOSITORIES = {Size.SMALL: "facebook/dinov2-small", SIGLIP: "google/siglip-base-patch16-224"} | {
    size: trunk.repository for size, trunk in TRUNKS.items()
}
_SIGLIP_NAMES = (
    ("vision_model.", "trunk."),
    ("embeddings.position_embedding.weight", "pos_embed"),
    ("embeddings.patch_embedding", "patch_embed.proj"),
    ("encoder.layers", "blocks"),
    ("self_attn", "attn"),
    ("out_proj", "proj"),
    ("post_layernorm", "norm"),
    ("layer_norm", "norm"),
)


def trunk_weights(network: Network, member: str, workspace: Workspace) -> dict[str, Floats]:
    """Under `FaceViT`'s names. The hub's file is kept in the workspace, so that it is fetched once."""
    file = workspace.start(member)
    if not file.exists():
        _fetch(_REPOSITORIES[member], file)
    if member == SIGLIP:
        return _read_siglip(file)
    if trunk := TRUNKS.get(Size(member)):
        with file.open("rb") as stream:
            if hashlib.file_digest(stream, "sha256").hexdigest() != trunk.sha256:
                raise InputError(f"{file}: it is not the {trunk.repository} that the service runs. Delete it.")
    return read_trunk(file, view_of(network, Size(member)).scaled_px // PATCH_PX)


def _fetch(repository: str, file: Path) -> None:
    from huggingface_hub import hf_hub_download

    try:
        cached = hf_hub_download(repository, "model.safetensors", token=False)
    except Exception as error:  # the client passes on its HTTP library's errors, which differ by version
        cause = f"{repository} could not be downloaded from huggingface.co ({type(error).__name__})"
        raise InputError(f"{cause}. Copy its model.safetensors to {file}.") from error
    shutil.copyfile(cached, file.with_suffix(".partial")).replace(file)


def _read_siglip(file: Path) -> dict[str, Floats]:
    weights = {}
    for name, weight in load_file(file).items():
        if name.startswith("vision_model.") and ".head." not in name:
            for hubs, timms in _SIGLIP_NAMES:
                name = name.replace(hubs, timms)
            weights[name] = weight
    for name in [each for each in weights if ".q_proj." in each]:
        parts = [weights.pop(name.replace("q_proj", f"{each}_proj")) for each in "qkv"]
        weights[name.replace("q_proj", "qkv")] = np.concatenate(parts)
    return weights | {"trunk.pos_embed": weights["trunk.pos_embed"][None]}
