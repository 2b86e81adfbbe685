import socket
import subprocess

import numpy as np
import pytest

from monitor.core.errors import InputError
from monitor.pipeline.replay import Replayer
from monitor.sources.recordings import Recording


@pytest.fixture
def convert(ffmpeg, media, tmp_path):
    def run(name, options, source=media / "astronaut.mkv", before=""):
        subprocess.run(
            [ffmpeg, "-v", "error", *before.split(), "-i", source, *options.split(), tmp_path / name], check=True
        )
        return tmp_path / name

    return run


def assert_same_video(path, media):
    recording = Recording(path)
    frames, wanted = list(recording.frames(5)), next(Recording(media / "astronaut.mkv").frames(5))
    assert np.abs(frames[0].image.astype(int) - wanted.image).mean() < 5
    assert recording.seconds == pytest.approx(3, abs=0.3)
    assert recording.warning is None
    return frames


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ten-bit.mp4", "-c:v libx264 -pix_fmt yuv420p10le"),
        ("no-duration.webm", "-c:v libvpx -b:v 1M -live 1"),
        ("late-start.ts", "-c:v libx264 -output_ts_offset 5000"),
        ("raw.h264", "-c:v libx264"),
        ("narrow-pixels.mp4", "-vf scale=240:360,setsar=2"),
        ("with:colon é.avi", "-q:v 2"),
    ],
)
def test_every_form_reads_as_the_same_video(convert, media, name, options):
    assert len(assert_same_video(convert(name, options), media)) == 15


@pytest.mark.parametrize(("turn", "degrees"), [("transpose=1", 90), ("transpose=2", -90), ("hflip,vflip", 180)])
def test_rotation_metadata_is_applied(convert, media, turn, degrees):
    sideways = convert("sideways.mp4", f"-vf {turn}")
    assert_same_video(convert("phone.mov", "-c copy", sideways, f"-display_rotation {degrees}"), media)


def test_variable_frame_rate_keeps_its_times(convert, media):
    frames = assert_same_video(convert("vfr.mkv", "-vf select=lt(t\\,1)+gte(t\\,2) -fps_mode vfr"), media)
    assert [round(each.at_s, 1) for each in frames[4:6]] == [0.8, 2.0]


def test_size_change_midway_stays_one_verified_track(convert, media, engine, tmp_path):
    parts = [convert(f"{width}.ts", f"-vf scale={width}:-2 -c:v libx264").read_bytes() for width in (480, 800)]
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    report = Replayer(engine, frames_per_second=5, workers=1).replay(
        "", tmp_path / "joined.ts", [media / "astronaut.png"]
    )
    assert ([face.verdict for face in report.faces], round(report.seconds)) == (["verified"], 6)


@pytest.mark.parametrize(("name", "options"), [("cut.mp4", "-movflags +faststart"), ("cut.mkv", "")])
def test_file_cut_short_reports_what_was_read(convert, name, options):
    path = convert(name, f"-c:v libx264 -g 1 {options}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    recording = Recording(path)
    assert list(recording.frames(5))
    assert f"{name}: cut short; read 1." in recording.warning


def test_unreadable_files_are_refused_by_name_and_cause(convert, ffmpeg, tmp_path):
    (tmp_path / "no-index.mp4").write_bytes(convert("whole.mp4", "").read_bytes()[:9000])
    (tmp_path / "empty.mp4").touch()
    convert("sound.wav", "-t 1", source="sine", before="-f lavfi")
    causes = {"no-index.mp4": "cut short", "empty.mp4": "empty", "sound.wav": "no video", "gone.mp4": "No such file"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            list(Recording(tmp_path / name).frames(5))


def test_playlist_cannot_reach_the_network(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/a.ts"
        (tmp_path / "list.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n")
        with pytest.raises(InputError):
            list(Recording(tmp_path / "list.m3u8").frames(5))
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
