from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import update

from monitor.alerts.incidents import Incidents
from monitor.alerts.records import Finding, Kind
from monitor.store.tables import AlertRow, now
from tests.monitor.store.test_privacy import change
from tests.stores import updating

pytestmark = pytest.mark.usefixtures("either_database")


def stored(store, finding, incidents=None):
    """As the first that a new session finds of the incident."""
    incidents = incidents or Incidents()
    alert = store.alerts.save(finding, incidents)
    return alert.id, finding.incident not in incidents.resumed, alert.kind


def test_incident_is_resumed_in_a_renumbered_gallery_and_only_becomes_more_severe(store, findings):
    swap = findings(participant="Room #7")
    assert stored(store, replace(swap, kind=Kind.IMPOSTOR, participant="Room #2")) == (1, True, "impostor")
    assert stored(store, swap) == (1, False, "swap")
    assert stored(store, replace(swap, kind=Kind.IMPOSTOR)) == (1, False, "swap")
    assert store.alerts.save(replace(swap, kind=Kind.IMPOSTOR), updating(1)).kind == "swap"


def test_another_face_head_claim_stream_or_call_is_another_incident(store, findings):
    swap = findings()
    others = [
        replace(findings("admiral.mkv"), kind=Kind.SWAP),
        replace(swap, leads=findings("astronaut.mkv", "admiral.png").leads),
        *(replace(swap, **{each: "x"}) for each in ("claims", "participant", "call")),
    ]
    assert [stored(store, each)[1] for each in (swap, *others)] == [True] * 6
    assert stored(store, replace(swap, incident=(1, 0)), updating(1))[1]


async def test_incident_is_resumed_only_while_it_was_lately_seen(store, findings):
    def age():
        with store.database.write() as session:
            session.execute(update(AlertRow).values(seen_at=now() - timedelta(seconds=61)))

    stored(store, findings())
    age()
    store.alerts.see(1)
    await store.alerts.note_seen()
    assert stored(store, findings())[:2] == (1, False)
    age()
    assert stored(store, findings())[:2] == (2, True)


def test_open_notice_is_resumed_and_hides_no_alert(store, findings):
    notice = Finding("call", "caller", "A", Kind.UNVERIFIED, "Dark.")
    assert [stored(store, each)[:2] for each in (notice, notice, findings())] == [(1, True), (1, False), (2, True)]
    change(store, store.alerts.save(notice, updating(1)), status="closed")
    assert stored(store, notice)[:2] == (3, True)


def test_incident_is_resumed_under_a_new_name_in_the_same_meeting(store, findings):
    assert stored(store, findings(), Incidents(origin="7"))[:2] == (1, True)
    assert stored(store, findings(participant="renamed"), Incidents(origin="7"))[:2] == (1, False)
    assert stored(store, findings(participant="another"), Incidents(origin="8"))[:2] == (2, True)
