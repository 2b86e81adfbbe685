import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from models.catalogue import SHIPPED_WEIGHTS, Network, Size
from monitor.core.errors import InputError
from monitor.core.rolling import unit
from monitor.inference.engine import Engine
from monitor.inference.larger import onnx_file
from monitor.inference.onnx_runtime import Session
from tests.serving import UNMASK


@pytest.fixture
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/unmask"


def test_auto_uses_small_while_the_hub_refuses_says_so_and_asks_again_at_the_next_start(media, tmp_path, empty_cache):
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_error(403)

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        environment = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path)}
        command = [UNMASK, "replay", media / "astronaut.png", "--json", "--models"]
        auto, base = (
            subprocess.run([*command, each], env=environment, capture_output=True, text=True)
            for each in ("auto", "base")
        )
        hub.shutdown()
    assert (json.loads(auto.stdout)["verdict"], "Using the small networks" in auto.stderr) == ("clear", True)
    assert (base.returncode, "trunks setting" in base.stderr) == (2, True)
    assert asked == ["/facebook/dinov2-base/resolve/main/model.safetensors"] * 2


def test_trunk_with_another_hash_is_refused_and_nothing_is_cached(tmp_path, empty_cache):
    (tmp_path / "dinov2-base").mkdir()
    (tmp_path / "dinov2-base/model.safetensors").write_bytes(b"another file")
    with pytest.raises(InputError, match="SHA-256"):
        Engine(identity_model="builtin", models="base", trunks=tmp_path, device="cpu")
    assert not list(empty_cache.glob("*.onnx"))


def test_trunk_is_merged_without_torch_and_is_not_needed_again(trunks, empty_cache, tmp_path):
    code = "import sys, pathlib; from monitor.inference.larger import *\n"
    code += (
        f"onnx_file(pathlib.Path({str(SHIPPED_WEIGHTS)!r}), Network.SWAP, Size.BASE, pathlib.Path({str(trunks)!r}))\n"
    )
    subprocess.run(
        [UNMASK.removesuffix("unmask") + "python", "-c", code + "assert 'torch' not in sys.modules"], check=True
    )
    assert onnx_file(SHIPPED_WEIGHTS, Network.SWAP, Size.BASE, tmp_path / "gone").parent == empty_cache


@pytest.mark.parametrize("size", [Size.SMALL, Size.BASE])
def test_int8_agrees_with_half_precision(size, trunks, base_engine, cast):
    from training.calibration.precision import in_half_precision

    heads = np.stack([each.head.image for each in (cast.astronaut, cast.admiral, cast.swap)])
    files = {each: onnx_file(SHIPPED_WEIGHTS, each, size, trunks) for each in (Network.SWAP, Network.DRIVER)}
    logits, drivers = (
        (Session(file).in_batches(heads), in_half_precision(each, file)(heads)) for each, file in files.items()
    )
    assert np.abs(np.subtract(*logits))[:, :2].max() < 0.5
    assert np.vecdot(*map(unit, drivers)).min() > 0.98
