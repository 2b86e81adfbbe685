import os
import shutil
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import pytest
from hypothesis import settings

from monitor.alerts.records import finding_of
from monitor.demo.cast import Cast
from monitor.inference.engine import Engine
from monitor.replay import Replayer, follow
from monitor.settings import load_settings
from monitor.sources.recordings import Recording
from monitor.storage import Store
from monitor.tracing.leads import leads_of
from monitor.tracing.watchlist import Watchlist
from tests.media import film

ROOT = Path(__file__).parents[1]
settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and os.environ.get("CI") and not item.get_closest_marker("gpu"):
        report.outcome, report.longrepr = "failed", f"A skip fails in CI: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def own_settings(monkeypatch, tmp_path):
    """No test reads the developer's settings or store, or asks the hub for a model."""
    for name in list(os.environ):
        if name.startswith("UNMASK_") and not name.startswith("UNMASK_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("UNMASK_IDENTITY_MODEL", "builtin")
    monkeypatch.setenv("UNMASK_DEVICE", "cpu")
    monkeypatch.setenv("UNMASK_DATA", str(tmp_path / "data"))


@pytest.fixture(scope="session")
def engine():
    return Engine(identity_model="builtin", device="cpu")


@pytest.fixture(scope="session")
def cast(engine):
    return Cast(engine.detector)


@pytest.fixture(scope="session")
def media(cast, tmp_path_factory):
    """A folder with a photo and a three-second clip of each of the demo's actors."""
    folder = tmp_path_factory.mktemp("media")
    for name in ("astronaut", "admiral", "swap", "morph"):
        actor = getattr(cast, name)
        cv2.imwrite(str(folder / f"{name}.png"), actor.photo[..., ::-1])
        film(folder / f"{name}.mkv", actor.puppet((480, 360)).frame, seconds=3)
    (folder / "watchlist").mkdir()
    for name in ("astronaut", "admiral"):
        shutil.copy(folder / f"{name}.png", folder / "watchlist")
    return folder


@pytest.fixture
def store(engine):
    with closing(Store(load_settings(), engine)) as store:
        yield store


@pytest.fixture(scope="session")
def findings(engine, media):
    """Makes the finding of one of the actors' clips, as the service would."""

    @cache
    def face(clip, reference):
        claim = Replayer(engine, frames_per_second=5, workers=1).claim(media / reference)[0]
        return follow(Recording(media / clip), claim, engine, 5).alerting[0]

    def finding(clip="swap.mkv", reference="astronaut.png", **changes):
        leads = leads_of(face(clip, reference), engine.limits, Watchlist(engine.tracer, 0.01))
        found = finding_of(face(clip, reference), "call", "caller", [], leads, engine.limits)
        return replace(found, **{"claims": "A"} | changes)

    return finding


@pytest.fixture(scope="session")
def test_data():
    folder = Path(os.environ.get("UNMASK_TEST_DATA", ROOT.parent / "shared/data"))
    if not (folder / "calls/calls.csv").exists():
        pytest.skip(f"no labelled calls in {folder}; set UNMASK_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def peer_models():
    folder = ROOT / ".venv/peer-models"
    if not any(folder.glob("*.onnx")):
        pytest.skip("OpenCV's models are not fetched; `make test` does that")
    return folder


@pytest.fixture(scope="session")
def ffmpeg():
    program = shutil.which(os.environ.get("UNMASK_TEST_FFMPEG", "ffmpeg"))
    if not program:
        pytest.skip("no FFmpeg; put version 8 or later on PATH, or set UNMASK_TEST_FFMPEG")
    return program
