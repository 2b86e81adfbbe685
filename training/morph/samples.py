"""The triplets and the pairs that the morph network learns from."""

import numpy as np
from numpy.random import Generator, default_rng

from models import blending
from models.alignment import FACE_PX
from training.loop import Group
from training.recipe import Recipe
from training.synthesis import augment, morphing
from training.synthesis.pool import FacePool
from training.synthesis.samples import NamedSamples
from training.synthesis.warps import spline_flow

_PERTURBATION_PX = 3**0.5 * FACE_PX / 112  # the paper's variance of 3, in a face of 112 px


class TripletSamples(NamedSamples):
    """Equation 1: a face, the other person's whose landmarks are nearest, and the first warped onto the second."""

    def __init__(self, pool: FacePool, recipe: Recipe) -> None:
        super().__init__(pool, recipe)
        # One landmark a row makes the search a few long passes.
        self._shapes = pool.labels.landmarks[self.rows.rows].reshape(-1, 136).T.copy()
        self._people = np.array([self.numbers[person] for person in pool.labels.person[self.rows.rows]])

    def nearest(self, row: int) -> int:
        """By the largest displacement of any landmark."""
        distances = np.abs(self._shapes - self.pool.labels.landmarks[row].reshape(-1, 1)).max(axis=0)
        own = self._people == self.numbers[self.pool.labels.person[row]]
        return int(self.rows.rows[np.where(own, np.inf, distances).argmin()])

    def draw(self, rng: Generator) -> Group:
        row = self.rows.draw(rng)
        rows = [row, self.nearest(row), row]
        face, shape = (self.pool.head(each) for each in rows[:2])
        wanted = shape.landmarks + rng.normal(0, _PERTURBATION_PX, shape.landmarks.shape)
        images = face.image, shape.image, blending.displace(face.image, spline_flow(wanted, face.landmarks))
        spread = np.linalg.norm(face.landmarks - face.landmarks.mean(axis=0))
        place = rng.integers(2**62)  # a mirror on one of them alone would part their landmarks
        heads = [augment.misalign(augment.degrade(each, rng, self.video_share), default_rng(place)) for each in images]
        return self.named(rows) | {
            "heads": np.stack(heads),
            "distance": np.array([np.linalg.norm(face.landmarks - shape.landmarks) / spread], np.float32),
        }


class PairSamples(NamedSamples):
    """A trusted face from a call, a bona fide photo of the same person, and a morph that holds them."""

    def draw(self, rng: Generator) -> Group:
        pool, row = self.pool, self.rows.draw(rng)
        rows = [pool.another_photo(row, rng), row, row]
        live, own, partner = pool.head(rows[0]), pool.head(row), pool.head(pool.partner(row, rng))
        morph = morphing.morph(*((own, partner) if rng.random() < 0.6 else (partner, own)), rng)
        augment_seed = rng.integers(2**62)
        heads = [augment.augment(augment.meeting_filters(live.image, live.points, rng), rng, self.video_share)] + [
            augment.misalign(augment.as_a_reference(each, default_rng(augment_seed)), rng)
            for each in (morphing.bona_fide(own.image, rng), morph)
        ]
        return self.named(rows) | {"heads": np.stack(heads)}
