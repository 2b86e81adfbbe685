import json
import math
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from models import networks
from models.alignment import ARTEFACTS
from models.catalogue import Network, weights_file
from monitor.core.rolling import unit
from monitor.inference.engine import Engine
from monitor.inference.onnx_runtime import Session
from monitor.pipeline.replay import Replayer
from tests.conftest import ROOT
from training import cli, loop
from training.data.datasets import read_table
from training.data.look_alikes import look_alikes
from training.data.packing import listed_photos
from training.data.workspace import Workspace
from training.export.graphs import export
from training.export.release import release
from training.fit import fit, run_of
from training.loop import Machine
from training.losses import margin_softmax
from training.recipe import RecipeError, read_recipe
from training.swap.samples import SwapSamples
from training.synthesis import augment, pasting
from training.synthesis.pool import FacePool
from training.synthesis.samples import Samples

MACHINE = Machine("cpu", workers=0)


def tiny(name, **changes):
    steps = 60 if name == "generator" else 10  # it starts from nothing
    return replace(read_recipe(ROOT / f"config/recipes/{name}.toml"), **{"steps": steps, "groups": 2} | changes)


@pytest.mark.parametrize("name", sorted(each.stem for each in (ROOT / "config/recipes").glob("*.toml")))
def test_each_recipe_lowers_its_loss(workspace, name, monkeypatch):
    # Ten steps on fresh samples would show only noise, so every step sees the same batch.
    draw = Samples.__getitem__
    monkeypatch.setattr(Samples, "__getitem__", lambda samples, index: draw(samples, index % 2))
    losses = fit(tiny(name), workspace, MACHINE)
    assert losses[-1] < 0.9 * losses[0]
    assert run_of(tiny(name), workspace) and not run_of(tiny(name, seed=9), workspace)


@pytest.mark.parametrize("names", [("tracer",), ("morph-1", "morph-2", "morph-3")])
def test_the_papers_own_recipes_run(workspace, names, tmp_path):
    own = Workspace(shutil.copytree(workspace.folder, tmp_path / "work"))
    for name in names:
        assert np.isfinite(fit(tiny(f"paper/{name}", steps=2, groups=2 if "morph" in name else 1), own, MACHINE)).all()


@pytest.mark.parametrize(
    ("network", "model"),
    [(Network.TRACER, {"backbone": "resnet18", "disentangler": "cross_attention"}), (Network.MORPH, {"own_blocks": 2})],
)
def test_a_variant_is_exported_to_files_that_both_back_ends_load(network, model, cast, tmp_path):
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


def test_killed_run_resumes_to_the_same_weights(workspace, monkeypatch):
    recipe, descend, calls = tiny("identity", steps=6), loop.descend, []
    unbroken = fit(recipe, workspace, MACHINE), load_file(workspace.trained("identity"))["stem.weight"].clone()

    def die_once(*given):
        calls.append(None)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return descend(*given)

    monkeypatch.setattr(loop, "_CHECKPOINT_EVERY_S", 0)
    monkeypatch.setattr(loop, "descend", die_once)
    with pytest.raises(KeyboardInterrupt):
        fit(recipe, workspace, MACHINE)
    with pytest.raises(RecipeError, match="another recipe"):
        fit(replace(recipe, seed=1), workspace, MACHINE)
    assert fit(recipe, workspace, MACHINE) == pytest.approx(unbroken[0], rel=1e-3)
    assert torch.allclose(load_file(workspace.trained("identity"))["stem.weight"], unbroken[1], atol=1e-4)
    assert len(calls) == 7


def test_released_folder_serves_with_its_own_calibration_and_card(workspace, engine, media, tmp_path):
    fit(tiny("identity"), workspace, MACHINE)
    release(["identity"], workspace, tmp_path / "weights")
    retrained = Engine(identity_model="builtin", weights=tmp_path / "weights", device="cpu")
    assert retrained.identity.model_id != engine.identity.model_id
    assert retrained.identity.model_id in (tmp_path / "weights/CARD.md").read_text()
    assert json.loads((tmp_path / "weights/training.json").read_text())["identity"][0]["recipe"]["steps"] == 10
    assert b"/site-packages/" not in (tmp_path / "weights/identity.onnx").read_bytes()
    replayer = Replayer(retrained, frames_per_second=5, workers=1)
    reports = [
        replayer.replay("", media / clip, [media / "astronaut.png"]) for clip in ("astronaut.mkv", "admiral.mkv")
    ]
    assert reports[0].faces[0].scores.identity > 0.5 > reports[1].faces[0].scores.identity


def test_report_has_each_method_beside_its_baseline_and_keeps_names_as_text(workspace, test_data, tmp_path):
    calls = tmp_path / "calls.csv"
    rows = [row for row in read_table(test_data / "calls/calls.csv") if row["set"] == "live"][:4]
    lines = (f"{row['id']},{test_data / 'calls' / row['clip']},,{row['truth']},<b>$x^\n" for row in rows)
    calls.write_text("id,clip,reference,truth,method\n" + "".join(lines))
    cli.evaluate(workspace.folder, tmp_path / "report.html", calls=calls)
    page = (tmp_path / "report.html").read_text()
    assert "own: blender" in page and "calls: &lt;b&gt;$x^" in page and "<b>" not in page
    assert page.count("data:image/png") == 3


def test_recording_gives_several_heads_and_test_people_are_not_packed(workspace):
    labels = workspace.pack.labels
    assert set(labels.split) == {"train", "val"}
    assert len(labels.split) == len(listed_photos(workspace, "train")) + len(listed_photos(workspace, "val")) + 2


def test_region_labels_mark_the_patches_that_were_replaced(workspace, monkeypatch):
    monkeypatch.setattr(augment, "meeting_filters", lambda image, *_: image)
    monkeypatch.setattr(pasting, "lower_quality", lambda image, _: image)
    pool = FacePool(workspace, look_alikes(workspace, MACHINE), "train")
    samples = SwapSamples(pool, tiny("swap-1", mix={"cross_blend": 1}))
    for group in map(samples.__getitem__, range(8)):
        real, forged = group["heads"].astype(np.float32)
        change = cv2.resize(
            np.abs(real - forged).mean(axis=2)[ARTEFACTS], (11, 11), interpolation=cv2.INTER_AREA
        ).ravel()
        nothing, region = group["regions"]
        assert not nothing.any()
        assert change[region > 0.5].mean() > 2 * change[region < 0.05].mean()


def test_margin_is_added_to_the_angle():
    loss = margin_softmax(torch.tensor([[math.cos(0.7), 0.2]]), torch.tensor([0]), scale=4, margin=0.5)
    assert loss.item() == pytest.approx(np.logaddexp(0, 4 * (0.2 - math.cos(1.2))), rel=1e-5)


@pytest.mark.parametrize(
    "change",
    [
        {"network": "swop"},
        {"steps": 0},
        {"mix": {"rael": 1}},
        {"loss": {"smoothing": 1}},
        {"rates": {"*": -1}},
        {"stage": "pairs"},
        {"model": {"backbone": "vit"}},
        {"optimiser": "adam"},
    ],
)
def test_mistaken_recipe_is_refused(change):
    with pytest.raises(ValueError, match=next(iter(change))):
        tiny("identity", **change)
