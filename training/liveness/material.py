"""The people and clips that the figures are measured on."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

from models.alignment import align, yaw
from models.animation import FacePhoto
from models.catalogue import SHIPPED_WEIGHTS
from models.rendered_head import RenderedHead
from monitor.evaluation.challenges import measurer
from monitor.inference.face_mesh import FaceMesh
from monitor.inference.mtcnn import Mtcnn
from monitor.sources.photos import read_photo
from monitor.sources.recordings import Recording
from monitor.vision.measures import FaceMeasures
from training.data.datasets import Photo, public_photos, read_table

RATES = (5, 2)
"""Frames a second."""


class Material:
    def __init__(self, folder: Path, lists: Path, portraits: Sequence[Path]) -> None:
        """The first two are those of `public_photos`. `lists` also holds the test sets `calls` and `hard`."""
        self.folder, self.lists, self.given = folder, lists, portraits
        self.detector, self.mesh = Mtcnn(SHIPPED_WEIGHTS), FaceMesh()

    @cached_property
    def validation(self) -> list[Photo]:
        return [each for each in public_photos(self.folder, self.lists) if each.split == "val" and not each.method]

    def portraits(self) -> Iterator[FacePhoto]:
        """One frontal photo of each of LFW's validation people."""
        for path in {each.person: each.path for each in self.validation if each.source == "lfw"}.values():
            image = read_photo(path, str(path))
            faces = self.detector.detect(image, min_face_px=60)
            if faces and abs(yaw(align(image, faces[0].points)[1])) < 0.15:
                yield FacePhoto(image, faces[0].points)

    def heads(self, portraits: int) -> list[RenderedHead]:
        """Of the given portraits, and then of this many validation people."""
        images = [read_photo(each, str(each)) for each in self.given]
        faces = [FacePhoto(each, self.detector.detect(each, min_face_px=60)[0].points) for each in images]
        faces += islice(self.portraits(), portraits)
        return [
            RenderedHead(face, self.mesh(face.head.image), (480, 360), seed=seed, talks=False)
            for seed, face in enumerate(faces)
        ]

    def genuine_calls(self) -> dict[Path, str]:
        """Each clip with its set."""
        rows = read_table(self.lists / "calls/calls.csv")
        clips = {self.lists / "calls" / row["clip"]: row["set"] for row in rows if row["truth"] == "genuine"}
        return {clip: name for clip, name in clips.items() if name != "lfw"}

    def measure(self, path: Path, per_second: float = 5) -> list[FaceMeasures | None]:
        return list(map(measurer(self.detector, self.mesh), Recording(path).frames(per_second)))
