"""Short runs of one recipe with one thing changed, measured on validation people. No weights are kept."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch
from numpy.random import default_rng

from models.arrays import Floats, Image
from models.tracer import Tracer
from monitor.inference.engine import Engine
from training.data.look_alikes import look_alikes
from training.data.workspace import Workspace
from training.loop import Machine, train
from training.recipe import Recipe, RecipeError
from training.report import Section
from training.synthesis.pool import FacePool
from training.tasks import task
from training.tracing.ranking import Reader, controls, scenarios
from training.tracing.trials import SYNTHESISED, gallery_of, own_swaps, packed_sitters, synthesise

_MOST_PEOPLE = 150
_OF_TWO_VIEWS = ("head_pairs", "head_teacher", "face_teacher")


def variants(recipe: Recipe) -> Iterator[tuple[str, Recipe]]:
    yield "the recipe: every method", recipe
    for kind in ("paired_swap", *SYNTHESISED):
        yield f"{kind} alone", replace(recipe, mix={"real": 0.25, kind: 0.75})
    yield "never a reference (S3)", replace(recipe, loss=recipe.loss | {"references": 0})
    yield "the paper's s and m", replace(recipe, loss=recipe.loss | {"scale": 64, "margin": 0.5})
    yield "plain softmax", replace(recipe, loss=recipe.loss | {"plain": 1})
    for choice in ("projection", "cross_attention", "none"):
        yield f"disentangler: {choice}", replace(recipe, model=recipe.model | {"disentangler": choice})
    loss = {name: weight for name, weight in recipe.loss.items() if name not in _OF_TWO_VIEWS}
    for choice in ("dlib", "resnet18", "vit"):
        yield f"backbone: {choice}", replace(recipe, model=recipe.model | {"backbone": choice}, loss=loss)


def _reader(tracer: Tracer, machine: Machine) -> Reader:
    @torch.no_grad()
    def embed(heads: Image) -> Floats:
        with machine.half_precision():
            return tracer(torch.from_numpy(heads).to(machine.device)).float().cpu().numpy()  # type: ignore[no-any-return]

    @torch.no_grad()
    def disentangle(embeddings: Floats, references: Floats | None) -> Floats:
        pairs = [torch.from_numpy(each) for each in (embeddings, 0 * embeddings if references is None else references)]
        return tracer.disentangler(torch.stack(pairs, dim=1).to(machine.device)).cpu().numpy()  # type: ignore[no-any-return]

    return Reader("tracer", embed, disentangle)


def ablate(recipe: Recipe, workspace: Workspace, machine: Machine, only: str = "") -> Section:
    """`only` keeps the variants whose names hold it."""
    if recipe.network != "tracer":
        raise RecipeError(f"{recipe.network}: ablations are of a tracer's recipe.")
    known, rng = look_alikes(workspace, machine), default_rng(0)
    pool, held_out = FacePool(workspace, known, "train"), FacePool(workspace, known, "val")
    names = [name for name, rows in held_out.by_person.items() if len(rows) > 1]
    with_swaps = set(held_out.labels.person[held_out.paired_swaps])
    drivers = packed_sitters(held_out, [name for name in names if name in with_swaps])
    sitters = packed_sitters(held_out, [name for name in names if name not in with_swaps][:_MOST_PEOPLE], photos=2)
    sets = {method: (gallery_of(drivers), trials) for method, trials in own_swaps(drivers).items()}
    sets |= {
        kind: (gallery_of(sitters), synthesise(sitters, sitters, kind, pool.synthesizer, rng))
        for kind in SYNTHESISED
        if sitters[1:]
    }

    def cells(readers: list[Reader]) -> list[str]:
        return [" / ".join(f"{100 * each.top_1(*pair):.0f}" for each in readers) for pair in sets.values()]

    rows = [(each.name, *cells(scenarios(each))) for each in controls(Engine(identity_model="builtin", device="cpu"))]
    for name, variant in variants(replace(recipe, continues=False)):
        if only in name and (name != "paired_swap alone" or len(pool.paired_swaps)):
            torch.manual_seed(variant.seed)
            objective, samples = task(variant, workspace, pool)
            with tempfile.TemporaryDirectory(dir=workspace.folder) as scratch:
                train(objective, samples, variant, Path(scratch, "checkpoint"), machine)
            assert isinstance(objective.network, Tracer)
            rows.append((name, *cells(scenarios(_reader(objective.network.eval(), machine)))))
    note = f"Top-1 with / without the reference, after {recipe.steps} steps of {recipe.groups} groups. "
    note += "The data's own swaps are each person's least recognisable."
    columns = ("", *(f"{name} ({len(trials)} in {len(gallery)})" for name, (gallery, trials) in sets.items()))
    return Section("Transfer between methods, and ablations", note, columns, rows)
