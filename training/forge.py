"""Draws real heads from one split of the pack, and forges them."""

from functools import cached_property

import numpy as np
from numpy.random import Generator

from models.arrays import Floats, Integers
from models.blending import Head
from training import synthesis
from training.generator import SIDES_PX, FaceAutoencoder
from training.likeness import Likeness
from training.workspace import Workspace, load_weights

_SOURCE_SHARES = {"lfw": 0.4, "cfp": 0.22, "dfdc": 0.22, "ff": 0.12, "london": 0.04}
_OTHER_SOURCE_SHARE = 0.3
_UNCHANGED_SHARE = 0.08  # of the swaps that come with their original: in some, the tool left the face as it was


class Lottery:
    def __init__(self, rows: Integers, weights: Floats) -> None:
        self.rows, self._bounds = rows, np.cumsum(weights)

    def draw(self, rng: Generator) -> int:
        return int(self.rows[np.searchsorted(self._bounds, rng.uniform(0, self._bounds[-1]))])


class Forge:
    def __init__(self, workspace: Workspace, likeness: Likeness, split: str) -> None:
        self.likeness, self._workspace = likeness, workspace
        self.pack, self.labels = workspace.pack, workspace.pack.labels
        self.real = self.pack.rows(split, forged=False)
        forged = self.pack.rows(split, forged=True)
        has_original = self.labels.original[forged] != forged
        self.lone_swaps, paired = forged[~has_original], forged[has_original]
        sameness = (likeness.embeddings[paired] * likeness.embeddings[self.labels.original[paired]]).sum(axis=1)
        self.paired_swaps = paired[np.argsort(sameness)[: round(len(paired) * (1 - _UNCHANGED_SHARE))]]
        self.by_source = {
            source: self.real[self.labels.source[self.real] == source] for source in set(self.labels.source)
        }
        self.by_person: dict[str, list[int]] = {}
        for row in self.real[self.labels.person[self.real] != ""]:
            self.by_person.setdefault(self.labels.person[row], []).append(row)

    def by_share_of_source(self, rows: Integers) -> Lottery:
        sources, which, counts = np.unique(self.labels.source[rows], return_inverse=True, return_counts=True)
        shares = np.array([_SOURCE_SHARES.get(source, _OTHER_SOURCE_SHARE) for source in sources])
        return Lottery(rows, (shares / counts)[which])

    def by_person_fairly(self, rows: Integers) -> Lottery:
        """People count by their photos, up to eight, so that a few famous faces do not fill the batches."""
        counts = np.array([len(self.by_person[person]) for person in self.labels.person[rows]])
        return Lottery(rows, np.minimum(counts, 8) / counts * np.where(counts > 1, 1, 0.5))

    def head(self, row: int) -> Head:
        return Head(self.pack.head(row), self.labels.points[row])

    def another_photo(self, row: int, rng: Generator) -> int:
        others = [other for other in self.by_person[self.labels.person[row]] if other != row]
        return int(others[rng.integers(len(others))]) if others else row

    def partner(self, row: int, rng: Generator) -> int:
        return int(rng.choice(self.likeness.partners[row]))

    @cached_property
    def generator(self) -> FaceAutoencoder:
        generator = FaceAutoencoder()
        load_weights(generator, self._workspace.trained("generator"))
        return generator

    def swap(self, kind: str, row: int, driver: Head, rng: Generator) -> synthesis.Forgery:
        """`kind` is self_blend, cross_blend, generated or seamless."""
        if kind == "self_blend":
            return synthesis.paste(synthesis.disturb(driver.image, rng), driver, rng, recolour=False)
        if kind == "seamless":
            donors = [self.head(self.partner(row, rng)) for _ in range(rng.integers(3))]
            face = synthesis.average_in(driver, donors, rng) if donors else driver.image
            if not donors or rng.random() < 0.7:
                face = self.generator.redraw(face, int(rng.choice(SIDES_PX[: None if donors else 2])))
            return synthesis.paste_seamlessly(face, driver, rng)
        # A generator draws the new face in the driver's own pose and light, so its input is often the driver.
        own = kind == "generated" and rng.random() < 0.7
        face = driver.image if own else synthesis.fit(driver, self.head(self.partner(row, rng)), rng)
        if kind == "generated":
            face = self.generator.redraw(face, int(rng.choice(SIDES_PX)))
        if own:
            face = synthesis.disturb(face, rng)
        return synthesis.paste(face, driver, rng, recolour=True)
