"""Finds and aligns the face in each photo with the product's own detector, and writes the pack."""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from pydantic import TypeAdapter
from rich.progress import track

from models.alignment import align
from models.arrays import Image, Points
from models.catalogue import SHIPPED_WEIGHTS, Network
from monitor.analysis.detection import Detection
from monitor.errors import InputError
from monitor.inference.identity import read_json
from monitor.inference.mtcnn import Mtcnn
from monitor.sources.photos import read_photo
from training.datasets import Photo
from training.pack import Labels, compress
from training.pretrained import pretrained
from training.workspace import Workspace, save_weights

_PHOTO_LIST = TypeAdapter(list[Photo])


@cache
def _detector() -> Mtcnn:
    cv2.setNumThreads(1)
    return Mtcnn(SHIPPED_WEIGHTS)


def read_image(path: Path) -> Image:
    return read_photo(path, str(path))


def central_face(image: Image) -> Detection | None:
    """The public sets put their subject in the middle, and sometimes a larger face beside it."""
    faces, middle = _detector().detect(image, min_face_px=min(image.shape[:2]) / 4), np.array(image.shape[1::-1]) / 2
    return min(faces, key=lambda face: float(np.linalg.norm(face.points[2] - middle)), default=None)


def _cut(photo: Photo) -> tuple[bytes, Points] | None:
    image = read_image(photo.path)
    if face := central_face(image):
        head, points = align(image, face.points)
        return compress(head), points
    return None


def prepare(photos: Sequence[Photo], workspace: Workspace) -> int:
    """Fills a new workspace. Test people are listed, but never packed. Returns the number of heads."""
    if (workspace.folder / "heads.npz").exists():
        raise InputError(f"{workspace.folder}: it holds a pack already. Name a new folder, or delete this one.")
    workspace.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    save_weights(pretrained(Network.IDENTITY), workspace.start("resnet"))
    save_weights(pretrained(Network.SWAP).get_submodule("trunk"), workspace.start("vit"))
    workspace.photos.write_bytes(_PHOTO_LIST.dump_json([replace(each, path=each.path.absolute()) for each in photos]))
    return write_pack([each for each in photos if each.split != "test"], workspace.folder / "heads")


def listed_photos(workspace: Workspace, split: str) -> list[Photo]:
    return [each for each in read_json(list[Photo], workspace.photos) if each.split == split]


def write_pack(photos: Sequence[Photo], stem: Path) -> int:
    """Returns how many of the photos had a face."""
    kept, points, ends = [], [], []
    stem.parent.mkdir(parents=True, exist_ok=True)
    stem.with_suffix(".npz").unlink(missing_ok=True)
    with ProcessPoolExecutor() as pool, stem.with_suffix(".bin").open("wb") as stream:
        cuts = track(pool.map(_cut, photos, chunksize=64), "Aligning", total=len(photos))
        for photo, cut in zip(photos, cuts, strict=True):
            if cut:
                stream.write(cut[0])
                kept.append(photo)
                points.append(cut[1])
                ends.append(stream.tell())
    rows: dict[Path | None, int] = {photo.path: row for row, photo in enumerate(kept)}
    labels = Labels(
        **{
            name: np.array([getattr(photo, name) for photo in kept]) for name in ("source", "split", "person", "method")
        },
        original=np.array([rows.get(photo.original, row) for row, photo in enumerate(kept)]),
        points=np.array(points, np.float32),
        ends=np.array(ends),
    )
    np.savez_compressed(stem.with_suffix(".npz"), **asdict(labels))
    return len(kept)
