import numpy as np
import pytest

from tests.monitor.decision.scripted import OWNER, STRANGER, THIRD, FacePhoto, Scene, claim, resembling


def test_owner_is_verified_only_after_several_looks():
    scene = Scene(claim())
    assert scene.play(0.2, FacePhoto(OWNER)) == "undecided"
    assert scene.play(1, FacePhoto(OWNER)) == "verified"


def test_settled_call_is_tracked_not_searched_and_seldom_looked_at_closely():
    scene = Scene(claim())
    scene.play(20, FacePhoto(OWNER))
    assert scene.searches <= 11
    assert scene.full_passes <= 23


@pytest.mark.parametrize("per_second", [2, 5, 15])
def test_swap_switched_on_mid_call_alerts_once(per_second):
    scene = Scene(claim(), per_second)
    scene.play(40, FacePhoto(OWNER))
    assert scene.play(20, FacePhoto(OWNER, swap_logit=9, head=STRANGER)) == "swap"
    (incident,) = scene.incidents
    assert 40 < incident.at_s <= 43


def test_mild_suspicion_in_a_long_call_withholds_verified_and_alerts_only_if_it_lasts():
    scene = Scene(claim())
    scene.play(60, FacePhoto(OWNER))
    assert scene.play(6, FacePhoto(OWNER, swap_logit=3)) == "undecided"
    assert scene.play(10, FacePhoto(OWNER)) == "verified"
    assert scene.play(60, FacePhoto(OWNER, swap_logit=3)) == "swap"


def test_switching_the_swap_off_does_not_verify():
    scene = Scene(claim())
    scene.play(3, FacePhoto(OWNER, swap_logit=6))
    assert scene.play(20, FacePhoto(OWNER)) == "swap"


def test_swap_that_flickers_between_identities_is_one_incident():
    scene = Scene()
    for identity in np.eye(8):
        scene.play(3, FacePhoto(identity, swap_logit=6))
    assert len(scene.incidents) == 1


def test_impostor_alert_becomes_a_swap_alert_as_evidence_grows():
    scene = Scene(claim())
    assert scene.play(3, FacePhoto(STRANGER)) == "impostor"
    assert scene.play(10, FacePhoto(STRANGER, swap_logit=9)) == "swap"
    assert len(scene.incidents) == 1


def test_one_odd_frame_neither_alerts_nor_starts_a_new_track():
    scene = Scene(claim())
    scene.play(3, FacePhoto(OWNER))
    scene.play(0.2, FacePhoto(STRANGER, swap_logit=9))
    assert scene.play(3, FacePhoto(OWNER)) == "verified"
    assert (len(scene.analyser.faces), scene.incidents) == (1, [])


@pytest.mark.parametrize("left", [100, 400])
def test_another_person_in_the_seat_is_never_verified_and_alerts(left):
    scene = Scene(claim())
    scene.play(5, FacePhoto(OWNER))
    scene.verdicts.clear()
    assert scene.play(5, FacePhoto(STRANGER, left)) == "impostor"
    assert "verified" not in scene.verdicts
    assert {face.track: each.verdict for face, each in scene.analyser.conclude()} == {1: "verified", 2: "impostor"}


@pytest.mark.parametrize("away_s", [0.6, 30])
def test_impostor_who_leaves_and_returns_is_one_track_and_one_incident(away_s):
    scene = Scene(claim())
    scene.play(3, FacePhoto(STRANGER))
    scene.play(away_s)
    assert scene.play(3, FacePhoto(STRANGER, left=300)) == "impostor"
    assert (len(scene.analyser.faces), len(scene.incidents)) == (1, 1)


def test_passer_by_is_not_an_impostor_even_when_closer_or_alone_for_a_moment():
    scene = Scene(claim())
    scene.play(2, FacePhoto(OWNER))
    scene.play(10, FacePhoto(OWNER), FacePhoto(STRANGER, left=400, size=70))
    scene.play(2, FacePhoto(OWNER), FacePhoto(THIRD, left=330, size=220))
    scene.play(2, FacePhoto(STRANGER, left=400, size=70))
    assert scene.play(2, FacePhoto(OWNER)) == "verified"
    assert scene.incidents == []


def test_claim_goes_to_the_matching_one_of_two_people_side_by_side():
    scene = Scene(claim())
    assert scene.play(5, FacePhoto(STRANGER, size=130), FacePhoto(OWNER, left=400)) == "verified"
    assert [each.verdict for _, each in scene.analyser.present()] == ["verified", "clear"]


def test_small_photo_of_the_owner_behind_an_impostor_does_not_verify():
    scene = Scene(claim())
    assert scene.play(4, FacePhoto(STRANGER, size=160), FacePhoto(OWNER, left=400, size=60)) == "impostor"
    assert "verified" not in scene.verdicts


def test_faces_that_cross_keep_their_tracks():
    scene = Scene()
    for step in range(30):
        scene.play(0.2, FacePhoto(OWNER, left=20 + 15 * step), FacePhoto(STRANGER, left=470 - 15 * step))
    assert {face.track: int(face.whole.identity.argmax()) for face in scene.analyser.faces} == {1: 0, 2: 1}


