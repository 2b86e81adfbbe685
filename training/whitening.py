"""Reshapes a trained network's last layer, so that a plain cosine compares its embeddings well."""

import torch
from torch import Tensor
from torch.utils.data import Dataset

from models.resnet import FaceResNet
from training.loop import Group, Machine, batches
from training.recipe import Recipe

_STEPS = 120


def whitening(embeddings: Tensor, floor: float) -> Tensor:
    """Damps the directions that vary most. `floor`, in mean variances, keeps the faint ones from being blown up."""
    variances, directions = torch.linalg.eigh(embeddings.T.cov())
    matrix: Tensor = directions * (variances / variances.mean() + floor) ** -0.5 @ directions.T
    return matrix


@torch.no_grad()
def finish(network: FaceResNet, samples: Dataset[Group], recipe: Recipe, machine: Machine) -> None:
    """Applies the recipe's `whitening` and `anchor`, by the embeddings of its first batches."""
    steps = range(min(recipe.steps, _STEPS))
    with machine.half_precision():
        embeddings = torch.cat(
            [network(each["heads"]).float() for each in batches(samples, recipe.groups, steps, machine)]
        )
    weight, bias = network.project.weight, network.project.bias
    if recipe.whitening:
        centre, matrix = embeddings.mean(dim=0), whitening(embeddings, 1 / recipe.whitening)
        weight.copy_(matrix.T @ weight)
        bias.copy_((bias - centre) @ matrix)
        embeddings = (embeddings - centre) @ matrix
    if recipe.anchor:
        # A cosine forgets how far a face lies from the average one. A constant in place of the faintest direction
        # brings that back: the larger it is, the more the cosine ranks pairs as their distance does.
        directions = torch.linalg.eigh(embeddings.T @ embeddings).eigenvectors
        weight.copy_(directions.T @ weight)
        bias.copy_(bias @ directions)
        weight[0], bias[0] = 0, recipe.anchor * embeddings.norm(dim=1).mean()
