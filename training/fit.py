"""Trains the network that a recipe names. It needs the workspace, and nothing of the service."""

import json
import time
from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from models import networks
from models.catalogue import SHIPPED_WEIGHTS, TRAINING_RECORD, Network, Size, weights_file
from models.resnet import FaceResNet
from training.data.look_alikes import look_alikes
from training.data.workspace import Workspace, load_weights, save_weights
from training.loop import Machine, train
from training.recipe import Recipe, RecipeError
from training.synthesis.pool import FacePool
from training.tasks import task
from training.whitening import finish


def runs(network: str, workspace: Workspace) -> list[dict[str, Any]]:
    """The runs, in order, that made the workspace's weights of a network."""
    record = workspace.record(network)
    return json.loads(record.read_text()) if record.exists() else []


def run_of(recipe: Recipe, workspace: Workspace) -> dict[str, Any] | None:
    return next((run for run in runs(recipe.network, workspace) if Recipe(**run["recipe"]) == recipe), None)


def fit(recipe: Recipe, workspace: Workspace, machine: Machine) -> list[float]:
    """Returns each step's loss."""
    started_s = time.monotonic()
    _check_sources(recipe, workspace)
    pool = FacePool(workspace, look_alikes(workspace, machine), "train")
    torch.manual_seed(recipe.seed)
    objective, samples = task(recipe, workspace, pool)
    earlier = _continue(objective.network, recipe, workspace) if recipe.continues else []
    losses = train(objective, samples, recipe, workspace.checkpoint(recipe.network), machine)
    if isinstance(objective.network, FaceResNet) and (recipe.whitening or recipe.anchor):
        finish(objective.network, samples, recipe, machine)
    save_weights(objective.network, workspace.trained(recipe.network))
    record = {
        "recipe": asdict(recipe),
        "sources": np.unique(pool.labels.source[pool.real]).tolist(),
        "landmarks": "mesh",
        "device": "CPU" if machine.device == "cpu" else torch.cuda.get_device_name(),
        "minutes": round((time.monotonic() - started_s) / 60, 1),
        "losses": [round(float(part.mean()), 4) for part in np.array_split(losses, min(len(losses), 10))],
    }
    workspace.record(recipe.network).write_text(json.dumps([*earlier, record]))
    workspace.checkpoint(recipe.network).unlink(missing_ok=True)
    return losses


def _continue(network: torch.nn.Module, recipe: Recipe, workspace: Workspace) -> list[dict[str, Any]]:
    name = recipe.network
    own = runs(name, workspace)
    earlier = own or json.loads((SHIPPED_WEIGHTS / TRAINING_RECORD).read_text()).get(name)
    had, wanted = _layout(earlier[-1]["recipe"]) if earlier else {}, _layout(asdict(recipe))
    # The shipped members lie in a file each, so some of them can go on alone.
    if not (wanted == had if own else wanted.items() <= had.items()):
        raise RecipeError(f"{name}: there are no weights of this model to continue from. Leave `continues` out.")
    if own:
        load_weights(network, workspace.trained(name))
        return own
    for size in recipe.sizes:
        module, file = network.get_submodule(size if recipe.members else ""), weights_file(SHIPPED_WEIGHTS, name, size)
        if size is Size.SMALL:
            module.load_state_dict(networks.load(Network(name), file).state_dict())
        else:
            load_weights(module, file)
    return list(earlier)


def _layout(recipe: dict[str, Any]) -> dict[str, object]:
    """What decides the shapes of a recipe's weights."""
    members = {name: (each["rank"], each["layers"]) for name, each in recipe.get("members", {}).items()}
    return {"model": recipe.get("model", {}), **members}


def _check_sources(recipe: Recipe, workspace: Workspace) -> None:
    if (recipe.mix.get("generated") or recipe.mix.get("seamless")) and not runs("generator", workspace):
        raise RecipeError(f"{recipe.network}: its mix has generated faces. Name the generator's recipe too.")
    if recipe.mix.get("rendered") and not workspace.renders("train").exists():
        raise RecipeError(f"{recipe.network}: its mix has rendered faces. Run `unmask-train render` first.")
