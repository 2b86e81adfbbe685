"""The one training loop: seeded, in bf16, on a CPU or CUDA, with a checkpoint that survives a kill."""

import math
import os
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TypeAlias

import cv2
import torch
from rich.progress import Progress, TextColumn
from timm.optim.lookahead import Lookahead
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.utils.data import DataLoader, Dataset

from models.arrays import Floats
from training.recipe import Recipe, RecipeError

Group: TypeAlias = dict[str, Floats]
Batch: TypeAlias = dict[str, Tensor]
_CHECKPOINT_EVERY_S = 60
_LEAST_RATE = 1e-6


@dataclass(frozen=True)
class Machine:
    device: str = field(default_factory=lambda: "cuda" if torch.cuda.is_available() else "cpu")
    workers: int = max((os.cpu_count() or 1) - 1, 1)

    def half_precision(self) -> torch.autocast:
        # Without the instructions, bf16 is emulated and many times slower than fp32.
        native = self.device != "cpu" or torch.cpu._is_avx512_bf16_supported()
        return torch.autocast(torch.device(self.device).type, torch.bfloat16, enabled=native)


class Objective(nn.Module):
    """A network with whatever else its loss needs. Calling it on a batch gives the loss."""

    network: nn.Module
    step = 0
    """Of the run, which the loop keeps up to date."""

    def finish(self) -> None:
        """Called once, after the last step."""


def batches(samples: Dataset[Group], groups: int, steps: range, machine: Machine) -> Iterator[Batch]:
    """Group `n` depends on `n` and the seed alone, so a resumed run sees what an unbroken one would."""
    cv2.setNumThreads(1)
    loader = DataLoader(
        samples,
        groups,
        sampler=range(steps.start * groups, steps.stop * groups),
        num_workers=machine.workers,
        pin_memory=machine.device != "cpu",
        prefetch_factor=4 if machine.workers else None,
    )
    for batch in loader:
        yield {name: value.to(machine.device, non_blocking=True).flatten(0, 1) for name, value in batch.items()}


def optimiser_for(objective: Objective, recipe: Recipe) -> Optimizer:
    groups: dict[tuple[float, float, str], list[nn.Parameter]] = {}
    for name, parameter in objective.named_parameters():
        rate = recipe.rate_of(name)
        parameter.requires_grad = rate > 0
        if rate:
            decay = recipe.weight_decay if parameter.ndim > 1 else 0
            groups.setdefault((rate, decay, recipe.member_of(name)), []).append(parameter)
    options = [
        {"params": each, "peak": rate, "weight_decay": decay, "member": member}
        for (rate, decay, member), each in groups.items()
    ]
    if recipe.optimiser == "ranger":
        return Lookahead(torch.optim.RAdam(options, betas=(0.95, 0.999), decoupled_weight_decay=True))
    if recipe.optimiser == "sgd":
        return torch.optim.SGD(options, momentum=0.9)
    return torch.optim.AdamW(options, betas=(0.9, 0.99), fused=True)


def rate_share(recipe: Recipe, step: int, member: str = "") -> float:
    """The share of the peak learning rate at a step."""
    if recipe.decay_every:
        return max(0.9 ** (step // recipe.decay_every), _LEAST_RATE / recipe.learning_rate)
    done = (step + 0.5) / recipe.steps_of(member)
    return min(done / 0.05, 1) * (1 + math.cos(math.pi * done)) / 2


def descend(objective: Objective, optimiser: Optimizer, batch: Batch, recipe: Recipe, machine: Machine) -> Tensor:
    """One step. Returns the loss."""
    for group in optimiser.param_groups:
        group["lr"] = group["peak"] * rate_share(recipe, objective.step, group["member"])
    with machine.half_precision():
        loss: Tensor = objective(batch)
    optimiser.zero_grad()
    loss.backward()
    for member in recipe.members or [""]:
        own = [each for group in optimiser.param_groups if group["member"] == member for each in group["params"]]
        nn.utils.clip_grad_norm_(own, 1.0)
    optimiser.step()
    return loss.detach()


def train(
    objective: Objective, samples: Dataset[Group], recipe: Recipe, checkpoint: Path, machine: Machine
) -> list[float]:
    """Returns each step's loss."""
    objective.to(machine.device).train()
    optimiser = optimiser_for(objective, recipe)
    losses = torch.zeros(recipe.steps, device=machine.device)
    first = 0
    if checkpoint.exists():
        state = torch.load(checkpoint, machine.device, weights_only=True)
        if state["recipe"] != asdict(recipe):
            raise RecipeError(f"{checkpoint}: it belongs to another recipe. Delete it to start afresh.")
        objective.load_state_dict(state["objective"])
        optimiser.load_state_dict(state["optimiser"])
        first, losses = state["step"], state["losses"]
    saved_at = time.monotonic()
    with Progress(*Progress.get_default_columns(), TextColumn("loss {task.fields[loss]:.3f}")) as progress:
        bar = progress.add_task(recipe.network, total=recipe.steps, completed=first, loss=math.nan)
        for step, batch in enumerate(batches(samples, recipe.groups, range(first, recipe.steps), machine), first):
            torch.manual_seed(recipe.seed * recipe.steps + step)
            objective.step = step
            losses[step] = descend(objective, optimiser, batch, recipe, machine)
            progress.advance(bar)
            if step % 20 == 0:  # reading the loss waits for the GPU
                progress.update(bar, loss=losses[max(step - 20, 0) : step + 1].mean().item())
            if time.monotonic() - saved_at > _CHECKPOINT_EVERY_S:
                parts = {"objective": objective.state_dict(), "optimiser": optimiser.state_dict()}
                partial = checkpoint.with_suffix(".partial")
                torch.save({"recipe": asdict(recipe), "step": step + 1, "losses": losses, **parts}, partial)
                partial.replace(checkpoint)
                saved_at = time.monotonic()
    objective.finish()
    return losses.tolist()
