import json
import os
import shutil
import signal
import socket
import subprocess
from importlib.metadata import version

import httpx
import numpy as np
import pytest

from monitor.sources.recordings import Recording
from tests.heads import talking
from tests.media import film
from tests.serving import UNMASK, serve_command


def unmask(*arguments, cwd=None):
    return subprocess.run([UNMASK, *map(str, arguments)], capture_output=True, text=True, cwd=cwd, timeout=200)


@pytest.mark.parametrize(
    ("clip", "reference", "verdict", "status"),
    [
        ("astronaut.mkv", "astronaut.png", "verified", 0),
        ("admiral.mkv", "astronaut.png", "impostor", 1),
        ("admiral.png", "astronaut.png", "impostor", 1),
        ("swap.mkv", "astronaut.png", "swap", 1),
        ("astronaut.mkv", "morph.png", "morph", 1),
        ("astronaut.mkv", None, "clear", 0),
    ],
)
def test_replay_prints_one_line_of_json_and_its_status(media, clip, reference, verdict, status):
    claim = ["--reference", reference] if reference else []
    result = unmask("replay", clip, *claim, "--watchlist", "watchlist", "--json", cwd=media)
    report = json.loads(result.stdout)
    (face,) = report["faces"]
    assert (result.returncode, face["verdict"], result.stderr) == (status, verdict, "")
    assert [alert["kind"] for alert in face["alerts"]] == [verdict] * status
    assert [score is not None for score in face["scores"].values()] == [bool(reference), True, bool(reference)]
    assert face["traced"][0]["person"] == ("astronaut" if clip.startswith("astronaut") else "admiral")
    assert (report["id"], report["seconds"]) == (clip[:-4], 3 if clip.endswith("mkv") else 0)


def test_replay_is_repeatable_and_readable(media):
    one, other = (unmask("replay", "swap.mkv", "--reference", "astronaut.png", cwd=media).stdout for _ in range(2))
    assert one == other
    assert one.startswith("swap (3.0 s): SWAP. ")


def test_recording_without_a_face_is_undecided(tmp_path):
    result = unmask("replay", film(tmp_path / "a.mkv", lambda _: np.zeros((64, 64, 3), np.uint8), seconds=1), "--json")
    assert (result.returncode, json.loads(result.stdout)["verdict"]) == (0, "undecided")


def test_bad_input_is_one_line_and_status_two(media):
    result = unmask("replay", "astronaut.mkv", "--reference", "gone\n.jpg", "--json", cwd=media)
    assert (result.returncode, result.stdout, result.stderr) == (2, "", "gone\\n.jpg: No such file or directory.\n")


def test_unusable_watchlist_photo_is_named_and_the_rest_are_traced(media, tmp_path):
    (tmp_path / "broken.jpg").write_text("hello")
    (tmp_path / "Zoë.PNG").write_bytes((media / "astronaut.png").read_bytes())
    result = unmask("replay", media / "astronaut.mkv", "--watchlist", tmp_path, "--json")
    assert [lead["person"] for lead in json.loads(result.stdout)["faces"][0]["traced"]] == ["Zoë"]
    assert (result.returncode, "broken.jpg: not a JPEG" in result.stderr) == (2, True)


def test_bad_row_of_a_batch_gets_an_error_and_the_rest_go_on(media):
    (media / "batch.csv").write_text(
        "id;clip;reference\na;gone.mp4;\nb;;\nc;admiral.png;astronaut.png\nd;astronaut.png;\n"
    )
    result = unmask("replay", "--batch", media / "batch.csv", "--json")
    reports = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(each["id"], "error" in each, each["verdict"]) for each in reports] == [
        ("a", True, "undecided"),
        ("b", True, "undecided"),
        ("c", False, "impostor"),
        ("d", False, "clear"),
    ]
    assert result.returncode == 2


def test_enroll_names_each_refused_file_and_stores_nothing(media, tmp_path):
    result = unmask("enroll", "A", "astronaut.png", "gone.jpg", "watchlist", cwd=media)
    assert (result.returncode, [line.split(":")[0] for line in result.stderr.splitlines()]) == (
        2,
        ["gone.jpg", "watchlist"],
    )
    assert not (tmp_path / "data").exists()


def test_serve_shows_its_token_once_sees_enrolments_and_stops_cleanly(media):
    with serve_command() as (process, url, printed):
        headers = {"Authorization": f"Bearer {(token := printed.splitlines()[0].split()[-1])}"}
        assert unmask("enroll", "A", media / "astronaut.mkv", "--watchlist").returncode == 0
        people = httpx.get(f"{url}/api/people", headers=headers, trust_env=False).json()["items"]
        assert [(each["name"], each["watchlist"], each["references"]) for each in people] == [("A", True, 1)]
        second = unmask("serve", "--port", 0)
        assert (second.returncode, "a running service uses this store" in second.stderr) == (2, True)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 0
    with serve_command() as (_, url, printed):
        assert token not in printed
        assert httpx.get(f"{url}/api/people", headers=headers, trust_env=False).is_success


def test_busy_port_does_not_use_up_the_token():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = unmask("serve", "--port", taken.getsockname()[1])
    assert (result.returncode, "cannot listen" in result.stderr) == (2, True)
    with serve_command() as (_, _, printed):
        assert "shown only this once" in printed


