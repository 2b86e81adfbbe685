"""The base of every network's samples: seeded groups of heads, drawn by a recipe's mix."""

import numpy as np
from numpy.random import Generator, default_rng
from torch.utils.data import Dataset

from training.loop import Group
from training.recipe import Recipe
from training.synthesis.pool import FacePool


class Samples(Dataset[Group]):
    def __init__(self, pool: FacePool, recipe: Recipe) -> None:
        self.pool, self._seed, self.video_share = pool, recipe.seed, recipe.video_share
        absent = {"paired_swap": not len(pool.paired_swaps), "lone_swap": not len(pool.lone_swaps)}
        self._mix = {kind: share for kind, share in recipe.mix.items() if not absent.get(kind)}

    def __getitem__(self, index: int) -> Group:
        return self.draw(default_rng([self._seed, index]))

    def draw(self, rng: Generator) -> Group:
        raise NotImplementedError

    def kind(self, rng: Generator) -> str:
        shares = np.array(list(self._mix.values()))
        return list(self._mix)[rng.choice(len(shares), p=shares / shares.sum())]


class NamedSamples(Samples):
    """Draws from the people who have a label."""

    def __init__(self, pool: FacePool, recipe: Recipe) -> None:
        super().__init__(pool, recipe)
        # The identity model is measured on LFW, so it sees nobody who is in it.
        self.people = sorted(
            name for name in pool.by_person if recipe.network != "identity" or not name.startswith("lfw:")
        )
        self.numbers = {name: number for number, name in enumerate(self.people)}
        self.rows = pool.by_person_fairly(np.concatenate([pool.by_person[name] for name in self.people]))

    def look_alike(self, row: int, rng: Generator) -> int:
        partner = self.pool.partner(row, rng)
        return partner if self.pool.labels.person[partner] in self.numbers else self.rows.draw(rng)

    def named(self, rows: list[int]) -> Group:
        """`people` numbers who each head is, and `teacher` is what the starting model said of the clean photo."""
        return {
            "teacher": self.pool.look_alikes.embeddings[rows].astype(np.float32),
            "people": np.array([self.numbers[person] for person in self.pool.labels.person[rows]]),
        }