@pytest.mark.parametrize(
    ("actors", "light", "reason"),
    [((), 1, "No face"), ((FacePhoto(STRANGER),), 0.08, "too dark"), ((FacePhoto(STRANGER, size=30),), 1, "too small")],
)
def test_verdict_lapses_with_its_reason_when_the_face_cannot_be_judged(actors, light, reason):
    scene = Scene(claim())
    scene.play(2, FacePhoto(OWNER))
    assert scene.play(5, *actors, light=light) == "undecided"
    assert reason in scene.analyser.decision().reason
    assert scene.incidents == []


def test_unusable_face_is_undecided_but_has_scores():
    scene = Scene(claim())
    scene.play(3, FacePhoto(OWNER), light=0.08)
    ((_, decision),) = scene.analyser.conclude()
    assert (decision.verdict, decision.reason) == ("undecided", "The face is too dark.")
    assert decision.scores.identity > 0.9


@pytest.mark.parametrize(
    ("actor", "claimed", "verdict"),
    [
        (FacePhoto(OWNER), claim(), "verified"),
        (FacePhoto(STRANGER), claim(), "impostor"),
        (FacePhoto(resembling(0.8)), claim(morph_logit=6), "morph"),
        (FacePhoto(OWNER), None, "clear"),
    ],
)
def test_still_is_judged_on_its_one_frame(actor, claimed, verdict):
    scene = Scene(claimed)
    scene.play(0.2, actor)
    assert [each.verdict for _, each in scene.analyser.conclude()] == [verdict]


def test_one_glimpse_in_a_long_recording_does_not_verify():
    scene = Scene(claim())
    scene.play(0.2, FacePhoto(OWNER))
    scene.play(10)
    assert [each.verdict for _, each in scene.analyser.conclude()] == ["undecided"]


@pytest.mark.parametrize("per_second", [2, 5])
def test_mild_traces_alert_only_when_the_face_has_just_changed_on_one_head(per_second):
    def after_a_change(head):
        scene = Scene(per_second=per_second)
        scene.play(40, FacePhoto(STRANGER))
        scene.play(3, FacePhoto(OWNER, swap_logit=0, head=head))
        return scene.analyser.decision()

    assert not after_a_change(head=OWNER).verdict.alerts
    switched = after_a_change(head=STRANGER)
    assert switched.verdict == "swap" and "head stayed the same" in switched.reason


def test_covered_face_without_traces_is_no_swap():
    scene = Scene()
    scene.play(10, FacePhoto(STRANGER))
    assert scene.play(10, FacePhoto(THIRD, head=STRANGER)) == "clear"


def test_same_face_on_another_head_is_judged_afresh():
    scene = Scene(claim())
    scene.play(60, FacePhoto(OWNER))
    assert scene.play(3, FacePhoto(OWNER, swap_logit=0, head=STRANGER)) == "swap"


@pytest.mark.parametrize(("wobble", "alerts"), [(0, False), (0.3, True)])
def test_face_that_flickers_on_a_steady_head_adds_to_the_suspicion_at_two_frames_a_second(wobble, alerts):
    scene, rng = Scene(per_second=2), np.random.default_rng(0)
    for _ in range(12):
        face = OWNER + wobble * np.eye(8)[rng.integers(1, 8)] * rng.choice((-1, 1))
        scene.play(0.5, FacePhoto(face / np.linalg.norm(face), swap_logit=-2, head=OWNER))
    assert bool(scene.incidents) == alerts


@pytest.mark.parametrize("per_second", [2, 5])
def test_photo_played_as_video_is_never_verified_and_alerts_as_a_loop(per_second):
    scene = Scene(claim(), per_second)
    assert scene.play(6, FacePhoto(OWNER), footage_at=lambda _: 0) == "loop"
    assert "verified" not in scene.verdicts


def test_picture_that_freezes_for_a_while_is_undecided_before_it_is_a_loop():
    scene = Scene(claim())
    scene.play(5, FacePhoto(OWNER))
    assert scene.play(8, FacePhoto(OWNER), footage_at=lambda _: 5) == "undecided"
    assert scene.play(2, FacePhoto(OWNER)) == "verified"
    assert scene.play(13, FacePhoto(OWNER), footage_at=lambda _: 5) == "loop"


def test_stalled_network_is_not_a_loop():
    scene = Scene(claim())
    for _ in range(4):
        scene.play(0.6, FacePhoto(OWNER), footage_at=lambda _: 0)
        scene.at_s += 2.5
    assert scene.incidents == []


def test_recording_that_repeats_is_a_loop_but_its_first_pass_is_not():
    scene = Scene(claim())
    assert scene.play(20, FacePhoto(OWNER)) == "verified"
    assert scene.play(6, FacePhoto(OWNER), footage_at=lambda at_s: at_s - 20) == "loop"
    assert len(scene.incidents) == 1