def test_evaluate_prints_figures_and_writes_a_report(media, tmp_path):
    rows = [
        "a,<b>,genuine,astronaut.mkv,astronaut.png,astronaut",
        "b,<b>,swap,swap.mkv,astronaut.png,admiral",
        "c,,impostor,gone.mp4,admiral.png,x",
    ]
    (media / "labelled.csv").write_text("\n".join(["id,set,truth,clip,reference,driver", *rows]))
    result = unmask(
        "evaluate", "labelled.csv", "--watchlist", "watchlist", "--json", "--report", tmp_path / "r.html", cwd=media
    )
    sets = json.loads(result.stdout)
    wanted = {"false alerts": 0, "genuine verified": 1, "swaps named": 1, "swap AUC": 1, "trace top-1": 1}
    assert {name: sets["<b>"][name]["value"] for name in wanted} == wanted
    assert sets["all sets"]["impostors alerted"]["value"] == 0
    assert "&lt;b&gt;" in (tmp_path / "r.html").read_text()


def test_bench_measures_both_pipelines_on_the_same_frames(peer_models):
    parts = "analysis", "replay", "gallery", "networks", "start", "churn"
    found = json.loads(
        unmask("bench", *parts, "--seconds", 2, "--size", 10, "--baseline", peer_models, "--json").stdout
    )
    assert (found["analysis"].pop("verdict"), found["networks"].pop("device")) == ("verified", "cpu")
    assert (
        found["analysis"]["slowest alert on a swap in a settled call"] <= 3,
        found["gallery"]["faces followed in a 1080p gallery"],
    ) == (True, 25)
    assert all(value > 0 for part in parts for value in found[part].values())


def test_benches_of_the_watchlist_and_the_desk_measure_each_part():
    found = json.loads(unmask("bench", "watchlist", "desk", "--size", 21_000, "--json").stdout)
    assert found["watchlist"]["the same first entry as exact search"] >= 0.99
    assert (len(found["desk"]), min(found["desk"].values()) > 0) == (8, True)


def test_replay_writes_a_report_and_a_video_but_never_over_its_input(media, tmp_path):
    clip, page, video = shutil.copy(media / "swap.mkv", tmp_path / "<b>.mkv"), tmp_path / "r.html", tmp_path / "a:b.mp4"
    result = unmask(
        "replay", clip, "--reference", media / "astronaut.png", "--report", page, "--video", video, "--json"
    )
    assert (result.returncode, "details" in json.loads(result.stdout)) == (1, False)
    assert "&lt;b&gt;: Face swap" in page.read_text() and "Where the model looked" in page.read_text()
    drawn, plain = (list(Recording(each).frames(5)) for each in (video, clip))
    assert [each.at_s for each in drawn] == pytest.approx([each.at_s for each in plain])
    reds = [(np.abs(each[-1].image.astype(int) - (220, 40, 45)).max(axis=2) < 25).sum() for each in (drawn, plain)]
    assert reds[0] > reds[1] + 300
    assert unmask("replay", clip, "--video", clip).returncode == 2
    assert clip.read_bytes() == (media / "swap.mkv").read_bytes()


def test_video_of_a_settled_call_has_every_sampled_frame_with_its_box(cast, tmp_path):
    clip = film(tmp_path / "a.mkv", talking(cast.astronaut, (320, 240)), seconds=8)
    unmask("replay", clip, "--video", tmp_path / "a.mp4")
    pairs = list(zip(*(Recording(each).frames(5) for each in (tmp_path / "a.mp4", clip)), strict=True))
    assert all((np.abs(drawn.image.astype(int) - plain.image).max(axis=2) > 60).sum() > 200 for drawn, plain in pairs)


def test_folders_of_people_and_of_the_watchlist_go_in_and_embeddings_move_between_stores(media, tmp_path):
    for source, name in (("astronaut.png", "Zoë/1.PNG"), ("admiral.png", "B.png"), ("astronaut.mkv", "C.jpg")):
        (tmp_path / "faces" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "faces" / name).write_bytes((media / source).read_bytes()[: 99 if name == "C.jpg" else None])
    for command in (("people", "import"), ("watchlist", "import", "--no-photos")):
        result = unmask(*command, tmp_path / "faces")
        assert (result.returncode, "C.jpg" in result.stderr) == (2, True)
    assert unmask("people", "erase", "b").returncode == 0
    assert unmask("people", "list").stdout == "Zoë: 1 of 20 references, on the watchlist\n"
    other, file = ("--data", tmp_path / "other"), tmp_path / "list.npz"
    for command in (("export", file), ("import", file, *other), ("import", file, *other)):
        assert unmask("watchlist", *command).returncode == 0
    assert unmask("watchlist", "list", *other).stdout == "Zoë\tentries 1\tphotos 0\n"


def test_demo_leaves_the_users_store_alone():
    result = unmask("demo", "--seconds", 2)
    assert (result.returncode, "synthetic" in result.stdout, result.stderr) == (0, True, "")
    assert not os.path.lexists(os.environ["UNMASK_DATA"])


def test_version_is_printed():
    result = unmask("--version")
    assert (result.returncode, result.stdout) == (0, f"unmask {version('unmask')}\n")


def test_replay_takes_folders_and_files_and_can_require_verified(media, tmp_path):
    for name in ("calls/a.mkv", "calls/later/a.MKV", "calls/.hidden.mkv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(media / "astronaut.mkv", tmp_path / name)
    (tmp_path / "calls/notes.txt").touch()
    film(tmp_path / "black.mkv", lambda at_s: np.zeros((90, 160, 3), np.uint8), seconds=1)
    options = ["--reference", media / "astronaut.png", "--json"]
    result = unmask("replay", "calls", "black.mkv", *options, cwd=tmp_path)
    verdicts = {each["id"]: each["verdict"] for each in map(json.loads, result.stdout.splitlines())}
    assert verdicts == {"calls/a.mkv": "verified", "calls/later/a.MKV": "verified", "black": "undecided"}
    assert result.returncode == 0 and "notes.txt" in result.stderr
    statuses = [unmask("replay", each, *options, "--require-verified", cwd=tmp_path) for each in ("calls", "black.mkv")]
    assert [each.returncode for each in statuses] == [0, 1]
