"""The groups of heads that each network learns from."""

import cv2
import numpy as np
from numpy.random import Generator, default_rng
from torch.utils.data import Dataset

from models.alignment import ARTEFACTS, ARTEFACTS_PX
from models.arrays import Floats, Image
from models.vit import PATCH_PX
from training import damage, generator, synthesis
from training.forge import Forge
from training.loop import Group
from training.morphs import generators
from training.recipe import Recipe
from training.synthesis import Forgery

UNKNOWN = -1
"""A label that the loss leaves out."""


class Samples(Dataset[Group]):
    def __init__(self, forge: Forge, recipe: Recipe) -> None:
        self.forge, self._seed, self.video_share = forge, recipe.seed, recipe.video_share
        absent = {"paired_swap": not len(forge.paired_swaps), "lone_swap": not len(forge.lone_swaps)}
        self._mix = {kind: share for kind, share in recipe.mix.items() if not absent.get(kind)}

    def __getitem__(self, index: int) -> Group:
        return self.draw(default_rng([self._seed, index]))

    def draw(self, rng: Generator) -> Group:
        raise NotImplementedError

    def kind(self, rng: Generator) -> str:
        shares = np.array(list(self._mix.values()))
        return list(self._mix)[rng.choice(len(shares), p=shares / shares.sum())]


class SwapSamples(Samples):
    """A real head and a forgery of it, through the same damage. The labels are (swapped, morphed).

    `regions` says how much of each of the network's patches was replaced.
    """

    def __init__(self, forge: Forge, recipe: Recipe) -> None:
        super().__init__(forge, recipe)
        self._rows = forge.by_share_of_source(forge.real)
        self._passport_rows = forge.by_share_of_source(forge.facing_the_camera(forge.real))

    def draw(self, rng: Generator) -> Group:
        kind = self.kind(rng)
        row, real, forged = self._pair(kind, rng)
        wear, place = rng.integers(2**62, size=2)
        heads = []
        for image in (real, forged.image):
            same = default_rng(wear)
            if kind == "morph":
                worn = damage.as_a_reference(image, same)
            else:
                filtered = damage.meeting_filters(image, self.forge.labels.points[row], same)
                worn = damage.degrade(filtered, same, self.video_share)
            heads.append(damage.misalign(worn, default_rng(place)))
        labels = [(0, 0), (UNKNOWN, 1) if kind == "morph" else (1, UNKNOWN)]
        region = _by_patch(None if forged.mask is None else damage.misalign(forged.mask, default_rng(place)))
        return {
            "heads": np.stack(heads),
            "labels": np.array(labels, np.float32),
            "regions": np.stack([np.where(region == UNKNOWN, region, 0), region]),
        }

    def _pair(self, kind: str, rng: Generator) -> tuple[int, Image, Forgery]:
        forge = self.forge
        if kind == "paired_swap":
            swap = rng.choice(forge.paired_swaps)
            row = forge.labels.original[swap]
            return row, forge.pack.head(row), Forgery(forge.pack.head(swap))
        if kind == "lone_swap":
            swap = rng.choice(forge.lone_swaps)
            fellows = forge.by_source[forge.labels.source[swap]]
            fellow = rng.choice(fellows if len(fellows) else forge.real)
            return swap, forge.pack.head(fellow), Forgery(forge.pack.head(swap))
        if kind == "rendered":
            row, forged = forge.rendered(rng)
            return (
                row,
                synthesis.wear(forge.pack.head(row), rng) if rng.random() < 0.15 else forge.pack.head(row),
                forged,
            )
        row = (self._passport_rows if kind == "morph" else self._rows).draw(rng)
        head = forge.head(row)
        if kind == "morph":
            morph = generators.morph(head, forge.head(forge.partner(row, rng)), rng)
            return row, generators.bona_fide(head.image, rng), Forgery(morph)
        real = synthesis.wear(head.image, rng) if rng.random() < 0.3 and kind != "seamless" else head.image
        return row, real, forge.swapper.swap(kind, head, forge.head(forge.partner(row, rng)), rng, own_face=True)


def _by_patch(mask: Floats | None) -> Floats:
    side = ARTEFACTS_PX // PATCH_PX
    if mask is None:
        return np.full(side**2, UNKNOWN, np.float32)
    return cv2.resize(mask[ARTEFACTS], (side, side), interpolation=cv2.INTER_AREA).ravel().clip(0, 1)


class FaceSamples(Samples):
    """One real inner face, for the generator to redraw."""

    def __init__(self, forge: Forge, recipe: Recipe) -> None:
        super().__init__(forge, recipe)
        self._rows = forge.by_share_of_source(forge.real)

    def draw(self, rng: Generator) -> Group:
        head = damage.recolour(self.forge.pack.head(self._rows.draw(rng)), rng, 0.5)
        side = generator.SIDES_PX[0]
        return {"faces": cv2.resize(head[generator.WINDOW], (side, side), interpolation=cv2.INTER_AREA)[None]}


class NamedSamples(Samples):
    """Draws from the people who have a label."""

    def __init__(self, forge: Forge, recipe: Recipe) -> None:
        super().__init__(forge, recipe)
        # The identity model is measured on LFW, so it sees nobody who is in it.
        self.people = sorted(
            name for name in forge.by_person if recipe.network != "identity" or not name.startswith("lfw:")
        )
        self.numbers = {name: number for number, name in enumerate(self.people)}
        self.rows = forge.by_person_fairly(np.concatenate([forge.by_person[name] for name in self.people]))

    def look_alike(self, row: int, rng: Generator) -> int:
        partner = self.forge.partner(row, rng)
        return partner if self.forge.labels.person[partner] in self.numbers else self.rows.draw(rng)

    def named(self, rows: list[int]) -> Group:
        """`people` numbers who each head is, and `teacher` is what the starting model said of the clean photo."""
        return {
            "teacher": self.forge.likeness.embeddings[rows].astype(np.float32),
            "people": np.array([self.numbers[person] for person in self.forge.labels.person[rows]]),
        }


class PersonSamples(NamedSamples):
    """Two photos of one person, damaged."""

    def draw(self, rng: Generator) -> Group:
        row = self.rows.draw(rng)
        rows = [self.forge.another_photo(row, rng), row]
        heads = [
            damage.damage(damage.meeting_filters(head.image, head.points, rng), rng, self.video_share)
            for head in map(self.forge.head, rows)
        ]
        return self.named(rows) | {"heads": np.stack(heads)}
