import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

from models.catalogue import SHIPPED_WEIGHTS, Network, weights_file
from monitor.analysis.rolling import unit
from monitor.errors import InputError
from monitor.inference.engine import Engine
from monitor.inference.onnx_runtime import Session
from monitor.inference.torch_runtime import TorchRunner

CUDA = pytest.param("cuda", marks=[pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")])


@pytest.fixture
def heads(cast):
    return np.stack([each.head.image for each in (cast.astronaut, cast.admiral, cast.swap, cast.morph, cast.admiral)])


@pytest.mark.parametrize("device", ["cpu", CUDA])
@pytest.mark.parametrize("network", Network)
def test_torch_agrees_with_onnx_runtime_on_the_same_file(heads, network, device):
    file = weights_file(SHIPPED_WEIGHTS, network)
    ours, theirs = TorchRunner(network, file, device)(heads), Session(file).in_batches(heads)
    if network is Network.SWAP:
        assert np.abs(ours - theirs).mean() < 0.35
    else:
        assert (unit(ours) * unit(theirs)).sum(axis=-1).min() > 0.98


def test_reading_does_not_depend_on_who_else_is_in_the_batch(engine, heads):
    alone, together = engine.read([heads[2]], [True])[0], engine.read(list(heads), [False, True, True, False, True])[2]
    assert alone.identity == pytest.approx(together.identity, abs=1e-5)
    assert alone.close_look.swap_logit == pytest.approx(together.close_look.swap_logit, abs=1e-5)


def test_weights_that_changed_since_calibration_are_refused(tmp_path):
    shutil.copytree(SHIPPED_WEIGHTS, tmp_path, dirs_exist_ok=True)
    shutil.copy(tmp_path / "identity.onnx", tmp_path / "tracer.onnx")
    with pytest.raises(InputError, match="calibration is for other weights"):
        Engine(identity_model="builtin", weights=tmp_path, device="cpu").analyser(None)


def test_cpu_path_imports_no_torch_and_leaves_no_telemetry_id(tmp_path):
    code = "import sys, monitor.api.server as s; s.Engine(identity_model='builtin'); print('torch' in sys.modules)"
    environment = {
        name: value
        for name, value in os.environ.items()
        if "TELEMETRY" not in name and "XDG" not in name and name != "CI"
    }
    result = subprocess.run(
        [sys.executable, "-c", code],
        env=environment | {"HOME": str(tmp_path), "PATH": ""},
        capture_output=True,
        text=True,
    )
    assert (result.stdout, list(tmp_path.iterdir())) == ("False\n", [])


def test_shipped_weights_fit_their_budget():
    assert sum(each.stat().st_size for each in SHIPPED_WEIGHTS.iterdir()) < 45e6
