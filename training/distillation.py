"""Teachers and students that learn from the same batches."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from models.vit import FaceViT
from training.loop import Batch, Objective
from training.recipe import Recipe


class Answer(NamedTuple):
    scores: Tensor
    summary: Tensor
    """What the last layer read."""


class Distillation(Objective):
    """The sum of the members' losses. A teacher that has had its steps goes on answering, and learns no more.

    A subclass keeps its own layers in a `ModuleDict` by member too, which is how the loop tells whose they are.
    """

    network: nn.ModuleDict

    def __init__(self, networks: dict[str, FaceViT], recipe: Recipe) -> None:
        super().__init__()
        self.network, self.by_name, self.recipe = nn.ModuleDict(networks), networks, recipe
        shares = {name: member.teaches for name, member in recipe.members.items() if member.teaches}
        self.teachers = {name: shares[name] / sum(shares.values()) for name in shares}
        self.first_teacher = max(shares, key=shares.__getitem__, default=None)

    def supervised(self, name: str, batch: Batch) -> tuple[Tensor, Answer]:
        """A member's loss on the labels, and its answer."""
        raise NotImplementedError

    def distilled(self, name: str, supervised: Tensor, own: Answer, target: Answer, batch: Batch) -> Tensor:
        """A student's whole loss. `target` has the teachers' weighted scores, and the weightiest one's summary."""
        raise NotImplementedError

    def ramp(self, share: float) -> float:
        """Rises from 0 to 1 over that share of the run."""
        return min(self.step / (share * self.recipe.steps), 1)

    def forward(self, batch: Batch) -> Tensor:
        losses, answers = {}, {}
        for name in self.network:
            with torch.set_grad_enabled(self.step < self.recipe.steps_of(name)):
                losses[name], answers[name] = self.supervised(name, batch)
        if self.first_teacher:
            scores = torch.stack([share * answers[name].scores for name, share in self.teachers.items()]).sum(dim=0)
            target = Answer(scores.detach(), answers[self.first_teacher].summary.detach())
            for name in losses.keys() - self.teachers.keys():
                losses[name] = self.distilled(name, losses[name], answers[name], target, batch)
        return torch.stack(list(losses.values())).sum()
