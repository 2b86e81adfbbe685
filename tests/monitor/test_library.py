import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import monitor
from monitor import Analyzer, InputError
from monitor.sources.recordings import Recording
from tests.serving import UNMASK

EXAMPLES = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/library.md").read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def analyzer():
    return Analyzer(models="small", identity_model="builtin")


@pytest.mark.parametrize(
    ("number", "printed"), [(0, "^swap The picture"), (1, r"^swap at [\d.]+ s: .*\n$"), (2, "missing")]
)
def test_documented_examples_run(media, tmp_path, monkeypatch, capsys, number, printed):
    shutil.copy(media / "swap.mkv", tmp_path / "call.mp4")
    shutil.copy(media / "astronaut.png", tmp_path / "cfo.jpg")
    monkeypatch.chdir(tmp_path)
    exec(EXAMPLES[number], {})
    assert len(EXAMPLES) == 3 and re.search(printed, capsys.readouterr().out)


def test_report_is_the_twin_of_the_commands_json(analyzer, media):
    command = [UNMASK, "replay", media / "astronaut.mkv", "--reference", media / "astronaut.png", "--json"]
    report = analyzer.replay(media / "astronaut.mkv", references=[str(media / "astronaut.png")])
    assert json.loads(report.to_json()) == json.loads(subprocess.run(command, capture_output=True).stdout)
    assert report.verdict == "verified"


@pytest.mark.parametrize(("clip", "verdict"), [("astronaut.mkv", "verified"), ("admiral.mkv", "impostor")])
def test_fed_frames_show_what_a_replay_does_even_from_one_reused_array(analyzer, media, clip, verdict):
    call, buffer, updates = analyzer.start([media / "astronaut.png"]), np.empty((360, 480, 3), np.uint8), []
    for frame in Recording(media / clip).frames(30):
        buffer[:] = frame.image
        updates.append(call.feed(buffer, 1_700_000_000 + frame.at_s))
    replayed = analyzer.replay(media / clip, [media / "astronaut.png"])
    assert (updates[0].verdict, updates[-1].verdict, call.finish().verdict) == ("undecided", verdict, verdict)
    assert [alert for each in updates for alert in each.alerts] == replayed.faces[0].alerts
    assert vars(call.finish().faces[0].scores) == pytest.approx(vars(replayed.faces[0].scores))


def test_reference_that_was_overwritten_is_read_again(analyzer, media, tmp_path):
    verdicts = []
    for name in ("astronaut.png", "admiral.png"):
        shutil.copy(media / name, tmp_path / "customer.png")
        verdicts.append(analyzer.replay(media / "astronaut.mkv", [tmp_path / "customer.png"]).verdict)
    assert verdicts == ["verified", "impostor"]


def test_bad_frames_are_refused_and_the_call_goes_on(analyzer):
    call, black = analyzer.start(), np.zeros((90, 160, 3), np.uint8)
    call.feed(black, 5)
    for image, at_s in [(black / 255, 6), (black[..., 0], 6), (None, 6), (black[:1], 6), (black, 4), (black, np.nan)]:
        with pytest.raises(InputError, match="frame"):
            call.feed(image, at_s)
    assert (call.feed(black, 6).at_s, call.finish().verdict) == (1, "undecided")
    with pytest.raises(InputError, match="finished"):
        call.feed(black, 7)


def test_every_public_name_is_there_and_importing_the_package_loads_no_network():
    assert [getattr(monitor, name).__name__ for name in monitor.__all__] == monitor.__all__
    subprocess.run([sys.executable, "-c", "import monitor, sys; assert 'onnxruntime' not in sys.modules"], check=True)
