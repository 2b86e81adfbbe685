import itertools
from functools import partial

import cv2
import pytest
import timm
import torch
from diffusers import AutoencoderKL

from models import blending
from models.animation import FacePhoto
from models.blending import Outline
from models.vit import FaceViT
from monitor.sources.photos import read_photo
from tests.media import film
from training import cli
from training.data import packing, trunks
from training.data.datasets import read_table
from training.data.folders import split_of
from training.data.workspace import Workspace
from training.fit import fit
from training.loop import Machine
from training.members import Siglip
from training.recipe import SIGLIP, Recipe


@pytest.fixture
def tiny_trunks(monkeypatch):
    """Seeded transformers of two narrow blocks stand in for the hub's."""

    def weights(network, member, workspace):
        torch.manual_seed(0)
        module = Siglip(network) if member == SIGLIP else FaceViT(network, member)
        state = module.trunk.state_dict(prefix="trunk.")
        return {name: (each.fill_(0.5) if "gamma" in name else each).numpy() for name, each in state.items()}

    monkeypatch.setattr(timm, "create_model", partial(timm.create_model, embed_dim=64, depth=2, num_heads=1))
    monkeypatch.setattr(trunks, "trunk_weights", weights)


def save(actor, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), actor.photo[..., ::-1])


@pytest.fixture(scope="session")
def own_folder(test_data, tmp_path_factory):
    """Twenty of London's training people laid out as a user's own, with a swap of each and one recording."""
    folder = tmp_path_factory.mktemp("own")
    people = [row["person"] for row in read_table(test_data / "london/people.csv") if row["split"] == "train"]
    names, donor = (f"Person {number}" for number in itertools.count()), None
    for person, split in zip(people, ["test"] * 4 + ["val"] * 8 + ["train"] * 8, strict=False):
        name = next(name for name in names if split_of(name) == split)
        for view in ("smiling_front", "neutral_front"):
            photo = read_photo(test_data / f"london/{view}/{person}.jpg", "")[60:420, 110:430].copy()
            actor = FacePhoto(photo, packing.central_face(photo).points)
            save(actor, folder / f"real/{name}/{view}.jpg")
        if donor:
            save(
                actor.wearing(blending.swap(actor.head, donor.head, Outline())),
                folder / f"swapped/blender/{name}/a.jpg",
            )
        donor = actor
    film(folder / f"real/{name}/call.mkv", actor.puppet((480, 360)).frame, seconds=5)
    return folder


@pytest.fixture(scope="session")
def workspace(own_folder, tmp_path_factory):
    """An untrained autoencoder stands in for the renderer's download."""
    folder = tmp_path_factory.mktemp("work")
    cli.pack(folder, own=[own_folder])
    fit(Recipe("generator", 2, 2, 1e-3, mix={"real": 1}), Workspace(folder), Machine("cpu", workers=0))
    torch.manual_seed(0)
    renderer = tmp_path_factory.mktemp("renderer")
    AutoencoderKL(block_out_channels=(8,), norm_num_groups=2, mid_block_add_attention=False).save_pretrained(renderer)
    cli.render(folder, 6, str(renderer))
    return Workspace(folder)
