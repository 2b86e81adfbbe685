import math
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from monitor.core.errors import InputError
from tests.conftest import ROOT
from tests.training.recipes import MACHINE, tiny
from training import loop
from training.data.packing import listed_photos
from training.data.workspace import Workspace
from training.fit import fit, run_of
from training.losses import margin_softmax
from training.recipe import RecipeError
from training.synthesis.samples import Samples


@pytest.mark.parametrize("name", sorted(each.stem for each in (ROOT / "config/recipes").glob("*.toml")))
def test_each_recipe_lowers_its_loss(workspace, tiny_trunks, name, monkeypatch):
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


def test_pack_that_is_cut_short_is_refused(workspace, tmp_path):
    shutil.copy(workspace.folder / "heads.npz", tmp_path)
    (tmp_path / "heads.rgb").write_bytes(workspace.pack.head(0).tobytes())
    with pytest.raises(InputError, match="cut short"):
        fit(tiny("identity"), Workspace(tmp_path), MACHINE)


def test_run_continues_only_from_weights_of_the_same_members(workspace, tiny_trunks):
    fit(tiny("driver", steps=1), workspace, MACHINE)
    before = load_file(workspace.trained("driver"))["base.readout.weight"].clone()
    fit(tiny("driver", steps=1, seed=1, continues=True, rates={"*readout*": 0}), workspace, MACHINE)
    assert torch.equal(load_file(workspace.trained("driver"))["base.readout.weight"], before)
    with pytest.raises(RecipeError, match="no weights of this model"):
        fit(tiny("driver", continues=True, members={"base": {"rank": 2}}), workspace, MACHINE)


def test_recording_gives_several_heads_and_test_people_are_not_packed(workspace):
    labels = workspace.pack.labels
    assert set(labels.split) == {"train", "val"}
    assert len(labels.split) == len(listed_photos(workspace, "train")) + len(listed_photos(workspace, "val")) + 2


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
        {"members": {"small": {}}},
    ],
)
def test_mistaken_recipe_is_refused(change):
    with pytest.raises(ValueError, match=next(iter(change))):
        tiny("identity", **change)
