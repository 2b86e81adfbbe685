import json

from monitor.inference.engine import Engine
from monitor.pipeline.replay import Replayer
from tests.training.recipes import MACHINE, tiny
from training.export.release import release
from training.fit import fit


def test_released_folder_serves_with_its_own_calibration_and_card(workspace, engine, media, tmp_path):
    fit(tiny("identity"), workspace, MACHINE)
    release(["identity"], workspace, tmp_path / "weights", [])
    retrained = Engine(identity_model="builtin", weights=tmp_path / "weights", models="small", device="cpu")
    assert retrained.identity.model_id != engine.identity.model_id
    assert retrained.identity.model_id in (tmp_path / "weights/CARD.md").read_text()
    assert json.loads((tmp_path / "weights/training.json").read_text())["identity"][0]["recipe"]["steps"] == 10
    assert all(each in (tmp_path / "weights/CARD.md").read_text() for each in ("68-landmark model", "face mesh"))
    assert b"/site-packages/" not in (tmp_path / "weights/identity.onnx").read_bytes()
    replayer = Replayer(retrained, frames_per_second=5, workers=1)
    reports = [
        replayer.replay("", media / clip, [media / "astronaut.png"]) for clip in ("astronaut.mkv", "admiral.mkv")
    ]
    assert reports[0].faces[0].scores.identity > 0.5 > reports[1].faces[0].scores.identity
