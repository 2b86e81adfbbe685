import numpy as np
import torch

from models import networks
from models.catalogue import Network, weights_file
from monitor.core.rolling import unit
from monitor.inference.onnx_runtime import Session
from training.export.graphs import export


def test_a_variant_is_exported_to_files_that_both_back_ends_load(cast, tmp_path):
    network, model = Network.MORPH, {"own_blocks": 2}
    torch.manual_seed(0)
    module, file = networks.build(network, **model), weights_file(tmp_path, network)
    for weight in module.parameters():  # as training would, since the exporter drops a bias of zeros
        weight.data += (
            0.01 * torch.rand(weight.shape[-1:], generator=torch.Generator().manual_seed(0)) * (weight.ndim == 1)
        )
    heads = np.stack([each.head.image for each in (cast.astronaut, cast.admiral, cast.swap)])
    export(module, model, heads, file)
    outputs = (
        module(torch.from_numpy(heads)).detach().numpy(),
        networks.load(network, file)(torch.from_numpy(heads)).detach().numpy(),
        Session(file).in_batches(heads),
    )
    assert all(np.vecdot(unit(outputs[0]), unit(each)).min() > 0.98 for each in outputs[1:])
