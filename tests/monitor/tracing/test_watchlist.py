"""People here are unrelated directions."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.core.rolling import unit
from monitor.core.verdicts import Verdict
from monitor.decision.calibration import SurvivalCurve
from monitor.inference.tracer import BestEntry, TracerCalibration, TracerModel
from monitor.tracing import index
from monitor.tracing.index import VectorIndex
from monitor.tracing.suspects import Suspect
from monitor.tracing.watchlist import Watchlist

CLAIMED, DRIVER, THIRD, COMMON, *OTHERS = np.eye(256)
NON_MATED = SurvivalCurve((0, 0.7, 1.3), (0.5, 0.01, 1e-4), 0)
TRACER = TracerModel(b"", TracerCalibration("scripted", (tuple(COMMON),) * 2, NON_MATED))
EVERYONE = [("claimed", CLAIMED), ("driver", DRIVER), ("third", THIRD)]


def like(person, cosine, other=0):
    return cosine * person + np.sqrt(1 - cosine**2) * OTHERS[other]


def trace(entries, suspect, without=()):
    return [(lead.person, lead.match) for lead in Watchlist(TRACER, 0.01, entries).trace(suspect, without)]


def swap(driver, claimed):
    return Suspect(
        like(DRIVER, driver) * np.sqrt(1 - claimed**2) + claimed * CLAIMED, 1, (), "A", CLAIMED, Verdict.SWAP
    )


def test_names_five_different_people_the_best_first():
    entries = [("a", DRIVER)] * 20 + [(name, like(DRIVER, 0.9 - 0.1 * at)) for at, name in enumerate("bcdefg")]
    assert [name for name, _ in trace(entries, Suspect(DRIVER, 1))] == list("abcde")


def test_empty_list_has_no_leads():
    assert trace([], swap(0.9, 0)) == []


def test_list_of_look_alikes_needs_a_closer_match():
    def is_match(rivals):
        others = [(str(at), like(DRIVER, rivals, at)) for at in (1, 2, 3)]
        return trace([("a", like(DRIVER, 0.7)), *others], Suspect(DRIVER, 1))[0] == ("a", True)

    assert [is_match(0.1), is_match(0.6)] == [True, False]


def test_heads_that_are_like_the_cohorts_need_a_closer_match():
    def is_match(shared):
        return trace([("a", like(shared, 0.85, 1))], Suspect(like(shared, 0.85), 1))[0][1]

    assert [is_match(DRIVER), is_match(COMMON)] == [True, False]


def test_person_with_many_entries_needs_a_closer_match():
    entries = [("a", like(DRIVER, 0.55, at)) for at in range(20)]
    assert [trace(entries[:count], Suspect(DRIVER, 1))[0][1] for count in (1, 20)] == [True, False]


@given(st.floats(-1, 1), st.lists(st.floats(-1, 1), max_size=3), st.floats(1e-4, 0.4))
def test_no_entry_below_the_least_cosine_is_a_match(cosine, rivals, allowed):
    rate = TRACER.false_rate(BestEntry(DRIVER, like(DRIVER, cosine), rivals, rivals))
    assert rate > allowed or cosine >= TRACER.least_cosine(allowed) - 1e-9


@pytest.mark.parametrize("verdict", [Verdict.SWAP, Verdict.UNDECIDED])
def test_swap_traces_to_its_driver_whether_or_not_it_has_alerted(verdict):
    assert trace(EVERYONE, replace(swap(0.9, 0.4), verdict=verdict))[0] == ("driver", True)


@pytest.mark.parametrize("known_by", [{}, {"reference": None, "claims": "CLAIMED"}], ids=["photo", "name"])
def test_claimed_person_comes_last_behind_a_swap_and_is_never_a_match(known_by):
    suspect = replace(swap(0.9, 0.8), **known_by)
    assert [name for name, _ in trace(EVERYONE, suspect)] == ["driver", "third", "claimed"]
    assert trace(EVERYONE, suspect, without=["driver", "third"]) == [("claimed", False)]


@pytest.mark.parametrize(("verdict", "reference"), [(Verdict.UNDECIDED, 0.7), (Verdict.VERIFIED, 0.3)])
def test_genuine_face_traces_to_its_own_person_who_is_no_match(verdict, reference):
    genuine = Suspect(like(CLAIMED, 0.9), 1, (), "A", like(CLAIMED, reference, 1), verdict)
    assert trace(EVERYONE, genuine)[0] == ("claimed", False)


def test_other_contributor_of_a_morph_is_named_and_not_the_live_person_or_the_photo_itself():
    morph = unit(CLAIMED + THIRD)
    leads = Watchlist(TRACER, 0.01, [*EVERYONE, ("the photo", morph)]).contributors(morph, Suspect(CLAIMED, 1))
    assert [(each.person, each.match) for each in leads] == [("third", True), ("driver", False)]


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 49)), max_size=20))
def test_index_holds_exactly_what_was_added_and_not_removed(steps):
    vectors, held, found = unit(np.random.default_rng(0).normal(size=(50, 16))).astype(np.float32), set(), VectorIndex()
    for adds, at in steps:
        found.remove(np.array([at]))
        held.discard(at)
        if adds:
            found.add(np.array([at]), vectors[[at]])
            held.add(at)
    assert [each.id for each in found.nearest(vectors[0], 50)] == sorted(held, key=lambda at: -vectors[at] @ vectors[0])


def test_long_list_is_scanned_in_codes_and_stays_in_step_through_changes(monkeypatch):
    monkeypatch.setattr(index, "_SHORTLIST", 5)
    vectors, found = unit(np.random.default_rng(0).normal(size=(22_000, 32))).astype(np.float32), VectorIndex()
    for part in np.split(np.arange(22_000), [15_000, 21_000]):
        found.add(part + 7, vectors[part])
    found.remove(np.arange(7, 22_007, 2))
    nearest = [found.nearest(vectors[at], 1)[0].id - 7 for at in range(0, 22_000, 101)]
    assert [at == each for at, each in zip(range(0, 22_000, 101), nearest, strict=True)] == [
        at % 2 == 1 for at in range(218)
    ]


def test_signs_are_those_that_stores_already_hold():
    assert index.encode(np.arange(1), np.eye(256)[:1]).signs.tobytes()[:8].hex() == "dfff65b53088ca2a"
