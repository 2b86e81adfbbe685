"""The kinds of synthesised swap."""

from functools import cached_property

from numpy.random import Generator

from monitor.core.errors import InputError
from training.data.pack import MarkedHead
from training.data.workspace import Workspace, load_weights
from training.synthesis import pasting
from training.synthesis.generator import SIDES_PX, FaceAutoencoder


class SwapSynthesizer:
    def __init__(self, workspace: Workspace) -> None:
        self._weights = workspace.trained("generator")

    @cached_property
    def generator(self) -> FaceAutoencoder:
        if not self._weights.exists():
            raise InputError(f"{self._weights.parent}: it has no generator. Fit config/recipes/generator.toml first.")
        generator = FaceAutoencoder()
        load_weights(generator, self._weights)
        return generator

    def swap(
        self, kind: str, driver: MarkedHead, donor: MarkedHead, rng: Generator, *, own_face: bool = False
    ) -> pasting.Forgery:
        """`kind` is self_blend, cross_blend, generated or seamless.

        A generator draws the new face in the driver's own pose and light, so with `own_face` it often redraws theirs.
        """
        if kind == "self_blend":
            return pasting.paste(pasting.disturb(driver.image, rng), driver, rng, recolour=False)
        if kind == "seamless":
            own = own_face and rng.random() < 0.33
            face = driver.image if own else pasting.average_in(driver, donor, rng)
            if own or rng.random() < 0.7:
                face = self.generator.redraw(face, int(rng.choice(SIDES_PX[: 2 if own else None])))
            return pasting.paste_seamlessly(face, driver, rng)
        own = own_face and kind == "generated" and rng.random() < 0.7
        face = driver.image if own else pasting.fit(driver, donor, rng)
        if kind == "generated":
            face = self.generator.redraw(face, int(rng.choice(SIDES_PX)))
        if own:
            face = pasting.disturb(face, rng)
        return pasting.paste(face, driver, rng, recolour=True)
