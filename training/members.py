"""Builds the transformers that a recipe trains together: whole, or as low-rank adapters (Hu et al., 2021)."""

from dataclasses import replace

import timm
import torch
from torch import Tensor, nn

from models.alignment import HEAD_PX
from models.catalogue import Network, Size, view_of
from models.vit import FaceViT
from training.data import trunks
from training.data.workspace import Workspace
from training.recipe import SIGLIP, Member


class Siglip(FaceViT):
    """SigLIP-B (Zhai et al., 2023, Apache-2.0) in place of DINOv2. It only teaches, and never ships."""

    def __init__(self, network: Network) -> None:
        super().__init__(network)
        self.view = replace(view_of(network, Size.BASE), scaled_px=HEAD_PX)
        self.mean[:] = self.deviation[:] = 127.5
        self.trunk = timm.create_model(
            "vit_base_patch16_siglip_224", num_classes=0, global_pool="", act_layer="gelu_tanh"
        )
        self.width = self.trunk.embed_dim  # type: ignore[assignment]
        self.readout = nn.Linear(2 * self.width, self.readout.out_features)

    def tokens(self, heads: Tensor) -> Tensor:
        """It has no class token, so the patches' maximum takes that place."""
        patches = super().tokens(heads)
        return torch.cat([patches.amax(dim=1, keepdim=True), patches], dim=1)


class _Adapted(nn.Module):
    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Linear(frozen.in_features, rank, bias=False)
        self.up = nn.Linear(rank, frozen.out_features, bias=False)
        nn.init.zeros_(self.up.weight)

    def forward(self, features: Tensor) -> Tensor:
        result: Tensor = self.frozen(features) + self.up(self.down(features))
        return result


def _adapt(trunk: nn.Module, member: Member) -> None:
    """Frozen weights become buffers that are not saved, so the network's state is a `models.adapters` adapter."""
    for name, parameter in list(trunk.named_parameters()):
        if "norm" not in name and "gamma" not in name:
            owner, _, attribute = name.rpartition(".")
            delattr(layer := trunk.get_submodule(owner), attribute)
            layer.register_buffer(attribute, parameter.data, persistent=False)
    for name, layer in list(trunk.named_modules()):
        if isinstance(layer, nn.Linear) and name.endswith(tuple(member.layers)):
            trunk.set_submodule(name, _Adapted(layer, member.rank))


def build_member(network: Network, name: str, member: Member, workspace: Workspace) -> FaceViT:
    module = Siglip(network) if name == SIGLIP else FaceViT(network, name)
    start = trunks.trunk_weights(network, name, workspace)
    module.trunk.load_state_dict({key.removeprefix("trunk."): torch.tensor(each) for key, each in start.items()})
    if network is Network.SWAP:
        nn.init.zeros_(module.readout.weight)
    if member.rank:
        _adapt(module.trunk, member)
    return module
