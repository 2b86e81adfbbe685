import numpy as np
import pytest

from models.alignment import align
from models.rendered_head import Pose
from tests.heads import rendered


def test_frame_depends_only_on_the_seed_and_the_time(cast):
    one, twin, other = (rendered(cast.astronaut, (160, 120), seed=seed) for seed in (1, 1, 2))
    one.frame(0.3)
    assert np.array_equal(one.frame(2.5), twin.frame(2.5))
    assert not np.array_equal(one.frame(2.5), other.frame(2.5))


@pytest.mark.parametrize("name", ["astronaut", "admiral"])
def test_talking_head_is_recognised_as_its_photo(engine, cast, name):
    head = rendered(getattr(cast, name))
    references = {each: engine.identify(getattr(cast, each).head.image) for each in ("astronaut", "admiral")}
    own, (other,) = references.pop(name), references.values()
    for at_s, pose in enumerate([Pose(), Pose(yaw_deg=20), Pose(eyes_closed=1)]):
        image = head.frame(at_s, pose)
        seen = engine.identify(align(image, engine.detector.detect(image, min_face_px=60)[0].points)[0])
        assert seen @ own > max(0.7, seen @ other + 0.2)


def test_mouth_at_the_edge_of_the_photo_still_opens(cast):
    face = cast.astronaut
    head = rendered(type(face)(face.photo[: int(face.points[3:, 1].max()) + 14], face.points))
    assert not np.array_equal(head.render(Pose(mouth_opening=0.5)), head.render(Pose()))
