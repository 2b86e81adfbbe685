from dataclasses import replace

import numpy as np
import pytest

from monitor.decision.observations import Ended, Reviewed
from tests.monitor.decision.scripted import OWNER, STRANGER, THIRD, Actor, Scene, claim, resembling


def test_owner_is_verified_only_after_several_looks():
    scene = Scene(claim())
    assert scene.play(0.2, Actor(OWNER)) == "undecided"
    assert scene.play(1, Actor(OWNER)) == "verified"


def test_settled_call_is_tracked_not_searched_and_seldom_looked_at_closely():
    scene = Scene(claim())
    scene.play(20, Actor(OWNER))
    assert scene.searches <= 11
    assert scene.full_passes <= 23


@pytest.mark.parametrize("per_second", [2, 5, 15])
def test_swap_switched_on_mid_call_alerts_once(per_second):
    scene = Scene(claim(), per_second)
    scene.play(40, Actor(OWNER))
    assert scene.play(20, Actor(OWNER, swap_logit=9, head=STRANGER)) == "swap"
    (incident,) = scene.incidents
    assert 40 < incident.at_s <= 43


def test_mild_suspicion_in_a_long_call_withholds_verified_and_only_strong_evidence_alerts():
    scene = Scene(claim())
    scene.play(60, Actor(OWNER))
    assert scene.play(6, Actor(OWNER, swap_logit=2)) == "undecided"
    assert scene.play(10, Actor(OWNER)) == "verified"
    assert scene.play(3, Actor(OWNER, swap_logit=9)) == "swap"


def test_switching_the_swap_off_does_not_verify():
    scene = Scene(claim())
    scene.play(3, Actor(OWNER, swap_logit=6))
    assert scene.play(20, Actor(OWNER)) == "swap"


def test_swap_that_flickers_between_identities_is_one_incident():
    scene = Scene()
    for identity in np.eye(8):
        scene.play(3, Actor(identity, swap_logit=6, head=THIRD))
    assert len(scene.incidents) == 1


def test_impostor_alert_becomes_a_swap_alert_as_evidence_grows():
    scene = Scene(claim())
    assert scene.play(3, Actor(STRANGER)) == "impostor"
    assert scene.play(10, Actor(STRANGER, swap_logit=9)) == "swap"
    assert len(scene.incidents) == 1


def test_one_odd_frame_neither_alerts_nor_starts_a_new_track():
    scene = Scene(claim())
    scene.play(3, Actor(OWNER))
    scene.play(0.2, Actor(STRANGER, swap_logit=9))
    assert scene.play(3, Actor(OWNER)) == "verified"
    assert (len(scene.analyser.faces), scene.incidents) == (1, [])


@pytest.mark.parametrize("left", [100, 400])
def test_another_person_at_the_camera_is_never_verified_and_alerts(left):
    scene = Scene(claim())
    scene.play(5, Actor(OWNER))
    scene.verdicts.clear()
    assert scene.play(5, Actor(STRANGER, left)) == "impostor"
    assert "verified" not in scene.verdicts
    assert scene.conclude() == ("impostor", {1: "undecided", 2: "impostor"})


@pytest.mark.parametrize("away_s", [0.6, 30])
def test_impostor_who_leaves_and_returns_is_one_track_and_one_incident(away_s):
    scene = Scene(claim())
    scene.play(3, Actor(STRANGER))
    scene.play(away_s)
    assert scene.play(3, Actor(STRANGER, left=300)) == "impostor"
    assert (len(scene.analyser.faces), len(scene.incidents)) == (1, 1)


def test_passer_by_is_not_an_impostor_even_when_closer_or_alone_for_a_moment():
    scene = Scene(claim())
    scene.play(2, Actor(OWNER))
    scene.play(10, Actor(OWNER), Actor(STRANGER, left=400, size=70))
    scene.play(2, Actor(OWNER), Actor(THIRD, left=330, size=220))
    scene.play(2, Actor(STRANGER, left=400, size=70))
    assert scene.play(2, Actor(OWNER)) == "verified"
    assert scene.incidents == []


