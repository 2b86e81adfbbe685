"""Finds and aligns the face in each photo with the product's own detector, and writes the pack."""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, replace
from functools import cache
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from pydantic import TypeAdapter
from rich.progress import track

from models.arrays import Floats, Image, Points
from models.catalogue import SHIPPED_WEIGHTS
from monitor.core.errors import InputError
from monitor.inference.identity import read_json
from monitor.inference.mtcnn import Mtcnn
from monitor.sources.recordings import Recording
from monitor.vision.detection import Detection
from training.data.datasets import DFDC_CLIPS, Photo
from training.data.landmarks import marked_head
from training.data.pack import Labels
from training.data.pretrained import dlib_resnet
from training.data.workspace import Workspace, save_weights

_FRAMES_A_SECOND, _FRAMES_A_RECORDING = 0.5, 30
_PHOTO_LIST = TypeAdapter(list[Photo])


@cache
def detector() -> Mtcnn:
    cv2.setNumThreads(1)
    return Mtcnn(SHIPPED_WEIGHTS)


def read_image(path: Path) -> Image:
    """A still, or a recording's first frame."""
    return next(Recording(path).frames(_FRAMES_A_SECOND)).image


def central_face(image: Image) -> Detection | None:
    """The public sets put their subject in the middle, and sometimes a larger face beside it."""
    detect, side_px, middle = detector().detect, min(image.shape[:2]), np.array(image.shape[1::-1]) / 2
    faces = detect(image, min_face_px=side_px / 4) or detect(image, min_face_px=max(side_px / 16, 48))
    return min(faces, key=lambda face: float(np.linalg.norm(face.points[2] - middle)), default=None)


def _cut(photo: Photo) -> list[tuple[bytes, Points, Floats]]:
    frames = islice(Recording(photo.path).frames(_FRAMES_A_SECOND), _FRAMES_A_RECORDING)
    heads = (marked_head(frame.image, face.points) for frame in frames if (face := central_face(frame.image)))
    return [(head.image.tobytes(), head.points, head.landmarks) for head in heads]


def prepare(photos: Sequence[Photo], workspace: Workspace) -> int:
    """Fills a new workspace. Test people are listed, but never packed. Returns the number of heads."""
    if workspace.is_packed:
        raise InputError(f"{workspace.folder}: it holds a pack already. Name a new folder, or delete this one.")
    for split in ("train", "val"):
        if (count := len({each.person for each in photos if each.split == split and each.person})) < 2:
            raise InputError(f"The {split} split has {count} of the people, and needs two at least. Add more people.")
    workspace.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    save_weights(dlib_resnet(), workspace.start("resnet"))
    workspace.photos.write_bytes(_PHOTO_LIST.dump_json([replace(each, path=each.path.absolute()) for each in photos]))
    packed = [each for each in photos if each.split != "test" and each.source != DFDC_CLIPS]
    return write_pack(packed, workspace.folder / "heads")


def listed_photos(workspace: Workspace, split: str) -> list[Photo]:
    return [each for each in read_json(list[Photo], workspace.photos) if each.split == split]


def write_pack(photos: Sequence[Photo], stem: Path) -> int:
    """Returns the number of heads."""
    kept, points, landmarks = [], [], []
    stem.parent.mkdir(parents=True, exist_ok=True)
    stem.with_suffix(".npz").unlink(missing_ok=True)
    with ProcessPoolExecutor() as pool, stem.with_suffix(".rgb").open("wb") as stream:
        cuts = track(pool.map(_cut, photos, chunksize=64), "Aligning", total=len(photos))
        for photo, heads in zip(photos, cuts, strict=True):
            for head, head_points, head_landmarks in heads:
                stream.write(head)
                kept.append(photo)
                points.append(head_points)
                landmarks.append(head_landmarks)
    rows: dict[Path | None, int] = {photo.path: row for row, photo in enumerate(kept)}
    labels = Labels(
        **{
            name: np.array([getattr(photo, name) for photo in kept]) for name in ("source", "split", "person", "method")
        },
        original=np.array([rows.get(photo.original, row) for row, photo in enumerate(kept)]),
        points=np.array(points, np.float32),
        landmarks=np.array(landmarks, np.float32),
    )
    np.savez_compressed(stem.with_suffix(".npz"), **asdict(labels))
    return len(kept)
