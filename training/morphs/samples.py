"""The triplets and the pairs that the morph network learns from."""

import numpy as np
from numpy.random import Generator, default_rng

from models import blending
from models.alignment import FACE_PX
from training import damage
from training.forge import Forge
from training.loop import Group
from training.morphs import generators
from training.recipe import Recipe
from training.samples import NamedSamples
from training.warps import spline_flow

_PERTURBATION_PX = 3**0.5 * FACE_PX / 112  # the paper's variance of 3, in a face of 112 px


class TripletSamples(NamedSamples):
    """Equation 1: a face, the other person's whose landmarks are nearest, and the first warped onto the second."""

    def __init__(self, forge: Forge, recipe: Recipe) -> None:
        super().__init__(forge, recipe)
        # In the pack they are whole pixels. One landmark a row makes the search a few long passes.
        self._shapes = forge.labels.landmarks[self.rows.rows].reshape(-1, 136).T.astype(np.int16, order="C")
        self._people = np.array([self.numbers[person] for person in forge.labels.person[self.rows.rows]])

    def nearest(self, row: int) -> int:
        """By the largest displacement of any landmark."""
        distances = np.abs(self._shapes - self.forge.labels.landmarks[row].reshape(-1, 1).astype(np.int16)).max(axis=0)
        own = self._people == self.numbers[self.forge.labels.person[row]]
        return int(self.rows.rows[np.where(own, np.inf, distances).argmin()])

    def draw(self, rng: Generator) -> Group:
        row = self.rows.draw(rng)
        rows = [row, self.nearest(row), row]
        face, shape = (self.forge.head(each) for each in rows[:2])
        wanted = shape.landmarks + rng.normal(0, _PERTURBATION_PX, shape.landmarks.shape)
        images = face.image, shape.image, blending.displace(face.image, spline_flow(wanted, face.landmarks))
        spread = np.linalg.norm(face.landmarks - face.landmarks.mean(axis=0))
        place = rng.integers(2**62)  # a mirror on one of them alone would part their landmarks
        heads = [damage.misalign(damage.degrade(each, rng, self.video_share), default_rng(place)) for each in images]
        return self.named(rows) | {
            "heads": np.stack(heads),
            "distance": np.array([np.linalg.norm(face.landmarks - shape.landmarks) / spread], np.float32),
        }


class PairSamples(NamedSamples):
    """A trusted face from a call, a bona fide photo of the same person, and a morph that holds them."""

    def draw(self, rng: Generator) -> Group:
        forge, row = self.forge, self.rows.draw(rng)
        rows = [forge.another_photo(row, rng), row, row]
        live, own, partner = forge.head(rows[0]), forge.head(row), forge.head(forge.partner(row, rng))
        morph = generators.morph(*((own, partner) if rng.random() < 0.6 else (partner, own)), rng)
        wear = rng.integers(2**62)
        heads = [damage.damage(damage.meeting_filters(live.image, live.points, rng), rng, self.video_share)] + [
            damage.misalign(damage.as_a_reference(each, default_rng(wear)), rng)
            for each in (generators.bona_fide(own.image, rng), morph)
        ]
        return self.named(rows) | {"heads": np.stack(heads)}
