"""Embeddings here are a head and a face, each one of a few unrelated directions."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.core.rolling import unit
from monitor.tracing import index
from monitor.tracing.index import VectorIndex
from monitor.tracing.suspects import Suspect
from monitor.tracing.watchlist import Watchlist
from tests.monitor.decision.scripted import LIMITS, OWNER, STRANGER, THIRD, resembling


class Projecting:
    id, bystanders = "scripted", LIMITS.forgery.bystanders

    def disentangle(self, embeddings, references=None):
        taken = 0 if references is None else (embeddings @ references) * references
        return unit(2 * embeddings - taken).astype(np.float32)


def person(head, face=None):
    return unit(np.concatenate([head, head if face is None else face]))


def trace(entries, suspect):
    return [(lead.person, lead.match) for lead in Watchlist(Projecting(), 0.01, entries).trace(suspect)]


EVERYONE = [("claimed", person(OWNER)), ("driver", person(STRANGER)), ("third", person(THIRD))]
SWAP = Suspect(person(STRANGER, OWNER), 1, reference=person(OWNER))


def test_names_five_different_people_the_best_first():
    entries = [("a", person(OWNER))] * 9 + [
        (name, person(resembling(0.9 - 0.1 * at))) for at, name in enumerate("bcdefg")
    ]
    assert [name for name, _ in trace(entries, Suspect(person(OWNER), 1))] == list("abcde")


def test_list_of_look_alikes_needs_a_closer_match():
    suspect = Suspect(person(OWNER), 1, reference=person(np.eye(8)[7]))

    def is_match(runners_up):
        others = [
            (str(at), person(runners_up * OWNER + np.sqrt(1 - runners_up**2) * np.eye(8)[at])) for at in (3, 4, 5)
        ]
        return trace([("a", person(resembling(0.55))), *others], suspect)[0] == ("a", True)

    assert [is_match(0), is_match(0.45)] == [True, False]


def test_longer_list_needs_a_closer_match():
    crowd = [(str(number), person(unit(THIRD + np.eye(8)[4] * number))) for number in range(500)]
    suspect = Suspect(person(resembling(0.55)), 1, reference=person(np.eye(8)[7]))
    assert [trace([("a", person(OWNER)), *others], suspect)[0][1] for others in ([], crowd)] == [True, False]


def test_empty_list_has_no_leads():
    assert trace([], SWAP) == []


@pytest.mark.parametrize("swap_rate", [0, 0.5])
def test_swap_traces_to_its_driver_even_when_it_shows_no_traces(swap_rate):
    assert trace(EVERYONE, replace(SWAP, swap_rate=swap_rate))[0] == ("driver", True)


@pytest.mark.parametrize("suspect", [SWAP, replace(SWAP, swap_rate=0.5), replace(SWAP, reference=None)])
def test_worn_face_is_never_a_match_when_the_driver_is_absent(suspect):
    assert not any(match for _, match in trace(EVERYONE[::2], suspect))


def test_genuine_face_traces_to_its_own_person_though_their_reference_is_taken_out():
    genuine = Suspect(person(unit(0.7 * OWNER + 0.2 * THIRD + 0.7 * np.eye(8)[5])), 1, reference=person(OWNER))
    assert [trace(EVERYONE, replace(genuine, swap_rate=rate))[0][0] for rate in (0.5, 0)] == ["claimed", "third"]
    assert not trace(EVERYONE, replace(genuine, swap_rate=0.5))[0][1]


def test_watched_person_under_another_name_is_named_when_their_face_is_closer_than_their_reference():
    live, reference = (person(unit(share * OWNER + np.eye(8)[at])) for share, at in ((3, 5), (2.5, 6)))
    assert trace(EVERYONE, Suspect(live, 1, reference=reference, swap_rate=0.5))[0] == ("claimed", True)


def test_other_contributor_of_a_morph_is_named_and_not_the_live_person_or_the_photo_itself():
    morph = person(OWNER, unit(OWNER + THIRD))
    leads = Watchlist(Projecting(), 0.05, [*EVERYONE, ("the photo", morph)]).contributors(
        morph, Suspect(person(OWNER), 1)
    )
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
