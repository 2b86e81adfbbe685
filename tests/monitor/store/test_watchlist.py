import numpy as np

from monitor.analysis.rolling import unit
from monitor.store.watchlist import Watchlist
from tests.monitor.analysis.scripted import LIMITS, OWNER, THIRD, resembling


def test_names_five_different_people_the_best_first():
    entries = [("a", OWNER)] * 9 + [(name, resembling(0.9 - 0.1 * rank)) for rank, name in enumerate("bcdefg")]
    leads = Watchlist(entries, LIMITS).trace(OWNER, quality=1)
    assert [(lead.person, lead.match) for lead in leads] == [("a", True), *((name, False) for name in "bcde")]


def test_longer_list_needs_a_closer_match():
    crowd = [(str(number), unit(THIRD + np.eye(8)[4] * number)) for number in range(500)]
    lists = [Watchlist([("a", OWNER), *others], LIMITS) for others in ([], crowd)]
    assert [each.trace(resembling(0.55), quality=1)[0].match for each in lists] == [True, False]


def test_empty_list_has_no_leads():
    assert Watchlist([], LIMITS).trace(OWNER, quality=1) == []
