"""The base of every network's samples: seeded groups of heads, drawn by a recipe's mix."""

import numpy as np
from numpy.random import Generator, default_rng
from torch.utils.data import Dataset

from training.loop import Group
from training.recipe import Recipe, RecipeError
from training.synthesis.pool import FacePool

# These two sets label pictures and clips, not people.
_UNNAMED = ("fairface:", "uadfv:")
# The identity model is measured on LFW, so it sees nobody who is in it, or may be.
_LEFT_OUT = {"identity": ("lfw:", "celeba:"), "morph": ("celeba:",)}


class Samples(Dataset[Group]):
    def __init__(self, pool: FacePool, recipe: Recipe) -> None:
        self.pool, self._seed, self.video_share = pool, recipe.seed, recipe.video_share
        needs = {"paired_swap": pool.paired_swaps, "lone_swap": pool.lone_swaps, "restored": pool.stylegan_faces}
        self._mix = {kind: share for kind, share in recipe.mix.items() if len(needs.get(kind, pool.real))}
        if not sum(self._mix.values()):
            raise RecipeError(f"{recipe.network}: the pack has none of the swaps that its mix names. Add other kinds.")

    def __getitem__(self, index: int) -> Group:
        return self.draw(default_rng([self._seed, index]))

    def draw(self, rng: Generator) -> Group:
        raise NotImplementedError

    def kind(self, rng: Generator) -> str:
        shares = np.array(list(self._mix.values()))
        return list(self._mix)[rng.choice(len(shares), p=shares / shares.sum())]


class NamedSamples(Samples):
    """Draws from the people who have a label."""

    least_photos, most_photos = 1, 8
    """A person needs the first, and counts for no more than the second."""

    def __init__(self, pool: FacePool, recipe: Recipe) -> None:
        super().__init__(pool, recipe)
        left_out = (*_UNNAMED, *_LEFT_OUT.get(recipe.network, ()))
        self.people = sorted(
            name
            for name, rows in pool.by_person.items()
            if len(rows) >= self.least_photos and not name.startswith(left_out)
        )
        if len(self.people) < 2:
            raise RecipeError(f"{recipe.network}: pack at least two people with {self.least_photos} or more photos.")
        self.numbers = {name: number for number, name in enumerate(self.people)}
        self.rows = pool.by_person_fairly(
            np.concatenate([pool.by_person[name] for name in self.people]), self.most_photos
        )

    def look_alike(self, row: int, rng: Generator) -> int:
        partner = self.pool.partner(row, rng)
        return partner if self.pool.labels.person[partner] in self.numbers else self.rows.draw(rng)

    def named(self, rows: list[int]) -> Group:
        """`people` numbers who each head is, and `teacher` is what the starting model said of the clean photo."""
        return {
            "teacher": self.pool.look_alikes.embeddings[rows].astype(np.float32),
            "people": np.array([self.numbers[person] for person in self.pool.labels.person[rows]]),
        }
