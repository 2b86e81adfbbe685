import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.core.rates import ErrorRates
from monitor.decision.checks import ratios_of
from monitor.decision.features import Comparison, Evidence, Picture
from monitor.decision.observations import ClaimDropped, Ended, Interrupted, Reviewed, Seen, SeenFace
from monitor.decision.policy import State, step
from monitor.decision.sequential import allowed_rate, pass_margin
from monitor.vision.liveness import Liveness
from tests.monitor.decision.scripted import GENUINE, LIMITS, claim

cosines, logits, qualities = st.floats(-1, 1), st.floats(-12, 12), st.floats(0.01, 1)
CLAIM, PICTURE = claim(), Picture(np.zeros((1, 1, 3), np.uint8), 1, 0)


def evidence(identity=0.9, swap=-6, morph=-6, quality=1, driver=0.9):
    (reference,) = claim(morph).references
    return Evidence(swap, -6, quality, 0, (Comparison(reference, identity, identity, driver, (identity,) * 3),))


def seen(case, at_s=0, *, is_still=False):
    face = SeenFace(1, 1, claim=CLAIM if case.comparisons else None, evidence=case, picture=PICTURE)
    return Seen(at_s, (face if is_still else replace(face, liveness=Liveness.LIVE),), is_still)


def still(case, limits=LIMITS):
    return step(State(), seen(case, is_still=True), limits).decision


def after(*cases, state=None):
    state = state or State()
    for case in cases:
        state = step(state, seen(case, state.at_s + 0.4) if isinstance(case, Evidence) else case, LIMITS)
    return state


@pytest.mark.parametrize(
    ("case", "verdict"),
    [
        (evidence(), "matched"),
        (evidence(identity=0.55), "undecided"),
        (evidence(identity=0.1, driver=0), "impostor"),
        (evidence(identity=0.42, morph=9), "morph"),
        (evidence(identity=0.1, swap=-1, driver=0), "impostor"),
        (evidence(identity=0.1, swap=9, driver=0), "swap"),
        (evidence(swap=5), "swap"),
        (evidence(swap=-1), "undecided"),
        (evidence(swap=-1, driver=0), "swap"),
        (evidence(morph=5), "morph"),
        (evidence(morph=-1), "undecided"),
        (Evidence(-6, -6, 1, 0, ()), "clear"),
        (Evidence(5, -6, 1, 0, ()), "swap"),
    ],
)
def test_verdict(case, verdict):
    assert still(case).verdict == verdict


@given(cosines, logits, logits, qualities)
def test_poor_quality_never_makes_a_swap_or_a_morph_alert_likelier(identity, swap, morph, quality):
    poor, good = (ratios_of(evidence(identity, swap, morph, each), LIMITS) for each in (quality, 1))
    assert all(one <= max(other, 0) + 1e-9 for one, other in zip(poor[:3], good[:3], strict=True))


@given(cosines, logits, logits, st.floats(0, 10))
def test_more_suspicion_never_passes(identity, swap, morph, more):
    if not still(evidence(identity, swap, morph)).verdict.passes:
        for worse in (evidence(identity - more / 10, swap, morph), evidence(identity, swap + more, morph + more)):
            assert not still(worse).verdict.passes


@given(cosines, logits, logits, qualities)
def test_scores_lie_between_zero_and_one(identity, swap, morph, quality):
    assert all(0 <= score <= 1 for score in vars(still(evidence(identity, swap, morph, quality)).scores).values())


@given(cosines, logits, logits, cosines)
def test_an_alert_shows_only_its_own_check_as_fired(identity, swap, morph, driver):
    decision = still(evidence(identity, swap, morph, driver=driver))
    fired = {each.name.replace("identity", "impostor") for each in decision.checks if each.fired}
    assert fired == ({decision.verdict} if decision.verdict.alerts else set())


@given(cosines, logits, logits)
def test_one_frame_of_a_video_neither_alerts_nor_passes(identity, swap, morph):
    assert after(evidence(identity, swap, morph)).decision.verdict == "undecided"


@given(st.lists(st.builds(evidence, cosines, logits, logits) | st.just(evidence()), max_size=20))
def test_nobody_passes_with_an_alert_that_is_not_cleared(cases):
    alerted, told = after(evidence(swap=9), evidence(swap=9)), after(Reviewed(has_other_alert=True))
    for case in cases:
        alerted, told = after(case, state=alerted), after(case, state=told)
        assert alerted.decision.verdict == "swap" and not told.decision.verdict.passes


