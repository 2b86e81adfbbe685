import numpy as np
import pytest

from models.alignment import Crop
from models.rendered_head import Pose
from monitor.core.frames import Frame
from monitor.evaluation.liveness import watch
from monitor.evaluation.moving_photos import MovingPhoto, Trick, through_a_codec
from monitor.vision.liveness import Liveness, LivenessDetector
from tests.heads import rendered


def in_a_call(render, seconds):
    return through_a_codec((render(count / 5) for count in range(5 * seconds)), 5, 2, np.random.default_rng(0))


@pytest.fixture(scope="module")
def eyes(engine, cast):
    """A crop with open eyes and one with closed ones."""
    images = [rendered(cast.astronaut).render(Pose(eyes_closed=share)) for share in (0, 1)]
    return [Crop.at(image, engine.detector.detect(image, min_face_px=60)[0].points)[0] for image in images]


def stare(detector, crop, from_s, to_s, step_s=0.25):
    for at_s in np.arange(from_s, to_s, step_s):
        detector.add(crop, at_s)
    return detector.liveness(to_s)


@pytest.mark.parametrize("tricks", [Trick.NONE, *Trick], ids=lambda tricks: tricks.name)
def test_moving_photo_is_never_live(engine, cast, tricks):
    photo = MovingPhoto(cast.astronaut, 90, tricks, np.random.default_rng(1))
    assert watch(in_a_call(photo.frame, 8), engine.detector).keys() == {Liveness.NOT_YET}


def test_cuts_between_two_photos_are_not_life(engine, cast):
    images = [rendered(face).render(Pose()) for face in (cast.astronaut, cast.admiral)]
    frames = [Frame(images[count % 2], count / 5) for count in range(12)]
    assert watch(frames, engine.detector).keys() == {Liveness.NOT_YET}


def test_talking_without_a_blink_is_live(engine, cast):
    head = rendered(cast.admiral, (240, 240), face_share=0.17)
    frames = in_a_call(lambda at_s: head.render(Pose(mouth_opening=0.2 * abs(np.sin(7 * at_s)))), 3)
    assert Liveness.LIVE in watch(frames, engine.detector)


def test_small_silent_listener_is_live_at_two_frames_a_second(engine, cast):
    head = rendered(cast.astronaut, (120, 120), face_share=0.19, talks=False)
    assert Liveness.LIVE in watch(in_a_call(head.frame, 20), engine.detector, 2)


def test_still_face_is_a_picture_after_enough_time_and_enough_frames(eyes):
    often, seldom = LivenessDetector(), LivenessDetector()
    assert [stare(often, eyes[0], *span) for span in ((0, 28), (28, 32))] == [Liveness.NOT_YET, Liveness.PICTURE]
    assert stare(seldom, eyes[0], 0, 40, step_s=0.8) is Liveness.NOT_YET
    assert stare(often, eyes[1], 32, 32.2) is Liveness.LIVE


@pytest.fixture
def live(eyes):
    detector = LivenessDetector()
    detector.add(eyes[1], 0)
    detector.add(eyes[0], 0.5)
    return detector


def test_life_asks_for_every_frame_before_it_lapses(eyes, live):
    assert [live.is_urgent(at_s) for at_s in (5, 8)] == [False, True]
    assert [stare(live, eyes[0], *span) for span in ((1, 10), (10, 11))] == [Liveness.LIVE, Liveness.NOT_YET]


def test_life_ends_a_moment_after_a_cut_and_the_cut_is_no_blink(eyes, live):
    live.interrupt(1)
    assert [stare(live, eyes[1], *span) for span in ((1, 2), (2, 3))] == [Liveness.LIVE, Liveness.NOT_YET]


def test_change_across_a_gap_in_the_video_is_not_life(eyes):
    detector = LivenessDetector()
    detector.add(eyes[0], 0)
    detector.add(eyes[1], 3)
    assert detector.liveness(3) is Liveness.NOT_YET


def test_eyes_at_the_edge_of_the_picture_do_not_count(engine, cast):
    detector = LivenessDetector()
    for at_s, share in enumerate((0, 1)):
        image = rendered(cast.astronaut).render(Pose(eyes_closed=share))
        points = engine.detector.detect(image, min_face_px=60)[0].points
        top = int(points[:2, 1].min()) - 10
        detector.add(Crop.at(image[top:], points - (0, top))[0], at_s)
    assert detector.liveness(1) is Liveness.NOT_YET