def test_claim_goes_to_the_matching_one_of_two_people_side_by_side():
    scene = Scene(claim())
    assert scene.play(5, Actor(STRANGER, size=130), Actor(OWNER, left=400)) == "verified"
    assert [face.decision.verdict for face in scene.analyser.present()] == ["verified", "clear"]


def test_small_photo_of_the_owner_behind_an_impostor_does_not_verify():
    scene = Scene(claim())
    assert scene.play(4, Actor(STRANGER, size=160), Actor(OWNER, left=400, size=60, blinks=False)) == "impostor"
    assert "verified" not in scene.verdicts


@pytest.mark.parametrize("per_second", [2, 5])
def test_photo_in_motion_is_only_matched_and_then_a_loop(per_second):
    scene = Scene(claim(), per_second)
    assert scene.play(25, Actor(OWNER, blinks=False)) == "matched"
    assert (scene.play(27, Actor(OWNER, blinks=False)), "verified" in scene.verdicts) == ("loop", False)
    assert "only as a picture does" in scene.analyser.decision.reason


@pytest.mark.parametrize(
    ("between", "photo", "lasts_s"),
    [
        (0, Actor(OWNER, blinks=False), 10.6),
        (0.8, Actor(OWNER, blinks=False), 1.6),
        (0, Actor(OWNER, left=400, blinks=False), 0),
        (0, Actor(resembling(0.62), head=OWNER, blinks=False), 2.4),
    ],
    ids=["seamless", "face lost", "elsewhere", "another photo"],
)
def test_photo_does_not_inherit_the_life_of_the_face_before_it(between, photo, lasts_s):
    scene = Scene(claim())
    assert scene.play(12, Actor(OWNER)) == "verified"
    scene.play(between)
    scene.play(lasts_s + 0.8, photo)
    scene.verdicts = scene.verdicts[-1:]
    scene.play(3, photo)
    assert "verified" not in scene.verdicts


@pytest.mark.parametrize(("moves", "seconds"), [(False, 8), (True, 36)])
def test_stranger_beside_a_photo_of_the_owner_is_an_impostor(moves, seconds):
    scene = Scene(claim())
    assert scene.play(seconds, Actor(STRANGER), Actor(OWNER, left=400, blinks=False, moves=moves)) == "impostor"
    assert ([each.tracks for each in scene.incidents], "verified" in scene.verdicts) == ([{1}], False)


def test_colleague_of_an_owner_who_is_slow_to_blink_is_not_an_impostor():
    scene = Scene(claim())
    assert scene.play(15, Actor(STRANGER), Actor(OWNER, left=400, blinks=False)) == "matched"
    assert (scene.play(2, Actor(STRANGER), Actor(OWNER, left=400)), scene.incidents) == ("verified", [])


@pytest.mark.parametrize("moves", [False, True])
@pytest.mark.parametrize("shown", [Actor(STRANGER, swap_logit=9), Actor(OWNER, head=THIRD, swap_logit=9)])
def test_larger_face_on_a_slide_or_a_poster_accuses_nobody(shown, moves):
    scene, poster, owner = Scene(claim()), replace(shown, size=220, blinks=False, moves=moves), Actor(OWNER, left=450)
    scene.play(4, poster, replace(owner, blinks=False))
    assert scene.play(4, poster, owner) == "verified"
    assert (scene.play(10, poster), scene.incidents) == ("undecided", [])


def test_stranger_who_shows_a_slide_is_the_impostor():
    scene = Scene(claim())
    assert scene.play(8, Actor(THIRD, size=220, moves=False), Actor(STRANGER, left=450)) == "impostor"
    assert [each.tracks for each in scene.incidents] == [{2}]


def test_faces_that_cross_keep_their_tracks():
    scene = Scene()
    for step in range(30):
        scene.play(0.2, Actor(OWNER, left=20 + 15 * step), Actor(STRANGER, left=470 - 15 * step))
    assert {face.track: int(face.whole.identity.argmax()) for face in scene.analyser.faces} == {1: 0, 2: 1}


