import cv2
import numpy as np
import pytest

from monitor.core.errors import InputError
from monitor.pipeline.references import embed_portraits, find_portrait, read_portrait
from tests.media import film


def scaled(photo, scale):
    return cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda photo: scaled(photo, 0.35), r"the face is \d\d px wide; a reference needs at least 64"),
        (lambda photo: cv2.GaussianBlur(photo, (0, 0), 4), "blurred"),
        (lambda photo: photo // 12, "too dark|no face"),
        (lambda photo: photo[300:], "no face"),
        (lambda photo: photo[:1], "no face"),
        (lambda photo: np.hstack([photo, photo]), "two faces of similar size"),
    ],
)
def test_poor_reference_is_refused_by_name_and_cause(engine, cast, spoil, cause):
    with pytest.raises(InputError, match=rf"^cfo\.jpg: .*({cause})"):
        find_portrait(np.ascontiguousarray(spoil(cast.astronaut.photo)), "cfo.jpg", engine.detector)


@pytest.mark.parametrize(
    "change",
    [
        lambda photo: scaled(photo, 14),  # 51 megapixels
        lambda photo: scaled(photo[80:172, 180:268], 6),  # the face fills the frame
        lambda photo: np.pad(photo, ((900, 900), (900, 900), (0, 0))),
        lambda photo: np.hstack([photo, np.pad(scaled(photo, 0.5), ((0, 256), (0, 0), (0, 0)))]),
    ],
)
def test_unusual_framing_gives_the_same_face(engine, cast, change):
    portraits = [
        find_portrait(each, "", engine.detector) for each in (cast.astronaut.photo, change(cast.astronaut.photo))
    ]
    one, other = embed_portraits(portraits, engine)
    assert one.identity @ other.identity > 0.85


def test_video_gives_its_best_frame(engine, cast, tmp_path):
    puppet = cast.astronaut.puppet((480, 360))
    clip = film(
        tmp_path / "a.mkv", lambda at_s: cv2.blur(puppet.frame(at_s), (1, 1) if at_s >= 2 else (9, 9)), seconds=3
    )
    assert read_portrait(clip, engine).quality > 0.8


def test_video_of_two_people_in_turn_is_refused(engine, cast, tmp_path):
    puppets = [each.puppet((480, 360)) for each in (cast.astronaut, cast.admiral)]
    clip = film(tmp_path / "a.mkv", lambda at_s: puppets[at_s >= 2].frame(at_s), seconds=4)
    with pytest.raises(InputError, match="more than one person"):
        read_portrait(clip, engine)


def test_photos_of_two_people_cannot_share_a_name(engine, media):
    with pytest.raises(InputError, match=r"admiral\.png: this is not the same person as in .*astronaut\.png"):
        embed_portraits([read_portrait(media / name, engine) for name in ("astronaut.png", "admiral.png")], engine)
