import numpy as np
import onnx
import pytest
import torch
from safetensors.numpy import load_file

from models.adapters import float_layers, merge
from models.catalogue import Network, Size
from models.vit import FaceViT
from models.vit_graph import build_graph
from monitor.inference.onnx_runtime import Session
from tests.training.recipes import MACHINE, tiny
from training.data import trunks
from training.data.workspace import load_weights
from training.export.trained import export_trained
from training.export.transformers import outlying_layers
from training.fit import fit
from training.members import build_member


@pytest.fixture
def heads(cast):
    return np.stack([each.head.image for each in (cast.astronaut, cast.admiral, cast.swap)])


@pytest.mark.parametrize(
    ("network", "stems"),
    [(Network.SWAP, ["swap", "swap-base", "swap-large"]), (Network.DRIVER, ["driver", "driver-base"])],
)
def test_each_size_is_exported_to_a_file_that_reads_as_the_trained_network(
    workspace, tiny_trunks, network, stems, heads, tmp_path
):
    recipe = tiny(network, steps=3, rates={"*": 0.02})  # so fast that an adapter left out would show
    fit(recipe, workspace, MACHINE)
    members = {name: build_member(network, name, each, workspace) for name, each in recipe.members.items()}
    trained = load_weights(torch.nn.ModuleDict(members), workspace.trained(network))
    files = export_trained(network, workspace, tmp_path)
    assert [each.stem for each in files] == stems
    for size, file in zip(Size, files, strict=False):
        if size is not Size.SMALL:
            weights = merge(trunks.trunk_weights(network, size, workspace), load_file(file))
            onnx.save(build_graph(network, size, weights, float_layers(file)), file := tmp_path / "merged.onnx")
        wanted = trained[size](torch.from_numpy(heads)).detach().numpy()
        assert np.linalg.norm(Session(file).in_batches(heads) - wanted) < 0.03 * np.linalg.norm(wanted)


def test_only_a_layer_with_an_outlying_input_stays_in_floating_point(tiny_trunks, heads):
    torch.manual_seed(0)
    module = FaceViT(Network.SWAP)
    assert outlying_layers(module, heads, 100) == []
    module.trunk.blocks[1].mlp.fc1.bias.data[0] = 100
    assert outlying_layers(module, heads, 100) == ["trunk.blocks.1.mlp.fc2"]
