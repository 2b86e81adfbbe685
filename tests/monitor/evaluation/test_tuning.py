"""The trade-off and the refit, on calls whose evidence is scripted."""

import tomllib
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from monitor.cli import calibrate
from monitor.core.errors import InputError
from monitor.core.rates import OwnLimits
from monitor.core.settings import load_settings
from monitor.evaluation.figures import Case, figures_by_set
from monitor.evaluation.plot import plot
from monitor.evaluation.refitting import people_of, refit
from monitor.evaluation.trade_off import shown_by, trade_off
from monitor.inference.engine import Engine
from monitor.pipeline.call_reports import CallReport
from monitor.pipeline.replay import Replayer
from monitor.sources.batch import Row


@pytest.fixture(scope="module")
def replayer(engine):
    return Replayer(engine, 5, workers=1)


@pytest.fixture(scope="module")
def case(replayer, media):
    """A real call's evidence, with the swap network's logit set."""
    (examinations,) = replayer.replay("", media / "astronaut.mkv", [media / "astronaut.png"]).examinations

    def make(person, swap_logit, truth="genuine", **cells):
        row = Row(Path("calls.csv"), 2, {"clip": "", "reference": "a", "truth": truth, "claimed": person} | cells, None)
        own = [replace(each, swap_logit=swap_logit, morph_logit=swap_logit) for each in examinations]
        return Case(row, CallReport("", examinations=[own]))

    return make


def alerting_logit(case, limits):
    """The lowest that alerts under these limits."""
    return next(each for each in np.arange(-6, 6, 0.1) if "swap" in shown_by(case("a", each), limits))


def team(case, mean, people=60):
    return [case(f"p{at}", each) for at, each in enumerate(np.random.default_rng(0).normal(mean, 0.5, people))]


@pytest.mark.parametrize("clip", ["astronaut.mkv", "admiral.mkv", "swap.mkv", "admiral.png"])
def test_deciding_again_agrees_with_the_replay(replayer, media, clip):
    report = replayer.replay("", media / clip, [media / "astronaut.png"])
    assert report.verdict.replace("verified", "matched") in shown_by(Case(None, report), replayer.engine.limits)


def test_higher_false_alert_rate_catches_more_and_accuses_more(case, engine):
    cases = [case("a", each, "genuine" if each < 0 else "swap") for each in np.arange(-6, 4, 0.25)]
    points = list(trade_off(cases, engine.limits))
    own = [each for each in points if each.setting == "false_alert_rate"]
    for shares in ([each.false_alerts for each in own], [1 - each.genuine_passed for each in own]):
        assert shares == sorted(shares) and shares[0] < shares[-1]
    assert own[0].attacks_alerted < own[-1].attacks_alerted
    assert [each.value for each in points if each.is_current] == [0.01, 0.02, 1e-4]
    assert len(ElementTree.fromstring(plot(points)).findall(".//polyline")) == 12


def test_refit_spares_a_team_with_poor_cameras_and_passes_no_more_swaps(case, engine):
    result = refit(team(case, alerting_logit(case, engine.limits) - 0.6), engine.limits, engine.id)
    assert (result.fitted_people, result.held_out_people) == (40, 20)
    assert result.after.value == 0 < result.before.value
    swaps = [case("x", each, "swap") for each in np.arange(-4, 4, 0.25)]
    before, after = (
        [any(each.passes for each in shown_by(swap, limits)) for swap in swaps]
        for limits in (engine.limits, engine.limits.shifted(result.own))
    )
    assert before == after and before[0] and not before[-1]


def test_refit_catches_fainter_swaps_where_genuine_calls_are_clean(case, engine):
    own, faint = (
        refit(team(case, -6), engine.limits, engine.id).own,
        case("x", alerting_logit(case, engine.limits) - 0.3, "swap"),
    )
    assert ["swap" in shown_by(faint, each) for each in (engine.limits, engine.limits.shifted(own))] == [False, True]


def test_refit_is_refused_for_too_few_people_for_attacks_and_when_its_check_fails(case, engine):
    clean = team(case, -6)
    refusals = {
        "44 people": clean[:44] + [case("P0", -6)] * 50,
        "look like attacks": team(case, 12),
        "held-out": [case(each.person, 6) if each.person in people_of(clean)[:9:3] else each for each in clean],
        "column named claimed": [*clean, case("", -6)],
    }
    for cause, cases in refusals.items():
        with pytest.raises(InputError, match=cause):
            refit(cases, engine.limits, engine.id)


def test_printed_setting_moves_the_limits_of_its_own_models_alone(media, tmp_path, engine, capsys):
    photo, file = media / "astronaut.png", tmp_path / "calls.csv"
    file.write_text("id,clip,reference,claimed\n" + "".join(f"{at},{photo},{photo},p{at}\n" for at in range(45)))
    calibrate.calibrate(file, load_settings())
    (config := tmp_path / "unmask.toml").write_text("port = 1\n" + (printed := capsys.readouterr().out))
    own, settings = OwnLimits(**tomllib.loads(printed)["own_limits"]), load_settings(config)
    assert own.claimed < 0 and Engine.from_settings(settings).limits == engine.limits.shifted(own)
    with pytest.raises(InputError, match="other models"):
        _ = Engine.from_settings(settings.model_copy(update={"own_limits": replace(own, models="x")})).limits


def test_sets_that_differ_in_case_or_unicode_form_are_one(case, replayer):
    cases = [case("a", -6, set=name) for name in ("Café", "CAFE\u0301", "caf\u00e9\u200b", "other")]
    sets = figures_by_set(cases, replayer.watchlist)
    assert {name: each["false alerts"].cases for name, each in sets.items()} == {"Café": 3, "other": 1, "all sets": 4}
