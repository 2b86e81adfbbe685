"""People here are random directions. Those of one studio share a direction too."""

from types import SimpleNamespace

import numpy as np
import pytest

from models.catalogue import SHIPPED_WEIGHTS, Size
from monitor.core.rolling import unit
from monitor.inference.tracer import load_tracer
from monitor.tracing.suspects import Suspect
from monitor.tracing.watchlist import Watchlist
from training.calibration.validation import Sample
from training.tracing import calibration


def pictures(people, shared, rng):
    """(people, 2, 256): a photo and a call of each."""
    studio, own, noise = (unit(rng.normal(size=shape)) for shape in (32, (people, 1, 32), (people, 2, 32)))
    return np.pad(unit(shared * studio + own + 0.25 * noise), ((0, 0), (0, 0), (0, 224))).astype(np.float32)


@pytest.fixture(scope="module")
def tracer(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("weights"), np.random.default_rng(0)
    (file := folder / "driver.onnx").symlink_to(SHIPPED_WEIGHTS / "driver.onnx")
    drivers = np.vstack([pictures(100, shared, rng) for shared in (0, 1)]).reshape(-1, 256)
    samples = [
        Sample(head % 2 == 0, "", f"{head // 200}:{head // 2}", head, first_head=head, shots=((0, 1, 0),))
        for head in range(400)
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(calibration, "_SEARCHES", 500)
        calibration.calibrate_tracer(SimpleNamespace(samples=samples), drivers, folder, Size.SMALL)
    return load_tracer(folder, Size.SMALL, file, None)


@pytest.mark.parametrize("shared", [0, 1], ids=["many cameras", "one studio"])
@pytest.mark.parametrize("length", [1, 10, 2000])
def test_limit_holds_for_other_people_in_a_list_of_any_length(tracer, length, shared):
    photos, calls = pictures(length + 200, shared, np.random.default_rng(1)).swapaxes(0, 1)
    watchlist = Watchlist(tracer, 0.05, [(str(at), each) for at, each in enumerate(photos[:length])])
    absent, present = (
        np.mean([watchlist.trace(Suspect(each, 1))[0].match for each in group])
        for group in (calls[length:], calls[: min(length, 50)])
    )
    assert absent <= 0.07 and present >= 0.9


def test_cohort_holds_nobodys_own_embedding():
    rng = np.random.default_rng(0)
    people = np.vstack([pictures(60, 3, rng)[:, 0], np.eye(256)[100:102]])
    assert len(cohort := calibration.cohort_of(people)) > 0 and (people @ cohort.T).max() < 0.99
