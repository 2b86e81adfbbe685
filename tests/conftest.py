import os
import shutil
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import cv2
import pytest

from monitor.alerts.records import finding_of
from monitor.core.settings import load_settings
from monitor.demo.cast import Cast
from monitor.inference.engine import Engine
from monitor.pipeline.following import follow
from monitor.pipeline.replay import BATCH_COLUMNS, Replayer
from monitor.sources.batch import read_batch
from monitor.sources.photos import read_photo
from monitor.sources.recordings import Recording
from monitor.tracing.leads import leads_of
from monitor.tracing.watchlist import Watchlist
from tests.heads import talking
from tests.media import film, for_streaming
from tests.stores import WiredStore

ROOT = Path(__file__).parents[1]


def pytest_configure(config):
    os.environ["XDG_CACHE_HOME"] = str(ROOT / ".venv/cache")  # for the merged networks
    if config.option.markexpr != "gpu":
        from hypothesis import settings

        settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
        settings.load_profile("quick")


def pytest_ignore_collect(collection_path, config):
    """`-m gpu` imports only the files that use that mark, so it needs no more than pytest and the gpu extra."""
    if config.option.markexpr == "gpu":
        files = [collection_path] if collection_path.suffix == ".py" else collection_path.rglob("test_*.py")
        return not any("mark.gpu" in each.read_text(encoding="utf-8") for each in files) or None
    return None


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
    monkeypatch.setenv("UNMASK_MODELS", "small")
    monkeypatch.setenv("UNMASK_DEVICE", "cpu")
    monkeypatch.setenv("UNMASK_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture(scope="session")
def engine():
    return Engine(identity_model="builtin", models="small", device="cpu")


@pytest.fixture(scope="session")
def trunks():
    if not (folder := ROOT / ".venv/trunks").is_dir():
        pytest.skip("DINOv2-B is not fetched; `make test` does that")
    return folder


@pytest.fixture(scope="session")
def base_engine(trunks):
    """The default on a CPU."""
    return Engine(identity_model="builtin", models="base", trunks=trunks, device="cpu")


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
        film(folder / f"{name}.mkv", talking(actor), seconds=3)
    (folder / "watchlist").mkdir()
    for name in ("astronaut", "admiral"):
        shutil.copy(folder / f"{name}.png", folder / "watchlist")
    return folder


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    from tests.peers import Postgres

    with Postgres(tmp_path_factory.mktemp("database")) as server:
        yield server


@pytest.fixture
def in_postgres(postgres, own_settings, monkeypatch):
    monkeypatch.setenv("UNMASK_DATABASE_URL", url := postgres.new_database())
    return url


@pytest.fixture(params=["sqlite", "postgres"])
def either_database(request, own_settings):
    if request.param == "postgres":
        request.getfixturevalue("in_postgres")


@pytest.fixture
def store(engine):
    with closing(WiredStore(load_settings(), engine)) as store:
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


@pytest.fixture(scope="session")
def long_clip(cast, ffmpeg, tmp_path_factory):
    """The astronaut for longer than a test lasts, so that it is no loop."""
    folder = tmp_path_factory.mktemp("long")
    return for_streaming(ffmpeg, film(folder / "a.mkv", talking(cast.astronaut, (400, 300)), seconds=60), folder)


@pytest.fixture(scope="session")
def two_calls(engine, test_data, ffmpeg, tmp_path_factory):
    """The first genuine call that `replay` verifies with ease, and the first swap of other people that it names.

    Replay takes two frames a second here, as the slowest ways in do. Both are alike enough for a gallery to recognise.
    """

    def fits(row, verdict):
        replayed = next(replayer.replay_rows([row]))
        if replayed.verdict != verdict:
            return False
        if verdict == "verified" and (
            replayed.faces[0].stretches[-1].from_s > 2 or replayed.faces[0].scores.swap > 0.25
        ):
            return False
        (reference,) = replayer.claim(row.path("reference"))[0].references
        face = follow(Recording(row.path("clip")), None, engine, 2).faces[0]
        return engine.limits.identity.strangers.rate(face.recent.identity @ reference.identity) < 3e-5

    folder, replayer, calls = test_data / "calls", Replayer(engine, frames_per_second=2, workers=1), []
    rows = [row for row in read_batch(folder / "calls.csv", BATCH_COLUMNS) if row.cells["set"] == "ff"]
    for name, truth, verdict in (("Genuine", "genuine", "verified"), ("Swapped", "swap", "swap")):
        fitting = [row for row in rows if row.cells["truth"] == truth]
        row = next(row for row in fitting if fits(row, verdict))
        rows = [each for each in rows if row.cells["claimed"] not in (each.cells["claimed"], each.cells["driver"])]
        frames = [each.image for each in Recording(row.path("clip")).frames(10)]
        calls.append(
            SimpleNamespace(
                name=name,
                verdict=verdict,
                photo=read_photo(row.path("reference"), name),
                frame=lambda at_s, frames=frames: frames[round(10 * at_s) % len(frames)],
                live_clip=for_streaming(ffmpeg, row.path("clip"), tmp_path_factory.mktemp(name)),
            )
        )
    return calls
