"""Puts DINOv2-B into a folder that stands in for the hub, since the tests run without a network."""

import shutil
import sys
from pathlib import Path

from models.catalogue import TRUNKS, Size
from monitor.inference.hub import download

if __name__ == "__main__":
    repository = TRUNKS[Size.BASE].repository
    file = Path(sys.argv[1], Path(repository).name, "model.safetensors")
    file.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(download(repository, file.name, flag="UNMASK_TRUNKS"), file)
