"""Exports a workspace's trained network, in each of its sizes."""

from pathlib import Path

import numpy as np

from models import networks
from models.alignment import Crop, lower_face
from models.catalogue import CLEANER, COVER, Network, weights_file
from models.cleaner import Cleaner
from models.cover import CoverNet
from training.data.workspace import Workspace, load_weights
from training.export.graphs import export, export_float
from training.export.transformers import export_transformer
from training.fit import runs
from training.recipe import Recipe
from training.synthesis import augment

_TYPICAL_HEADS = 256


def export_trained(name: str, workspace: Workspace, folder: Path) -> list[Path]:
    """Returns the file of each size."""
    rng, pack = np.random.default_rng(0), workspace.pack
    heads = np.stack([pack.head(row) for row in rng.choice(pack.rows("train", forged=False), _TYPICAL_HEADS)])
    heads[::2] = [augment.augment(head, rng) for head in heads[::2]]
    if name in (CLEANER, COVER):
        tiny, example = (Cleaner(), heads[0]) if name == CLEANER else (CoverNet(), lower_face(Crop.of(heads[0])))
        export_float(load_weights(tiny, workspace.trained(name)), example, file := weights_file(folder, name))
        return [file]
    network, recipe = Network(name), Recipe(**runs(name, workspace)[-1]["recipe"])
    files = {size: weights_file(folder, name, size) for size in recipe.sizes}
    for size, file in files.items():
        if recipe.members:
            export_transformer(network, size, workspace, heads, file)
        else:
            module = load_weights(networks.build(network, **recipe.model), workspace.trained(name))
            export(module, recipe.model, heads, file)
    return list(files.values())
