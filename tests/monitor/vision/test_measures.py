import cv2
import numpy as np
import pytest

from models.alignment import HEAD_POINTS
from models.rendered_head import Pose
from monitor.core.frames import Frame
from monitor.evaluation.challenges import measurer
from monitor.sources.photos import read_photo
from monitor.vision.measures import measure_face
from tests.heads import face_mesh, rendered


@pytest.fixture
def measure(engine):
    return lambda image: measurer(engine.detector, face_mesh())(Frame(image, 0))


@pytest.mark.parametrize(
    ("pose", "name", "change"),
    [
        (Pose(yaw_deg=30), "yaw_deg", 27),
        (Pose(yaw_deg=-30), "yaw_deg", -27),
        (Pose(pitch_deg=20), "pitch_deg", 20),
        (Pose(mouth_opening=0.45), "mouth_opening", 0.35),
        (Pose(approach=0.3), "size", 0.065),
    ],
)
def test_measure_follows_the_rendered_pose(cast, measure, pose, name, change):
    head = rendered(cast.admiral)
    rest, moved = (getattr(measure(head.render(each)), name) for each in (Pose(), pose))
    assert moved - rest == pytest.approx(change, rel=0.25)


def test_closed_eyes_are_less_open(cast, measure):
    head = rendered(cast.astronaut)
    assert measure(head.render(Pose(eyes_closed=1))).eye_opening < 0.9 * measure(head.render(Pose())).eye_opening


def test_size_is_kept_when_the_resolution_changes(cast, measure):
    image = rendered(cast.astronaut).render(Pose())
    assert measure(cv2.resize(image, None, fx=3, fy=3)).size == pytest.approx(measure(image).size, rel=0.03)


def test_picture_without_a_face_has_no_measures():
    assert measure_face(face_mesh()(np.full((224, 224, 3), 128, np.uint8)), HEAD_POINTS, 224) is None


def test_real_side_views_are_turned_to_their_sides(test_data, measure):
    views = "neutral_left_3quarter", "neutral_front", "smiling_right_3quarter"
    left, front, right = (measure(read_photo(test_data / f"london/{view}/001.jpg", view)).yaw_deg for view in views)
    assert left + 20 < front < right - 20
