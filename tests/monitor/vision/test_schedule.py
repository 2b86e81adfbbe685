import pytest

from monitor.decision.gallery_claims import GalleryAssigner
from monitor.decision.identity_index import IdentityIndex
from tests.monitor.decision.scripted import OWNER, STRANGER, THIRD, Actor, Scene, claim, resembling


def effort(scene, seconds, *actors):
    before = scene.frames, scene.full_passes
    scene.play(seconds, *actors)
    return scene.frames - before[0], scene.full_passes - before[1]


def test_effort_falls_as_a_face_settles_and_again_under_strain():
    settled, doubtful = Scene(claim()), Scene(claim())
    for scene, face in ((settled, OWNER), (doubtful, resembling(0.58))):
        assert effort(scene, 4, Actor(face))[0] == 20
        scene.play(2, Actor(face))
    assert (effort(settled, 4, Actor(OWNER)), doubtful.verdicts[-1]) == ((10, 2), "undecided")
    assert effort(doubtful, 8, Actor(resembling(0.58)))[1] > 5
    settled.play(2, Actor(OWNER))
    assert effort(settled, 12, Actor(OWNER)) == (18, 6)
    settled.analyser.eased = True
    assert (effort(settled, 8, Actor(OWNER)), settled.verdicts[-1]) == ((10, 2), "verified")


@pytest.mark.parametrize("waited_s", [start + 0.4 * step for start in (6, 14) for step in range(6)])
@pytest.mark.parametrize("before", [Actor(OWNER), Actor(STRANGER)])
def test_swap_in_a_settled_call_alerts_within_three_seconds_wherever_it_falls_between_looks(waited_s, before):
    scene = Scene()
    scene.play(waited_s, before)
    assert scene.play(3, Actor(OWNER, swap_logit=12, head=before.identity)) == "swap"


def test_new_face_in_a_gallery_does_not_make_the_settled_ones_cost_more():
    scene, settled = Scene(GalleryAssigner(IdentityIndex())), [Actor(OWNER, left=20), Actor(STRANGER, left=180)]
    scene.play(12, *settled)
    frames = [face.frames for face in scene.analyser.faces]
    scene.play(8, *settled, Actor(THIRD, left=340))
    assert [face.frames - before for face, before in zip(scene.analyser.faces, frames, strict=False)] == [12, 12]
    assert len(scene.analyser.faces) == 3


def test_face_with_a_claim_is_read_in_every_frame_until_it_is_live_also_in_a_gallery():
    scene = Scene(GalleryAssigner(IdentityIndex([claim()])))
    staring = Actor(OWNER, left=20, blinks=False), Actor(STRANGER, left=180, blinks=False)
    scene.play(12, *staring)
    frames = [face.frames for face in scene.analyser.faces]
    scene.play(8, *staring)
    assert [face.frames - before for face, before in zip(scene.analyser.faces, frames, strict=True)] == [40, 12]


def test_empty_picture_is_searched_once_a_second():
    scene = Scene()
    scene.play(5)
    assert (effort(scene, 10), scene.play(2, Actor(OWNER))) == ((10, 0), "clear")
