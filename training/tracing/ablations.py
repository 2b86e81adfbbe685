"""Short runs of one recipe with one thing changed, measured on validation people. No weights are kept."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from models.arrays import Floats, Image
from models.catalogue import SHIPPED_WEIGHTS, Size
from models.tracer import Tracer
from training.calibration.fitting import staged
from training.calibration.readings import read_drivers
from training.calibration.validation import Sample
from training.data.look_alikes import look_alikes
from training.data.workspace import Workspace
from training.loop import Machine, train
from training.recipe import Recipe, RecipeError
from training.report import Section
from training.synthesis.pool import FacePool
from training.tasks import task
from training.tracing.calibration import mean_embeddings
from training.tracing.samples import frozen_size
from training.tracing.trials import SYNTHESISED

_HEADS_A_BATCH = 64


def variants(recipe: Recipe) -> Iterator[tuple[str, Recipe]]:
    yield "the recipe", recipe
    yield "never a reference (S3)", replace(recipe, loss=recipe.loss | {"references": 0})
    yield "the paper's s and m", replace(recipe, loss=recipe.loss | {"scale": 64, "margin": 0.5})
    yield "plain softmax", replace(recipe, loss=recipe.loss | {"plain": 1})
    for choice in ("projection", "cross_attention", "none"):
        yield f"disentangler: {choice}", replace(recipe, model=recipe.model | {"disentangler": choice})
    if not frozen_size(recipe):
        for kind in ("paired_swap", *SYNTHESISED):
            yield f"{kind} alone", replace(recipe, mix={"real": 0.25, kind: 0.75})
        for choice in ("dlib", "resnet18", "vit"):
            yield f"backbone: {choice}", replace(recipe, model=recipe.model | {"backbone": choice})


class _Trials:
    """The gallery has one photo a person, and no call is made from it."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        photos = [each for each in samples if each.is_reference and not each.forgery]
        self.gallery = {each.person: each for each in photos}
        self.calls = [
            each
            for each in samples
            if not each.is_reference and each.person in self.gallery and each.photo != self.gallery[each.person].photo
        ]

    @cached_property
    def heads(self) -> list[int]:
        return [head for each in (*self.gallery.values(), *self.calls) for head in each.heads]

    @cached_property
    def kinds(self) -> dict[str, Floats]:
        kinds = np.array([each.forgery or "unswapped" for each in self.calls])
        return {kind: kinds == kind for kind in np.unique(kinds).tolist()}

    @torch.no_grad()
    def top_1(self, tracer: Tracer, embeddings: Floats) -> list[str]:
        """With the reference and without. The worn face's owner is left out of both rankings."""

        def disentangled(*pair: Floats) -> Floats:
            return tracer.disentangler.cpu()(torch.from_numpy(np.stack(pair, axis=1))).numpy()  # type: ignore[no-any-return]

        photos, calls = (mean_embeddings(each, embeddings) for each in (list(self.gallery.values()), self.calls))
        is_own, is_worn = (
            np.array([getattr(each, role) for each in self.calls])[:, None] == np.array(list(self.gallery))
            for role in ("person", "other")
        )
        hits = []
        for references in (is_worn @ photos, 0 * calls):
            cosines = disentangled(calls, references) @ disentangled(photos, 0 * photos).T
            hits.append(np.where(is_worn, -1, cosines).argmax(axis=1) == is_own.argmax(axis=1))
        return [" / ".join(f"{100 * each[kind].mean():.1f}" for each in hits) for kind in self.kinds.values()]


@torch.no_grad()
def _extract(tracer: Tracer, heads: Image, wanted: Sequence[int], machine: Machine) -> Floats:
    embeddings = np.zeros((len(heads), tracer.width), np.float32)
    for part in np.array_split(wanted, len(wanted) // _HEADS_A_BATCH + 1):
        with machine.half_precision():
            embeddings[part] = tracer(torch.from_numpy(heads[part]).to(machine.device)).float().cpu().numpy()
    return embeddings


def ablate(recipe: Recipe, workspace: Workspace, machine: Machine, only: str = "") -> Section:
    """`only` keeps the variants whose names hold it."""
    if recipe.network != "tracer":
        raise RecipeError(f"{recipe.network}: ablations are of a tracer's recipe.")
    pool, validation = FacePool(workspace, look_alikes(workspace, machine), "train"), staged(workspace, "val")
    trials, size = _Trials(validation.samples), frozen_size(recipe)
    drivers = read_drivers(validation, SHIPPED_WEIGHTS, size or Size.SMALL)
    rows = [(f"the {size or Size.SMALL} driver network alone", *trials.top_1(Tracer(Size.SMALL, "none"), drivers))]
    for name, variant in variants(replace(recipe, continues=False)):
        if only in name and (name != "paired_swap alone" or len(pool.paired_swaps)):
            torch.manual_seed(variant.seed)
            objective, samples = task(variant, workspace, pool)
            with tempfile.TemporaryDirectory(dir=workspace.folder) as scratch:
                train(objective, samples, variant, Path(scratch, "checkpoint"), machine)
            tracer = objective.network.eval()
            assert isinstance(tracer, Tracer)
            embeddings = drivers if size else _extract(tracer, validation.heads, trials.heads, machine)
            rows.append((name, *trials.top_1(tracer, embeddings)))
    note = f"Top-1 among {len(trials.gallery)} people, with the reference (S1) / without (S2), "
    note += f"after {recipe.steps} steps of {recipe.groups} groups."
    return Section("Ablations", note, ("", *(f"{kind} ({own.sum()})" for kind, own in trials.kinds.items())), rows)
