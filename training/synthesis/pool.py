"""Draws real heads from one split of the pack, and what is needed to forge them."""

import numpy as np
from numpy.random import Generator

from models.alignment import yaw
from models.arrays import Floats, Integers
from training.data.datasets import OWN, STYLEGAN
from training.data.look_alikes import LookAlikes
from training.data.pack import MarkedHead
from training.data.workspace import Workspace
from training.synthesis import pasting
from training.synthesis.swapping import SwapSynthesizer

RENDERED = np.s_[56:192, 44:180]
"""The window of a head that `training.synthesis.rendering` redraws."""
_SOURCE_SHARES = {
    OWN: 0.3,
    "celeba": 0.3,
    "lfw": 0.2,
    "dfdc": 0.15,
    "fairface": 0.15,
    "cfp": 0.1,
    "ff": 0.05,
    "london": 0.015,
}
_OTHER_SOURCE_SHARE = 0.04
_SAME_FACE = 0.6
_UNCHANGED_SHARE = 0.08  # of the swaps that come with their original: in some, the tool left the face as it was


class WeightedSampler:
    def __init__(self, rows: Integers, weights: Floats) -> None:
        self.rows, self._bounds = rows, np.cumsum(weights)

    def draw(self, rng: Generator) -> int:
        return int(self.rows[np.searchsorted(self._bounds, rng.uniform(0, self._bounds[-1]))])

    def draw_different(self, most: int, rng: Generator) -> Integers:
        chances = np.diff(self._bounds, prepend=0) / self._bounds[-1]
        return rng.choice(self.rows, min(most, len(self.rows)), replace=False, p=chances)


class FacePool:
    def __init__(self, workspace: Workspace, look_alikes: LookAlikes, split: str) -> None:
        self.look_alikes, self._workspace, self._split = look_alikes, workspace, split
        self.pack, self.labels = workspace.pack, workspace.pack.labels
        self.synthesizer = SwapSynthesizer(workspace)
        self.real = self.pack.rows(split, forged=False)
        forged = self.pack.rows(split, forged=True)
        has_original = self.labels.original[forged] != forged
        self.lone_swaps, paired = forged[~has_original], forged[has_original]
        self.stylegan_faces = forged[self.labels.method[forged] == STYLEGAN]
        sameness = (look_alikes.embeddings[paired] * look_alikes.embeddings[self.labels.original[paired]]).sum(axis=1)
        self.paired_swaps = paired[np.argsort(sameness)[: round(len(paired) * (1 - _UNCHANGED_SHARE))]]
        self.by_source = {
            source: self.real[self.labels.source[self.real] == source] for source in set(self.labels.source)
        }
        self.by_person: dict[str, list[int]] = {}
        for row in self.real[self.labels.person[self.real] != ""]:
            self.by_person.setdefault(self.labels.person[row], []).append(row)

    def by_share_of_source(self, rows: Integers) -> WeightedSampler:
        sources, which, counts = np.unique(self.labels.source[rows], return_inverse=True, return_counts=True)
        shares = np.array([_SOURCE_SHARES.get(source, _OTHER_SOURCE_SHARE) for source in sources])
        return WeightedSampler(rows, (shares / counts)[which])

    def by_root_of_method(self, rows: Integers) -> WeightedSampler:
        """Each method of each source counts by the square root of its size, so that small ones are seen too."""
        methods = np.char.add(self.labels.source[rows], self.labels.method[rows])
        _, which, counts = np.unique(methods, return_inverse=True, return_counts=True)
        return WeightedSampler(rows, counts[which] ** -0.5)

    def by_person_fairly(self, rows: Integers, most: int) -> WeightedSampler:
        """People count by their photos, up to `most`, so that a few famous faces do not fill the batches."""
        counts = np.array([len(self.by_person[person]) for person in self.labels.person[rows]])
        return WeightedSampler(rows, np.minimum(counts, most) / counts * np.where(counts > 1, 1, 0.5))

    def facing_the_camera(self, rows: Integers) -> Integers:
        """The more frontal two thirds, since an ID photo is taken from the front."""
        turns = np.abs([yaw(points) for points in self.labels.points[rows]])
        return rows[turns <= np.quantile(turns, 2 / 3)]  # type: ignore[no-any-return]

    def head(self, row: int) -> MarkedHead:
        return MarkedHead(self.pack.head(row), self.labels.points[row], self.labels.landmarks[row])

    def another_photo(self, row: int, rng: Generator) -> int:
        others = [other for other in self.by_person[self.labels.person[row]] if other != row]
        return int(others[rng.integers(len(others))]) if others else row

    def partner(self, row: int, rng: Generator) -> int:
        return int(rng.choice(self.look_alikes.partners[row]))

    def rendered(self, rng: Generator) -> tuple[int, pasting.Forgery]:
        """One of the heads that were rendered, and its row."""
        renders = np.load(self._workspace.renders(self._split), mmap_mode="r")  # mapped, so that workers share it
        render = renders[rng.integers(len(renders))]
        driver = self.head(render["row"])
        face = driver.image.copy()
        face[RENDERED] = render["face"]
        paste = pasting.paste_seamlessly if rng.random() < 0.3 else pasting.paste_rendered
        return render["row"], paste(face, driver, rng)

    def pasted_people(self) -> dict[int | None, str]:
        """Model-labelled: whose face each of the data's own swaps wears, where someone but its driver fits."""
        if not len(self.paired_swaps):
            return {}
        sources, embeddings = set(self.labels.source[self.paired_swaps]), self.look_alikes.embeddings
        people = np.array([name for name, rows in self.by_person.items() if self.labels.source[rows[0]] in sources])
        centres = np.array([embeddings[self.by_person[name]].mean(axis=0, dtype=np.float32) for name in people])
        cosines = embeddings[self.paired_swaps] @ (centres / np.linalg.norm(centres, axis=1, keepdims=True)).T
        best = people[cosines.argmax(axis=1)]
        sure = (cosines.max(axis=1) > _SAME_FACE) & (best != self.labels.person[self.paired_swaps])
        return dict(zip(self.paired_swaps[sure].tolist(), best[sure].tolist(), strict=True))
