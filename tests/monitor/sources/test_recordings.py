import io
import socket
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image as Pillow

from monitor.core.errors import InputError
from monitor.pipeline.replay import Replayer
from monitor.sources.containers import is_cut
from monitor.sources.recordings import Recording
from monitor.sources.timestamps import Clock, Stamp
from tests.heads import talking
from tests.media import film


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
        ("late-start.mkv", "-c copy -output_ts_offset 3600"),
        ("raw.h264", "-c:v libx264"),
        ("narrow-pixels.mp4", "-vf scale=240:360,setsar=2"),
        ("with:colon é.avi", "-q:v 2"),
        ("latin-1-tags.mkv", "-c copy -metadata title=caf\udce9 -metadata:s:v title=caf\udce9"),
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


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("cut.mp4", "-c:v libx264 -movflags +faststart"),
        ("cut.mkv", "-c:v libx264"),
        ("fragments.mp4", "-c:v libx264 -movflags frag_keyframe+empty_moov"),
        ("cut.avi", "-c:v libx264"),
        ("cut.ts", "-c:v libx264"),
        ("cut.webm", "-c:v libvpx -live 1"),
    ],
)
def test_file_cut_short_says_so_and_is_not_verified(convert, engine, media, name, options):
    path, replayer = convert(name, f"-g 1 -b:v 2M {options}", before="-stream_loop 1"), Replayer(engine, 5, workers=1)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 | 1])
    report = replayer.replay("", path, [media / "astronaut.png"])
    assert f"{name}: cut short; read " in report.warning
    assert "verified" in [each.verdict for each in report.faces[0].stretches]
    assert (report.verdict, report.faces[0].verdict) == ("undecided", "undecided")


def test_call_that_goes_on_after_its_video_is_not_verified(convert, engine, media):
    path = convert("long.mkv", "-f lavfi -i sine=d=20 -c:v copy")
    report = Replayer(engine, 5, workers=1).replay("", path, [media / "astronaut.png"])
    assert (report.verdict, round(report.seconds), report.warning) == ("undecided", 20, None)


@pytest.mark.parametrize("stamps", ["if(eq(N\\,12)\\,PTS+92160000\\,PTS)", "PTS+gte(N\\,12)*92160000"])
def test_wild_timestamp_does_not_lengthen_a_file(convert, media, stamps):
    path = convert("wild.mkv", f"-c copy -bsf:v setts=pts={stamps}")
    assert len(assert_same_video(path, media)) == 15


@given(st.lists(st.none() | st.floats(-1e9, 1e9), max_size=30))
def test_time_goes_forward_whatever_the_stamps(stamps):
    times = [at_s for _, at_s in Clock().timed((None, Stamp(each, 0.1)) for each in stamps)]
    assert len(times) == len(stamps) and times == sorted(times) and times[:1] in ([], [0])


@given(st.integers(1, 18), st.floats(-1e6, 1e6).filter(lambda each: not -1 < each < 3))
def test_one_wild_stamp_moves_no_frame(at, wild_s):
    stamps = [Stamp(wild_s if count == at else count / 10, 0.1) for count in range(20)]
    assert [at_s for _, at_s in Clock().timed(enumerate(stamps))] == pytest.approx(np.arange(20) / 10)


@given(st.binary(max_size=60))
def test_part_that_reaches_past_the_end_is_a_cut_whatever_it_holds(content):
    starts = {"matroska": b"\x18\x53\x80\x67\xff\xa3\xbf", "mov": b"\0\0\0\x50mdat", "avi": b"RIFF\x50\0\0\0"}
    for demuxer, start in starts.items():
        assert is_cut(io.BytesIO(start + content), demuxer)
        is_cut(io.BytesIO(content), demuxer)  # any bytes at all get an answer, and no exception


@pytest.mark.parametrize(
    ("second", "verdict", "faces"),
    [
        ("admiral.mkv", "impostor", 2),
        ("astronaut.mkv", "verified", 2),
        ("admiral.png", "verified", 1),
        (None, "verified", 1),
    ],
)
def test_every_video_stream_is_read(convert, engine, media, second, verdict, faces):
    """The other stream comes first: another camera, a slide with a face, or a screen with none."""
    other = f"{'-loop 1' * second.endswith('png')} -i {media / second}" if second else "-f lavfi -i testsrc=s=640x480"
    path = convert("two.mkv", "-map 0:v -map 1:v -t 3 -r 10 -c:v libx264 -crf 18 -pix_fmt yuv420p", before=other)
    report = Replayer(engine, 5, workers=1).replay("", path, [media / "astronaut.png"])
    assert (report.verdict, len({each.track for each in report.faces})) == (verdict, faces)


@pytest.mark.parametrize("is_upload", [False, True])
def test_unreadable_files_are_refused_by_name_and_cause(convert, media, tmp_path, is_upload):
    (tmp_path / "no-index.mp4").write_bytes(convert("whole.mp4", "").read_bytes()[:9000])
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "concat.mp4").write_text("ffconcat version 1.0\nfile whole.mp4\n")
    (tmp_path / "list.m3u8").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nwhole.mp4\n")
    Pillow.open(media / "astronaut.png").save(tmp_path / "scan.pdf")
    for name in ("sound.wav", "sound.mp3", "sound.ogg"):
        convert(name, "-t 1", source="sine", before="-f lavfi")
    convert(
        "cover.m4a", "-f lavfi -i sine=d=1 -map 0 -map 1 -c:v png -disposition:v attached_pic", media / "admiral.png"
    )
    convert("wide.mkv", "-vf setsar=200/1:max=1000 -t 1")
    causes = {"no-index.mp4": "no index", "empty.mp4": "empty", "scan.pdf": "a PDF", "cover.m4a": "cover picture"}
    causes |= dict.fromkeys(("sound.wav", "sound.mp3", "sound.ogg"), "no video") | {"wide.mkv": "200 times as wide"}
    for name, cause in (causes | dict.fromkeys(("concat.mp4", "list.m3u8"), "playlist")).items():
        with (tmp_path / name).open("rb") as file, pytest.raises(InputError, match=f"{name}: .*{cause}"):
            list(Recording(tmp_path / name, file if is_upload else None).frames(5))
    with pytest.raises(InputError, match=r"gone\.mp4: No such file"):
        list(Recording(tmp_path / "gone.mp4").frames(5))


@pytest.mark.parametrize(
    "turns", [lambda at_s: 1, lambda at_s: 2, lambda at_s: 3, lambda at_s: int(at_s // 2), lambda at_s: 2 * (at_s > 3)]
)
def test_turned_video_is_verified_as_one_face(cast, engine, media, tmp_path, turns):
    upright = talking(cast.astronaut, (400, 400))
    clip = film(
        tmp_path / "a.mkv", lambda at_s: np.ascontiguousarray(np.rot90(upright(at_s), turns(at_s))), seconds=7.9
    )
    report = Replayer(engine, 5, workers=1).replay("", clip, [media / "astronaut.png"])
    assert [(each.verdict, each.alerts) for each in report.faces] == [("verified", [])]


def test_playlist_cannot_reach_the_network(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/a.ts"
        (tmp_path / "list.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n")
        with pytest.raises(InputError):
            list(Recording(tmp_path / "list.m3u8").frames(5))
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
