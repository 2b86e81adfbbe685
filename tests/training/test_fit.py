import json
import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from monitor.inference.engine import Engine
from monitor.replay import Replayer
from tests.conftest import ROOT
from training import loop
from training.fit import fit, run_of
from training.loop import Machine
from training.objectives import margin_softmax
from training.recipe import RecipeError, read_recipe
from training.release import release
from training.samples import Samples

MACHINE = Machine("cpu", workers=0)


def tiny(name, **changes):
    return replace(read_recipe(ROOT / f"config/recipes/{name}.toml"), **{"steps": 10, "groups": 2} | changes)


@pytest.mark.parametrize("name", sorted(each.stem for each in (ROOT / "config/recipes").glob("*.toml")))
def test_each_recipe_lowers_its_loss(workspace, name, monkeypatch):
    # Ten steps on fresh samples would show only noise, so every step sees the same batch.
    draw = Samples.__getitem__
    monkeypatch.setattr(Samples, "__getitem__", lambda samples, index: draw(samples, index % 2))
    losses = fit(tiny(name), workspace, MACHINE)
    assert losses[-1] < 0.9 * losses[0]
    assert run_of(tiny(name), workspace) and not run_of(tiny(name, seed=1), workspace)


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


def test_margin_is_added_to_the_angle():
    loss = margin_softmax(torch.tensor([[math.cos(0.7), 0.2]]), torch.tensor([0]), scale=4, margin=0.5)
    assert loss.item() == pytest.approx(np.logaddexp(0, 4 * (0.2 - math.cos(1.2))), rel=1e-5)


@pytest.mark.parametrize(
    "change", [{"network": "swop"}, {"steps": 0}, {"mix": {"rael": 1}}, {"loss": {"smoothing": 1}}]
)
def test_mistaken_recipe_is_refused(change):
    with pytest.raises(ValueError, match=next(iter(change))):
        tiny("identity", **change)
