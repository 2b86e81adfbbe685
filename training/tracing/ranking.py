"""Ranks a gallery for each trial: with the tracer, or with one of the two controls."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from models.arrays import Floats, Image, Integers
from monitor.core.rolling import unit
from monitor.inference.engine import Engine
from training.tracing.trials import Trial


@dataclass
class Reader:
    """One that `uses_reference` leaves the worn face's owner out of the ranking, as the product does."""

    name: str
    embed: Callable[[Image], Floats]
    uses_reference: bool = True
    known: dict[int, tuple[Image, Floats]] = field(default_factory=dict)
    """By the picture's `id`, which holding the picture keeps unique."""

    def read(self, images: Sequence[Image]) -> Floats:
        new = list({id(each): each for each in images if id(each) not in self.known}.values())
        for start in range(0, len(new), 64):
            part = new[start : start + 64]
            self.known |= {
                id(image): (image, each) for image, each in zip(part, unit(self.embed(np.stack(part))), strict=True)
            }
        return np.array([self.known[id(each)][1] for each in images])

    def cosines(self, gallery: Mapping[str, Image], trials: Sequence[Trial], suspects: Floats | None = None) -> Floats:
        """(trials, gallery). `suspects` stand in for the embeddings of the trials' pictures."""
        suspects = self.read([each.image for each in trials]) if suspects is None else suspects
        cosines: Floats = suspects @ self.read(list(gallery.values())).T
        if self.uses_reference:
            cosines[np.array([each.worn for each in trials])[:, None] == np.array(list(gallery))] = -1
        return cosines

    def ranks(self, gallery: Mapping[str, Image], trials: Sequence[Trial], suspects: Floats | None = None) -> Integers:
        """From 1. A tie counts against the driver."""
        cosines, places = self.cosines(gallery, trials, suspects), {name: at for at, name in enumerate(gallery)}
        own = cosines[np.arange(len(trials)), [places[each.driver] for each in trials]]
        ranks: Integers = (cosines >= own[:, None]).sum(axis=1)
        return ranks

    def top_1(self, gallery: Mapping[str, Image], trials: Sequence[Trial], suspects: Floats | None = None) -> float:
        return float((self.ranks(gallery, trials, suspects) == 1).mean())


def _thumbnails(heads: Image) -> Floats:
    pixels = np.array([cv2.resize(each, (6, 6), interpolation=cv2.INTER_AREA).ravel() for each in heads], np.float32)
    centred: Floats = pixels - pixels.mean(axis=1, keepdims=True)
    return centred


def controls(engine: Engine) -> list[Reader]:
    return [Reader("plain face matcher", engine.identity.embed), Reader("6×6 thumbnail", _thumbnails)]


def scenarios(reader: Reader) -> list[Reader]:
    """With the reference, and without. They share what they have read."""
    return [
        Reader(f"{reader.name} {name}", reader.embed, uses, reader.known)
        for name, uses in (("S1", True), ("S2", False))
    ]


def readers_of(engine: Engine) -> list[Reader]:
    return [*scenarios(Reader("tracer", engine.tracer.embed)), *controls(engine)]