@pytest.mark.parametrize(
    ("actors", "light", "reason"),
    [((), 1, "No face"), ((Actor(STRANGER),), 0.08, "too dark"), ((Actor(STRANGER, size=30),), 1, "too small")],
)
def test_verdict_lapses_with_its_reason_when_the_face_cannot_be_judged(actors, light, reason):
    scene = Scene(claim())
    scene.play(2, Actor(OWNER))
    assert scene.play(5, *actors, light=light) == "undecided"
    assert reason in scene.analyser.decision.reason
    assert scene.incidents == []


def test_unusable_face_is_undecided_but_has_scores():
    scene = Scene(claim())
    scene.play(3, Actor(OWNER), light=0.08)
    decision, _ = scene.analyser.conclude(Ended(scene.at_s))
    assert (decision.verdict, decision.reason) == ("undecided", "The face is too dark.")
    assert decision.scores.identity > 0.9


@pytest.mark.parametrize(
    ("actor", "claimed", "verdict"),
    [
        (Actor(OWNER), claim(), "matched"),
        (Actor(STRANGER), claim(), "impostor"),
        (Actor(resembling(0.8)), claim(morph_logit=6), "morph"),
        (Actor(OWNER), None, "clear"),
    ],
)
@pytest.mark.parametrize("larger", [None, replace])
def test_still_is_judged_on_its_one_frame(actor, claimed, verdict, larger):
    scene = Scene(claimed, larger=larger)
    scene.is_still = True
    scene.play(0.2, actor)
    assert scene.conclude() == (verdict, {1: verdict})


def test_one_glimpse_in_a_long_recording_does_not_verify():
    scene = Scene(claim())
    scene.play(0.2, Actor(OWNER))
    scene.play(10)
    assert scene.conclude()[0] == "undecided"


@pytest.mark.parametrize("per_second", [2, 5])
def test_mild_artefacts_alert_only_when_the_face_has_just_changed_on_one_head(per_second):
    def after_a_change(head):
        scene = Scene(per_second=per_second)
        scene.play(40, Actor(STRANGER))
        scene.play(3, Actor(OWNER, swap_logit=-0.5, head=head))
        return scene.analyser.decision

    assert not after_a_change(head=OWNER).verdict.alerts
    switched = after_a_change(head=STRANGER)
    assert switched.verdict == "swap" and "head stayed the same" in switched.reason


def test_covered_face_without_artefacts_is_no_swap():
    scene = Scene()
    scene.play(10, Actor(STRANGER))
    assert scene.play(10, Actor(THIRD, head=STRANGER)) == "clear"


def test_same_face_on_another_head_is_judged_afresh():
    scene = Scene(claim())
    scene.play(60, Actor(OWNER))
    assert scene.play(3, Actor(OWNER, swap_logit=0, head=STRANGER)) == "swap"


@pytest.mark.parametrize("per_second", [2, 5])
def test_photo_played_as_video_is_never_verified_and_alerts_as_a_loop(per_second):
    scene = Scene(claim(), per_second)
    assert scene.play(6, Actor(OWNER), footage_at=lambda _: 0) == "loop"
    assert "verified" not in scene.verdicts


def test_picture_that_freezes_for_a_while_is_undecided_before_it_is_a_loop():
    scene = Scene(claim())
    scene.play(5, Actor(OWNER))
    assert scene.play(8, Actor(OWNER), footage_at=lambda _: 5) == "undecided"
    assert scene.play(2, Actor(OWNER)) == "verified"
    assert scene.play(13, Actor(OWNER), footage_at=lambda _: 5) == "loop"


def test_stalled_network_is_not_a_loop():
    scene = Scene(claim())
    for _ in range(4):
        scene.play(0.6, Actor(OWNER), footage_at=lambda _: 0)
        scene.at_s += 2.5
    assert scene.incidents == []


def test_recording_that_repeats_is_a_loop_but_its_first_pass_is_not():
    scene = Scene(claim())
    assert scene.play(20, Actor(OWNER)) == "verified"
    assert scene.play(6, Actor(OWNER), footage_at=lambda at_s: at_s - 20) == "loop"
    assert len(scene.incidents) == 1