def test_weak_evidence_adds_up_and_noise_around_a_genuine_level_does_not():
    assert after(*[evidence(swap=1)] * 2).decision.verdict == "undecided"
    assert after(*[evidence(swap=1)] * 6).decision.verdict == "swap"
    assert not after(*[evidence(swap=1), evidence(swap=-3)] * 20).incidents


def test_pass_outlasts_a_slight_dip_but_not_a_suspicious_frame():
    passed = after(evidence(), evidence())
    assert after(evidence(swap=-1.7), state=passed).decision.verdict == "verified"
    assert after(evidence(swap=2), state=passed).decision.verdict == "undecided"
    assert after(*[evidence(swap=-1.7)] * 9).decision.verdict == "undecided"


def test_interruption_withholds_a_pass_and_leaves_an_alert():
    states = (after(case, case, Interrupted("Gone.")) for case in (evidence(), evidence(swap=9)))
    assert [each.decision.verdict for each in states] == ["undecided", "swap"]


def test_profile_picture_is_undecided_whoever_it_shows():
    (face,) = seen(evidence(identity=0, swap=9)).faces
    off = replace(face, liveness=Liveness.PICTURE, is_loop=True, is_camera_off=True)
    state = after(*(Seen(at_s, (off,)) for at_s in range(5)))
    assert (state.decision.verdict, "camera is off" in state.decision.reason) == ("undecided", True)
    assert after(evidence(), evidence(), state=state).decision.verdict == "verified"


def test_corrected_claim_lifts_an_impostor_alert_and_not_a_swap():
    states = (after(case, case, ClaimDropped()) for case in (evidence(identity=0), evidence(swap=9)))
    assert [each.decision.verdict for each in states] == ["undecided", "swap"]


def test_later_hours_of_a_call_add_one_false_alert_in_a_hundred():
    assert allowed_rate(LIMITS, 0) == 0.01
    assert sum(allowed_rate(LIMITS, at_s) for at_s in range(3600, 7200, 15)) == pytest.approx(0.01)


def test_late_in_a_call_the_same_evidence_alerts_only_as_a_sudden_rise():
    def late(usual):
        state = replace(after(*[evidence(swap=usual, morph=usual)] * 9), at_s=3600)
        return after(*[evidence(swap=4)] * 9, state=state).decision.verdict

    assert (late(-3), late(-12)) == ("undecided", "swap")


def test_error_rates_move_the_limits():
    strict = replace(LIMITS, rates=ErrorRates(false_alert=1e-4, false_match=1e-9))
    assert [still(evidence(identity=0.7), each).verdict for each in (LIMITS, strict)] == ["matched", "undecided"]
    assert [still(evidence(identity=0.4), each).verdict for each in (LIMITS, strict)] == ["impostor", "undecided"]
    lax = replace(LIMITS, rates=ErrorRates(missed_forgery=0.5))
    assert [still(evidence(swap=-1.7), each).verdict for each in (LIMITS, lax)] == ["undecided", "matched"]


def test_one_morph_among_several_references_is_found():
    assert (
        still(replace(evidence(), comparisons=evidence().comparisons + evidence(morph=6).comparisons)).verdict
        == "morph"
    )


def test_failed_network_cannot_pass():
    with pytest.raises(ValueError, match="not a number"):
        still(evidence(swap=math.nan))


@given(st.floats(1e-9, 0.9))
def test_a_curves_score_and_rate_are_inverse(rate):
    assert GENUINE.rate(GENUINE.score(rate)) == pytest.approx(rate)


def test_recording_whose_evidence_slowly_earns_a_pass_is_verified_but_not_one_that_was_long_in_doubt():
    faint = next(
        each for each in np.arange(-1, -6, -0.01) if pass_margin(ratios_of(evidence(swap=each), LIMITS), LIMITS) > 0
    )
    slow, doubted = (after(*[evidence(swap=each)] * 20) for each in (faint, -1))
    assert slow.decision.verdict == doubted.decision.verdict == "undecided"
    ended = [after(*[evidence()] * 4, Ended(10), state=each).decision.verdict for each in (slow, doubted)]
    assert ended == ["verified", "undecided"]


@pytest.mark.parametrize(("last", "verdict"), [(evidence(), "verified"), (evidence(swap=-1), "undecided")])
def test_change_in_a_recordings_last_frame_is_settled_by_that_frames_examination(last, verdict):
    frame = seen(last, at_s=2)
    changed = after(*[evidence()] * 4, replace(frame, faces=(replace(frame.faces[0], has_changed=True),)))
    assert (changed.decision.verdict, after(Ended(2.2), state=changed).decision.verdict) == ("undecided", verdict)
