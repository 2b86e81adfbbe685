import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.core.rates import ErrorRates
from monitor.decision.features import Comparison, Evidence
from monitor.decision.policy import decide
from tests.monitor.decision.scripted import LIMITS

cosines, logits, qualities = st.floats(-1, 1), st.floats(-12, 12), st.floats(0.01, 1)


def evidence(identity=0.9, swap=-6, morph=-6, quality=1, driver=0.9):
    return Evidence(quality, swap, (Comparison(identity, driver, (identity,) * 3, morph, reference_quality=1),))


@pytest.mark.parametrize(
    ("case", "verdict"),
    [
        (evidence(), "verified"),
        (evidence(identity=0.55), "undecided"),
        (evidence(identity=0.1, driver=0), "impostor"),
        (evidence(identity=0.1, morph=9), "impostor"),
        (evidence(identity=0.42, morph=9), "morph"),
        (evidence(identity=0.1, swap=1.5), "impostor"),
        (evidence(identity=0.1, swap=5), "swap"),
        (evidence(swap=5), "swap"),
        (evidence(swap=0), "undecided"),
        (evidence(swap=0, driver=0), "swap"),
        (evidence(morph=5), "morph"),
        (evidence(morph=0), "undecided"),
        (Evidence(1, -6, ()), "clear"),
        (Evidence(1, 5, ()), "swap"),
    ],
)
def test_verdict(case, verdict):
    assert decide(case, LIMITS).verdict == verdict


@given(cosines, logits, logits, qualities)
def test_poor_quality_never_makes_an_alert(identity, swap, morph, quality):
    if decide(evidence(identity, swap, morph, quality), LIMITS).verdict.alerts:
        assert decide(evidence(identity, swap, morph), LIMITS).verdict.alerts


@given(cosines, logits, logits, st.floats(0, 10))
def test_more_suspicion_never_verifies(identity, swap, morph, more):
    if decide(evidence(identity, swap, morph), LIMITS).verdict != "verified":
        for worse in (evidence(identity - more / 10, swap, morph), evidence(identity, swap + more, morph + more)):
            assert decide(worse, LIMITS).verdict != "verified"


@given(cosines, logits, logits, qualities)
def test_scores_lie_between_zero_and_one(identity, swap, morph, quality):
    assert all(
        0 <= score <= 1 for score in vars(decide(evidence(identity, swap, morph, quality), LIMITS).scores).values()
    )


@given(cosines, logits, logits, qualities)
def test_an_alert_has_a_check_that_fired(identity, swap, morph, quality):
    decision = decide(evidence(identity, swap, morph, quality), LIMITS)
    fired = {each.name.replace("identity", "impostor") for each in decision.checks if each.fired}
    assert decision.verdict in fired if decision.verdict.alerts else fired <= {"impostor"}


def test_error_rates_move_the_limits():
    strict = replace(LIMITS, rates=ErrorRates(false_alert=1e-4, false_match=1e-7))
    assert [decide(evidence(identity=0.65), each).verdict for each in (LIMITS, strict)] == ["verified", "undecided"]
    assert [decide(evidence(identity=0.35), each).verdict for each in (LIMITS, strict)] == ["impostor", "undecided"]


@pytest.mark.parametrize("case", [evidence(swap=-2.5), evidence(morph=-2.5)])
def test_score_that_many_forgeries_have_withholds_verified_though_genuine_people_have_it_too(case):
    lax = replace(LIMITS, rates=ErrorRates(false_alert=0.01, missed_forgery=0.5))
    assert [decide(case, each).verdict for each in (LIMITS, lax)] == ["undecided", "verified"]


def test_one_morph_among_several_references_is_found():
    mixed = Evidence(1, -6, evidence().comparisons + evidence(morph=6).comparisons)
    assert decide(mixed, LIMITS).verdict == "morph"


def test_failed_network_cannot_verify():
    with pytest.raises(ValueError, match="not a number"):
        decide(evidence(swap=math.nan), LIMITS)
