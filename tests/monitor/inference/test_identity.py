import json
import os
import shutil
import subprocess
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import cv2
import numpy as np
import pytest

from models.catalogue import model_id
from monitor.bench.baselines import OpenCvPipeline
from monitor.core.errors import InputError
from monitor.core.rolling import unit
from monitor.decision.features import Comparison, Evidence
from monitor.inference.engine import Engine
from monitor.inference.identity import SFACE_MANIFEST
from monitor.pipeline.replay import Replayer
from tests.serving import UNMASK


def sface_folder(peer_models, folder):
    """The tests' copy of SFace under the shipped manifest."""
    manifest = json.loads(SFACE_MANIFEST.read_text())
    manifest["file"] = str(peer_models / manifest["file"])
    manifest["calibration"]["model"] = model_id(peer_models / manifest["file"])
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


def test_sface_slot_embeds_as_opencv_does_and_decides(peer_models, cast, media, tmp_path):
    engine = Engine(identity_model=str(sface_folder(peer_models, tmp_path)), models="small", device="cpu")
    (theirs,) = OpenCvPipeline(peer_models).embed(cv2.cvtColor(cast.admiral.photo, cv2.COLOR_RGB2BGR))
    assert np.vdot(unit(engine.identity.embed(cast.admiral.head.image[None])), unit(theirs)) > 0.9
    replayer = Replayer(engine, frames_per_second=5, workers=1)
    verdicts = [
        replayer.replay("", media / clip, [media / "astronaut.png"]).verdict
        for clip in ("astronaut.mkv", "admiral.mkv")
    ]
    assert verdicts == ["verified", "impostor"]


def test_other_file_under_a_calibration_is_refused(peer_models, tmp_path):
    shutil.copy(peer_models / "face_recognition_sface_2021dec.onnx", tmp_path)
    with pytest.raises(InputError, match="not calibrated"):
        Engine(identity_model=str(tmp_path), models="small", device="cpu").analyser(None)


def test_broken_manifest_names_the_field(tmp_path):
    (tmp_path / "manifest.json").write_text('{"name": "x", "file": "x.onnx", "size_px": "big"}')
    with pytest.raises(InputError, match=r"manifest\.json: size_px"):
        Engine(identity_model=str(tmp_path), models="small", device="cpu")


@pytest.mark.parametrize(
    ("choice", "status", "says"), [("auto", 0, "Using the built-in"), ("sface", 2, "could not be downloaded")]
)
def test_refused_download_is_said_and_nothing_else_is_asked_of_the_hub(media, tmp_path, choice, status, says):
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_error(403)

        do_GET = do_POST = do_HEAD

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        environment = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path)}
        command = [UNMASK, "replay", media / "admiral.png", "--identity-model", choice]
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        hub.shutdown()
    assert (result.returncode, says in result.stderr) == (status, True)
    assert asked == ["/opencv/face_recognition_sface/resolve/main/face_recognition_sface_2021dec.onnx"]


def test_face_that_sface_finds_as_alike_as_old_photos_are_is_no_impostor(peer_models, cast, tmp_path):
    """OpenCV's own limits for photos from years apart are cosines of 0.340 (CALFW) and 0.277 (AgeDB-30)."""
    from monitor.evaluation.redeciding import verdicts_of

    engine = Engine(identity_model=str(sface_folder(peer_models, tmp_path)), models="small", device="cpu")
    live, photo = (engine.reference(each.head.image, 1) for each in (cast.astronaut, cast.admiral))
    apart = unit(photo.identity - (photo.identity @ live.identity) * live.identity)

    def shown(cosine):
        # The other networks find an old photo as unlike as an impostor.
        aged = replace(live, identity=cosine * live.identity + (1 - cosine**2) ** 0.5 * apart)
        return verdicts_of(
            [Evidence(-5, -5, 1, 0, (Comparison(aged, float(aged.identity @ live.identity), 0.45, 0.3, (0.5,) * 3),))],
            engine.limits,
        )

    assert [shown(each) for each in (0.34, 0.277, 0.24, 0.1)] == [{"undecided"}] * 3 + [{"impostor"}]