def test_impostor_who_switches_a_perfect_swap_on_is_never_verified():
    scene = Scene(claim())
    scene.play(3, Actor(STRANGER))
    assert scene.play(60, Actor(OWNER)) == "undecided"
    assert not {"verified", "matched"} & set(scene.verdicts)
    assert "no analyst has cleared" in scene.analyser.decision.reason


def test_evidence_of_a_swap_that_begins_mid_call_shows_only_the_swap():
    scene = Scene(claim())
    scene.play(20, Actor(OWNER))
    scene.play(4, Actor(OWNER, swap_logit=9))
    (incident,) = scene.incidents
    assert len(incident.pictures) > 1 and all(each.at_s > 19.99 for each in incident.pictures)


def dismiss(scene):
    scene.analyser.review_with(0, Reviewed({each.key: each.decision.verdict for each in scene.incidents}))


def test_dismissed_swap_loses_its_verdict_at_once_and_does_not_alert_again():
    scene = Scene(claim())
    scene.play(3, Actor(OWNER, swap_logit=6))
    dismiss(scene)
    assert scene.play(10, Actor(OWNER, swap_logit=6)) == "undecided"
    assert (scene.play(6, Actor(OWNER)), len(scene.incidents)) == ("verified", 1)


def test_second_swap_on_another_head_alerts_after_the_first_was_dismissed():
    scene = Scene(claim())
    scene.play(3, Actor(OWNER, swap_logit=6, head=STRANGER))
    dismiss(scene)
    assert (scene.play(4, Actor(OWNER, swap_logit=6, head=THIRD)), len(scene.incidents)) == ("swap", 2)


@pytest.mark.parametrize(
    ("parts", "verdict"),
    [
        ([(8, Actor(OWNER))], "verified"),
        ([(8, Actor(OWNER)), (2,), (8, Actor(OWNER))], "verified"),
        ([(3, Actor(OWNER)), (60,)], "undecided"),
        ([(60,), (3, Actor(OWNER))], "undecided"),
        ([(5, Actor(OWNER)), (5, Actor(OWNER, swap_logit=-1))], "undecided"),
        ([(5, Actor(OWNER)), (3, Actor(OWNER, head=THIRD, swap_logit=-4)), (5, Actor(OWNER))], "undecided"),
        ([(5, Actor(OWNER)), (5, Actor(OWNER, swap_logit=8)), (5, Actor(OWNER))], "swap"),
    ],
)
def test_recording_is_verified_only_if_the_whole_of_it_supports_that(parts, verdict):
    scene = Scene(claim())
    for part in parts:
        scene.play(*part)
    assert scene.conclude()[0] == verdict


def test_face_passes_only_once_the_larger_networks_have_examined_it():
    sees_more = Scene(claim(), larger=lambda each: replace(each, swap_logit=8))
    failing = Scene(claim(), larger=lambda _: None)
    assert (sees_more.play(3, Actor(OWNER)), failing.play(10, Actor(OWNER))) == ("swap", "undecided")
    assert not {"verified", "matched"} & {*sees_more.verdicts, *failing.verdicts}


def test_larger_networks_examine_a_settled_face_seldom_and_a_change_at_once():
    scene = Scene(claim(), larger=replace)
    assert (scene.play(4, Actor(OWNER)), scene.examinations) == ("verified", 2)
    scene.play(60, Actor(OWNER))
    assert scene.examinations == 2 + 3
    assert scene.play(3, Actor(OWNER, swap_logit=9)) == "swap"


def test_rise_is_examined_even_if_the_last_examined_frame_scored_as_high():
    scene = Scene(claim(), larger=replace)
    scene.play(1, Actor(OWNER, swap_logit=-4))
    scene.play(7, Actor(OWNER, swap_logit=-9))
    before = scene.examinations
    scene.play(2.2, Actor(OWNER, swap_logit=-4))
    assert scene.examinations > before


def test_verdict_lapses_while_the_larger_networks_fail():
    scene = Scene(claim(), larger=replace)
    scene.play(4, Actor(OWNER))
    scene.larger = lambda _: None
    assert scene.play(45, Actor(OWNER)) == "undecided"
