"""The evaluations that look into the tracer: its clusters, its saliency, and how it bears a crafted perturbation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
from matplotlib.figure import Figure
from sklearn.manifold import TSNE
from torch import Tensor

from models.arrays import Image
from models.tracer import Tracer
from training.report import Section, panels, sweep
from training.tracing.ranking import Reader
from training.tracing.trials import Trial

_PEOPLE_PLOTTED, _SALIENCY_TRIALS, _PERTURBED_TRIALS, _ATTACK_STEPS = 10, 6, 24, 10
_BUDGETS = (0, 1, 2, 4, 8, 15)


def clusters(readers: Sequence[Reader], gallery: Mapping[str, Image], trials: Sequence[Trial]) -> Section:
    people = list(dict.fromkeys(each.driver for each in trials))[:_PEOPLE_PLOTTED]
    trials = [each for each in trials if each.driver in people]
    colours = [f"C{people.index(name)}" for name in (*people, *(each.driver for each in trials))]
    figure, grid = panels([each.name for each in readers], sharey=False)
    for axes, reader in zip(grid, readers, strict=True):
        entries, suspects = (
            reader.read([gallery[name] for name in people]),
            reader.read([each.image for each in trials]),
        )
        references = reader.read([each.image if each.reference is None else each.reference for each in trials])
        references = references * np.array([[each.reference is not None] for each in trials])
        drivers = np.vstack([reader.disentangle(entries, None), reader.disentangle(suspects, references)])
        x, y = TSNE(perplexity=min(10, len(drivers) - 1), metric="cosine", random_state=0).fit_transform(drivers).T
        axes.scatter(x[len(people) :], y[len(people) :], 14, colours[len(people) :])
        axes.scatter(x[: len(people)], y[: len(people)], 170, colours[: len(people)], marker="*", edgecolors="black")
        axes.set(xticks=[], yticks=[])
    return Section(
        "t-SNE", "A colour is a driver: dots are their swaps, and the star is their watchlist photo.", plot=figure
    )


def _closeness(
    tracer: Tracer, pixels: Tensor, trials: Sequence[Trial], gallery: Mapping[str, Image], *, whole: bool
) -> Tensor:
    """The sum of each suspect's cosine with its driver's entry; without `whole`, before the disentangler."""
    with torch.no_grad():
        entries = tracer(torch.from_numpy(np.stack([gallery[each.driver] for each in trials])))
        references = tracer(
            torch.from_numpy(np.stack([each.reference for each in trials if each.reference is not None]))
        )
    suspects = tracer(pixels)
    if whole:
        suspects = tracer.disentangler(torch.stack([suspects, references], dim=1))
        entries = tracer.disentangler(torch.stack([entries, 0 * entries], dim=1))
    return torch.cosine_similarity(suspects, entries).sum()


def _gradient(
    tracer: Tracer, pixels: Tensor, trials: Sequence[Trial], gallery: Mapping[str, Image], *, whole: bool = True
) -> Tensor:
    pixels = pixels.detach().requires_grad_()
    return torch.autograd.grad(_closeness(tracer, pixels, trials, gallery, whole=whole), pixels)[0]


def _pixels(trials: Sequence[Trial]) -> Tensor:
    return torch.from_numpy(np.stack([each.image for each in trials])).float()


def saliency(tracer: Tracer, gallery: Mapping[str, Image], trials: Sequence[Trial]) -> Section:
    trials = trials[:_SALIENCY_TRIALS]
    figure = Figure((10, 5.4), layout="constrained")
    grid = figure.subplots(3, len(trials), squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    maps = [
        _gradient(tracer, _pixels(trials), trials, gallery, whole=whole).abs().sum(dim=3) for whole in (False, True)
    ]
    for column, trial, *own in zip(grid.T, trials, *maps, strict=True):
        column[0].imshow(trial.image)
        for axes, heat in zip(column[1:], own, strict=True):
            axes.imshow(trial.image.mean(axis=2), cmap="gray")
            axes.imshow(cv2.GaussianBlur(heat.numpy(), (0, 0), 4), cmap="inferno", alpha=0.6)
    for axes, label in zip(grid[:, 0], ("the swap", "extractor alone", "disentangled"), strict=True):
        axes.set_ylabel(label)
    return Section("Saliency", "The gradient of the cosine with the driver's watchlist photo.", plot=figure)


def perturbations(
    tracer: Tracer, readers: Sequence[Reader], gallery: Mapping[str, Image], trials: Sequence[Trial]
) -> Section:
    trials = trials[:_PERTURBED_TRIALS]
    clean, curves = _pixels(trials), dict[str, dict[float, float]]()
    for budget in _BUDGETS:
        pixels = clean
        for _ in range(_ATTACK_STEPS if budget else 0):
            pixels = pixels - budget / 4 * _gradient(tracer, pixels, trials, gallery).sign()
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
