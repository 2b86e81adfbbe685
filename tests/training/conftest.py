import cv2
import numpy as np
import pytest

from models import networks
from models.catalogue import SHIPPED_WEIGHTS, Network, weights_file
from training import packing
from training.datasets import Photo
from training.pretrained import pretrained
from training.workspace import Workspace


@pytest.fixture(scope="session")
def workspace(test_data, tmp_path_factory):
    """A tiny pack of London's training people. The shipped trunk stands in for DINOv2's download."""
    folder = tmp_path_factory.mktemp("work")
    people = [line[:3] for line in (test_data / "london/people.csv").read_text().splitlines() if line.endswith("train")]
    photos = []
    for count, person in enumerate(people[:16]):
        for view in ("neutral_front", "smiling_front"):
            path = folder / f"{person}-{view}.jpg"
            cv2.imwrite(
                str(path), np.ascontiguousarray(cv2.imread(test_data / f"london/{view}/{person}.jpg")[60:380, 110:430])
            )
            photos.append(Photo(path, "london", "train" if count < 8 else "val", person))
    shipped = networks.load(Network.SWAP, weights_file(SHIPPED_WEIGHTS, Network.SWAP))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            packing, "pretrained", lambda network: shipped if network is Network.SWAP else pretrained(network)
        )
        assert packing.prepare(photos, Workspace(folder)) == len(photos)
    return Workspace(folder)
