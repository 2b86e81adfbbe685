import os
import shutil
import subprocess
import sys

import cv2
import numpy as np
import onnx
import pytest
import torch

from models.alignment import Crop, move
from models.catalogue import SHIPPED_WEIGHTS, Network, weights_file
from models.rewrites import unfold_prelus, unsign_weights
from monitor.core.errors import InputError
from monitor.core.rolling import unit
from monitor.core.threads import mapped
from monitor.inference import staging
from monitor.inference.engine import Engine
from monitor.inference.onnx_runtime import Session
from monitor.inference.readers import Pass
from monitor.inference.torch_runtime import TorchReader, sample
from tests.monitor.inference.test_identity import sface_folder

CUDA = pytest.param("cuda", marks=[pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")])


@pytest.fixture
def heads(cast):
    return np.stack([each.head.image for each in (cast.astronaut, cast.admiral, cast.swap, cast.morph, cast.admiral)])


@pytest.fixture
def crops(cast):
    """Of small, large and tilted faces, one of them partly outside its picture."""
    made = []
    for actor, scale, degrees in (
        (cast.astronaut, 1, 0),
        (cast.admiral, 0.6, 20),
        (cast.swap, 4, -15),
        (cast.morph, 2, 0),
    ):
        matrix = cv2.getRotationMatrix2D((0, 0), degrees, scale)
        matrix[:, 2] = 130 * scale - move(actor.points, matrix).mean(axis=0)
        image = cv2.warpAffine(actor.photo, matrix, (round(300 * scale),) * 2)
        made.append(Crop.at(image, move(actor.points, matrix))[0])
    return [*made, made[0].mirrored()]


def assert_alike(ours, theirs, kind):
    if kind is not Pass.IDENTITY:
        assert np.abs(ours.pop(0) - theirs.pop(0))[:, :2].mean() < 0.35
    assert min(np.vecdot(unit(one), unit(other)).min() for one, other in zip(ours, theirs, strict=True)) > 0.98


@pytest.mark.parametrize("device", ["cpu", CUDA])
@pytest.mark.parametrize("model", ["builtin", "sface"])
def test_torch_agrees_with_onnx_runtime_from_the_unaligned_crop_on(
    crops, model, device, request, tmp_path, monkeypatch
):
    monkeypatch.setattr(staging, "_MOST_PIXELS", sum(each.window.size for each in crops) // 5)  # two uploads
    engine = Engine(
        identity_model=model
        if model == "builtin"
        else str(sface_folder(request.getfixturevalue("peer_models"), tmp_path)),
        models="small",
        device="cpu",
    )
    reader = TorchReader(engine.files, engine.identities, device)
    for kind in (Pass.IDENTITY, Pass.FULL):
        assert_alike(reader.read(crops, kind), engine.reader.read(crops, kind), kind)


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_torch_examines_as_onnx_runtime_does(crops, base_engine, device):
    readers = TorchReader(base_engine.files, base_engine.identities, device), base_engine.reader
    assert_alike(*(each.read(crops[:2], Pass.EXAMINATION) for each in readers), Pass.EXAMINATION)


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_batches_of_several_threads_do_not_mix(crops, engine, device):
    reader, batches = TorchReader(engine.files, engine.identities, device), [crops[at:] for at in range(5)] * 2
    together = list(mapped(lambda batch: reader.read(batch, Pass.IDENTITY)[0], batches, workers=5, most=10))
    for batch, outputs in zip(batches, together, strict=True):
        assert outputs == pytest.approx(reader.read(batch, Pass.IDENTITY)[0], abs=1e-4)
    assert list(reader.time_steps(crops, Pass.IDENTITY)) == ["upload", "run", "read back"]


def test_second_core_changes_no_reading(crops, engine):
    with engine.on_two_cores() as twin:
        pairs = zip(twin.reader.read(crops, Pass.FULL), engine.reader.read(crops, Pass.FULL), strict=True)
    assert twin.reader.helper and not engine.reader.helper and all(np.array_equal(*each) for each in pairs)


def test_alignment_in_torch_is_opencvs(crops):
    for crop in crops:
        layout, backward = [[0, *crop.window.shape[1::-1]]], cv2.invertAffineTransform(crop.matrix)[None]
        head = sample(
            torch.tensor(crop.window).reshape(-1, 3), torch.tensor(layout), torch.tensor(backward).float(), 224
        )
        assert np.abs(head[0].numpy().astype(int) - crop.head).mean() < 0.3
    assert np.abs(crops[-1].head[:, ::-1].astype(int) - crops[0].head).mean() < 0.1


def test_unfolded_prelus_give_the_same_embedding(peer_models):
    file, face = (
        peer_models / "face_recognition_sface_2021dec.onnx",
        np.random.default_rng(0).random((1, 3, 112, 112), np.float32),
    )
    assert Session(file, unfolds=True)(255 * face)[0] == pytest.approx(Session(file)(255 * face)[0], abs=1e-4)
    assert "PRelu" not in {node.op_type for node in unfold_prelus(onnx.load(file)).graph.node}


def test_kernels_for_processors_without_vnni_give_the_same_readings(engine, heads, monkeypatch):
    monkeypatch.setattr(cv2, "checkHardwareSupport", lambda feature: False)
    ours, theirs = (
        each.read(list(heads), [True] * 5)
        for each in (engine, Engine(identity_model="builtin", models="small", device="cpu"))
    )
    for network in Network:
        graph = unsign_weights(onnx.load(weights_file(SHIPPED_WEIGHTS, network))).graph
        signed = {each.name for each in graph.initializer if each.data_type == onnx.TensorProto.INT8}
        assert {node.op_type for node in graph.node if signed & set(node.input)} <= {"Cast"}
    for one, other in zip(ours, theirs, strict=True):
        assert one.identity @ other.identity > 0.999
        assert one.full.swap_logit == pytest.approx(other.full.swap_logit, abs=0.3)


def test_reading_does_not_depend_on_who_else_is_in_the_batch(engine, heads):
    alone, together = engine.read([heads[2]], [True])[0], engine.read(list(heads), [False, True, True, False, True])[2]
    assert alone.identity == pytest.approx(together.identity, abs=1e-5)
    assert alone.full.swap_logit == pytest.approx(together.full.swap_logit, abs=1e-5)


def test_weights_that_changed_since_calibration_are_refused(tmp_path):
    shutil.copytree(SHIPPED_WEIGHTS, tmp_path, dirs_exist_ok=True)
    shutil.copy(tmp_path / "identity.onnx", tmp_path / "morph.onnx")
    with pytest.raises(InputError, match="calibration is for other weights"):
        Engine(identity_model="builtin", weights=tmp_path, models="small", device="cpu").analyser(None)


def test_cpu_path_imports_no_torch_and_leaves_no_telemetry_id(tmp_path):
    code = "import sys, monitor.api.server, monitor.inference.engine as e; "
    code += "e.Engine(identity_model='builtin', models='small'); print('torch' in sys.modules)"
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
    assert sum(each.stat().st_size for each in SHIPPED_WEIGHTS.rglob("*")) < 100e6
