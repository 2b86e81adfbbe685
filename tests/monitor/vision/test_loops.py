"""Through real codecs, whose noise and key frames are what a frozen or repeated picture hides behind."""

import pytest

from models.video import write_video
from monitor.sources.recordings import Recording
from monitor.vision.loops import LoopDetector, Motion


@pytest.mark.parametrize("codec", ["h264", "vp8"])
@pytest.mark.parametrize(
    ("footage_at", "seconds", "motions"),
    [
        (lambda at_s: at_s, 40, {Motion.MOVING}),
        (lambda at_s: 0, 7, {Motion.NOT_YET, Motion.PAUSED, Motion.FROZEN}),
        (lambda at_s: at_s % 5.3, 14, {Motion.MOVING, Motion.REPEATING}),
        (lambda at_s: abs(at_s % 6.1 - 3.05), 16, {Motion.MOVING, Motion.REPEATING}),
    ],
    ids=["moving", "frozen", "looped", "back and forth"],
)
def test_motion(engine, cast, tmp_path, codec, footage_at, seconds, motions):
    puppet = cast.astronaut.puppet((320, 240))
    images = (puppet.frame(footage_at(count / 10)) for count in range(10 * seconds))
    write_video(tmp_path / "call.mkv", images, per_second=10, bit_rate=200_000, codec=codec)
    first, *frames = Recording(tmp_path / "call.mkv").frames(per_second=5)
    face = engine.detector.detect(first.image, min_face_px=40)[0]
    watch, seen = LoopDetector(first, face), []
    for frame in frames:
        watch.add(frame, face)
        seen.append(watch.motion)
    assert set(seen[5:]) == motions
