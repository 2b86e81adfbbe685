"""The evaluations that look into the tracer: its clusters, its saliency, and how it bears a crafted perturbation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
from matplotlib.figure import Figure
from sklearn.manifold import TSNE
from torch import Tensor, nn

from models.arrays import Image
from training.report import Section, panels, sweep
from training.tracing.ranking import Reader
from training.tracing.trials import Trial

_PEOPLE_PLOTTED, _SALIENCY_TRIALS, _PERTURBED_TRIALS, _ATTACK_STEPS = 10, 6, 24, 10
_BUDGETS = (0, 1, 2, 4)


def clusters(readers: Sequence[Reader], gallery: Mapping[str, Image], trials: Sequence[Trial]) -> Section:
    people = list(dict.fromkeys(each.driver for each in trials))[:_PEOPLE_PLOTTED]
    trials = [each for each in trials if each.driver in people]
    colours = [f"C{people.index(name)}" for name in (*people, *(each.driver for each in trials))]
    figure, grid = panels([each.name for each in readers], sharey=False)
    for axes, reader in zip(grid, readers, strict=True):
        drivers = reader.read([*(gallery[name] for name in people), *(each.image for each in trials)])
        x, y = TSNE(perplexity=min(10, len(drivers) - 1), metric="cosine", random_state=0).fit_transform(drivers).T
        axes.scatter(x[len(people) :], y[len(people) :], 14, colours[len(people) :])
        axes.scatter(x[: len(people)], y[: len(people)], 170, colours[: len(people)], marker="*", edgecolors="black")
        axes.set(xticks=[], yticks=[])
    return Section(
        "t-SNE", "A colour is a driver: dots are their swaps, and the star is their watchlist photo.", plot=figure
    )


def _gradient(network: nn.Module, pixels: Tensor, trials: Sequence[Trial], gallery: Mapping[str, Image]) -> Tensor:
    """Of each suspect's cosine with its driver's entry."""
    with torch.no_grad():
        entries = network(torch.from_numpy(np.stack([gallery[each.driver] for each in trials])))
    pixels = pixels.detach().requires_grad_()
    return torch.autograd.grad(torch.cosine_similarity(network(pixels), entries).sum(), pixels)[0]


def _pixels(trials: Sequence[Trial]) -> Tensor:
    return torch.from_numpy(np.stack([each.image for each in trials])).float()


def saliency(network: nn.Module, gallery: Mapping[str, Image], trials: Sequence[Trial]) -> Section:
    trials = trials[:_SALIENCY_TRIALS]
    figure = Figure((10, 3.6), layout="constrained")
    grid = figure.subplots(2, len(trials), squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    maps = _gradient(network, _pixels(trials), trials, gallery).abs().sum(dim=3)
    for (above, below), trial, heat in zip(grid.T, trials, maps, strict=True):
        above.imshow(trial.image)
        below.imshow(trial.image.mean(axis=2), cmap="gray")
        below.imshow(cv2.GaussianBlur(heat.numpy(), (0, 0), 4), cmap="inferno", alpha=0.6)
    return Section("Saliency", "The gradient of the cosine with the driver's watchlist photo.", plot=figure)


def perturbations(
    network: nn.Module, readers: Sequence[Reader], gallery: Mapping[str, Image], trials: Sequence[Trial]
) -> Section:
    trials = trials[:_PERTURBED_TRIALS]
    clean, curves = _pixels(trials), dict[str, dict[float, float]]()
    for budget in _BUDGETS:
        pixels = clean
        for _ in range(_ATTACK_STEPS if budget else 0):
            pixels = pixels - budget / 4 * _gradient(network, pixels, trials, gallery).sign()
            pixels = pixels.clamp(clean - budget, clean + budget).clamp(0, 255)
        changed = [
            replace(each, image=image) for each, image in zip(trials, pixels.round().byte().numpy(), strict=True)
        ]
        for reader in readers:
            curves.setdefault(reader.name, {})[budget] = reader.top_1(gallery, changed)
    note = (
        f"{_ATTACK_STEPS} steps of PGD on the aligned heads of {len(trials)} swaps, with the weights and the driver's "
        "watchlist photo known. No codec follows it."
    )
    return sweep("A crafted perturbation", note, "grey levels", {"synthesised swaps": curves})
