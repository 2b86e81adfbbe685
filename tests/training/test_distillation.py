import pytest
import torch

from models.catalogue import Network
from monitor.core.errors import InputError
from tests.training.recipes import MACHINE, tiny
from training.data.look_alikes import look_alikes
from training.data.trunks import trunk_weights
from training.data.workspace import Workspace
from training.loop import batches
from training.recipe import read_recipe
from training.synthesis.pool import FacePool
from training.tasks import task


def gradients(recipe, workspace, step):
    """Of each member's last layer, or None where it does not learn."""
    objective, samples = task(recipe, workspace, FacePool(workspace, look_alikes(workspace, MACHINE), "train"))
    torch.manual_seed(1)
    for network in objective.network.values():
        torch.nn.init.normal_(network.readout.weight, std=0.1)
    objective.step = step
    objective(next(batches(samples, 3, range(1), MACHINE))).backward()
    return {name: each.readout.weight.grad for name, each in objective.network.items()}


@pytest.mark.parametrize(("name", "term"), [("swap", "logits"), ("driver", "similarities")])
def test_student_follows_its_teacher_and_the_teacher_does_not_follow_it(workspace, tiny_trunks, name, term):
    members = {"small": {}, "base": {"rank": 2, "teaches": 1}}
    alone, taught = (gradients(tiny(name, members=members, loss={term: each}), workspace, 5) for each in (0, 1))
    assert torch.equal(alone["base"], taught["base"])
    assert not torch.allclose(alone["small"], taught["small"])


def test_teacher_stops_learning_after_its_own_steps(workspace, tiny_trunks):
    recipe = tiny("swap", members={"small": {}, "siglip": {"rank": 2, "teaches": 1, "steps": 4}})
    before, after = (gradients(recipe, workspace, step) for step in (3, 4))
    assert before["siglip"].any() and after["small"].any() and after["siglip"] is None


def test_lower_blocks_learn_more_slowly_unless_the_rates_name_them():
    recipe = tiny("swap", learning_rate=1, layer_decay=0.5, rates={"*norm*": 3})
    names = "blocks.11.mlp.fc1.weight", "blocks.9.mlp.fc1.weight", "pos_embed", "blocks.0.norm1.bias"
    assert [recipe.rate_of(f"network.small.trunk.{each}") for each in names] == [1, 0.25, 0.5**11, 3]


@pytest.mark.parametrize(
    "members",
    [
        "huge = { rank = 4 }",
        "large = { rank = 4 }",
        "base = {}",
        "base = 4",
        "base = { rank = -1 }",
        "base = { rnak = 4 }",
        "base = { rank = 4, layers = ['mlp'] }",
        "small = { rank = 4 }",
        "small = { teaches = 1 }",
        "small = { steps = 1 }",
    ],
)
def test_mistaken_members_are_refused(members, tmp_path):
    file = tmp_path / "driver.toml"
    file.write_text(text := "network = 'driver'\nsteps = 2\ngroups = 2\nlearning_rate = 1\n[members]\n")
    assert list(read_recipe(file).members) == ["small"]
    file.write_text(text + members)
    with pytest.raises(InputError, match="not a usable recipe"):
        read_recipe(file)


def test_adapter_is_not_trained_over_another_trunk_than_the_service_fetches(tmp_path):
    Workspace(tmp_path).start("base").write_bytes(b"another model")
    with pytest.raises(InputError, match="not the facebook/dinov2-base"):
        trunk_weights(Network.SWAP, "base", Workspace(tmp_path))
