"""The network, the loss and the samples that a recipe asks for."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from models.catalogue import CLEANER, COVER, Network
from models.cleaner import Cleaner
from models.cover import CoverNet
from models.morph import MorphNet
from models.resnet import FaceResNet
from models.tracer import Tracer
from training.cover.task import CoverObjective, CoverSamples
from training.data.workspace import Workspace, load_weights
from training.documents.task import CleanObjective, LinedSamples
from training.identity.task import PersonObjective, PersonSamples
from training.loop import Objective
from training.members import build_member
from training.morph.objectives import PairObjective, TripletObjective
from training.morph.samples import PairSamples, TripletSamples
from training.recipe import Recipe
from training.swap.objective import SwapObjective
from training.swap.samples import SwapSamples
from training.synthesis.generator import FaceAutoencoder
from training.synthesis.generator_task import FaceSamples, RedrawObjective
from training.synthesis.pool import FacePool
from training.synthesis.samples import NamedSamples, Samples
from training.tracing.driver_objective import DriverObjective
from training.tracing.driver_samples import DriverSamples
from training.tracing.objective import TracerObjective
from training.tracing.samples import EmbeddedSamples, TracerSamples, frozen_size


def task(recipe: Recipe, workspace: Workspace, pool: FacePool) -> tuple[Objective, Samples]:
    if recipe.network == "generator":
        return RedrawObjective(FaceAutoencoder(), **recipe.loss), FaceSamples(pool, recipe)
    if recipe.network == CLEANER:
        return CleanObjective(Cleaner()), LinedSamples(pool, recipe)
    if recipe.network == COVER:
        return CoverObjective(CoverNet()), CoverSamples(pool, recipe)
    samples: NamedSamples
    if recipe.members:
        network = Network(recipe.network)
        members = {name: build_member(network, name, each, workspace) for name, each in recipe.members.items()}
        if network is Network.SWAP:
            return SwapObjective(members, recipe, **recipe.loss), SwapSamples(pool, recipe)
        samples = DriverSamples(pool, recipe)
        return DriverObjective(members, recipe, len(samples.people), **recipe.loss), samples
    if size := frozen_size(recipe):
        embedded = EmbeddedSamples(pool, recipe, size, workspace)
        return TracerObjective(Tracer(**recipe.model), torch.from_numpy(embedded.centres), **recipe.loss), embedded
    start = FaceResNet()
    load_weights(start, workspace.start("resnet"))
    pool.look_alikes.fold_into(start)
    if recipe.network == "identity":
        samples = PersonSamples(pool, recipe)
        return PersonObjective(start, _centres(samples, start.project.out_features), **recipe.loss), samples
    if recipe.network == "tracer":
        tracer, samples = Tracer(**recipe.model, start=start), TracerSamples(pool, recipe)
        return TracerObjective(tracer, _centres(samples, tracer.width), **recipe.loss), samples
    morph = MorphNet(**recipe.model, start=start)
    samples = (TripletSamples if recipe.stage == "triplets" else PairSamples)(pool, recipe)
    centres = _centres(samples, morph.trusted.identity.out_features)
    if recipe.stage == "triplets":
        return TripletObjective(morph, centres, **recipe.loss), samples
    return PairObjective(morph, centres, trusted_known=recipe.stage == "trusted", **recipe.loss), samples


def _centres(samples: NamedSamples, width: int) -> Tensor:
    """Each person's class starts where the starting model puts them, in as many copies as fill the embedding."""
    pool = samples.pool
    means = [
        pool.look_alikes.embeddings[pool.by_person[name]].mean(axis=0, dtype=np.float32) for name in samples.people
    ]
    centres = torch.from_numpy(np.stack(means))
    return normalize(centres.repeat(1, width // centres.shape[1]))
