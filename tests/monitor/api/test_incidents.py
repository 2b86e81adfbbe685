import csv
import hashlib
import io
import json
import logging

import pytest

from monitor.alerts.records import Finding, Kind
from monitor.cli.logs import JsonLines
from monitor.store.evidence import EvidenceStore, frame_names
from tests.serving import listed, serving
from tests.stores import updating

pytestmark = pytest.mark.usefixtures("either_database")


async def test_search_filters_and_catching_up(engine):
    async with serving(engine) as (server, client):
        for name, kind in (("Zoë 100%", Kind.SWAP), ("Zoe_b", Kind.LOOP), ("Other", Kind.SWAP)):
            last = server.writer.save(Finding("Board", name, None, kind, ""))
        await client.patch("/api/alerts/1", json={"status": "acknowledged", "assignee": "Ünal"})
        for query, ids in {
            "q=ZOE+board": [2, 1],
            "q=%25": [],
            "q=100%25": [1],
            "q=%232": [2],
            "q=1": [1],
            "limit=1&offset=1": [2],
            "q=b,+zoe+": [2, 1],
            "q=unal": [1],
            "kind=swap&kind=morph&status=open": [3],
            f"changed_after={last.revision - 1}": [3, 1],
            f"since={last.created_at.isoformat().replace('+00:00', 'Z')}": [3],
            f"until={last.created_at.isoformat().replace('+00:00', '%2B01:00')}": [],
        }.items():
            assert [each["id"] for each in await listed(client, f"/api/alerts?{query}")] == ids, query
        for path, status in (("?kind=other", 422), ("?since=2026-01-01T10:00", 422), ("/9", 404), (f"/{2**70}", 422)):
            assert (await client.get(f"/api/alerts{path}")).status_code == status


async def test_names_and_comments_stay_text_in_the_report_the_spreadsheet_and_the_log(engine, findings, caplog):
    name, comment = '=HYPERLINK("x");+1,é', "<script>alert(1)</script>\n{{ 7 * 7 }}"
    caplog.set_level(logging.INFO, "unmask.events")
    async with serving(engine) as (server, client):
        await server.writer.write(findings(participant=name, call="<b>"))
        await client.patch("/api/alerts/1", json={"comment": comment})
        report, sheet = [(await client.get(f"/api/alerts{path}")).content for path in ("/1/report", ".csv?limit=1")]
        with (database := server.store.database).read() as session:
            frames = [EvidenceStore(database).get(each) for each in frame_names(session)]
    page = report.decode()
    assert "&lt;script&gt;" in page and "{{ 7 * 7 }}" in page and "<script" not in page and "<b>" not in page
    assert frames and all(hashlib.sha256(each).hexdigest() in page for each in frames)
    assert all(each in page for each in engine.versions.values()) and "http://" not in page
    (row,) = csv.DictReader(io.StringIO(sheet.decode("utf-8-sig")))
    assert (row["Participant"], row["Alert"]) == (f"'{name}", "Face swap")
    lines = [JsonLines().format(each) for each in caplog.records if each.name == "unmask.events"]
    assert json.loads(lines[0])["alert"]["participant"] == name and not any(
        "data:image" in each or "\n" in each for each in lines
    )


async def test_dismissed_alert_stays_dismissed_until_it_grows_more_severe(engine, findings):
    async with serving(engine) as (server, client):
        writer, impostor = server.writer, findings("admiral.mkv")
        await writer.write(impostor)
        await client.patch("/api/alerts/1", json={"status": "false_alert"})
        assert [(await writer.write(each, updating(1))).status for each in (impostor, findings())] == [
            "false_alert",
            "open",
        ]
        incident = (await client.get("/api/alerts/1")).json()
    assert [each["action"] for each in incident["notes"]] == ["status", "raised"]
    assert len(incident["exhibits"]) == len(impostor.pictures) + len(findings().pictures)


async def test_decision_on_a_status_that_has_changed_is_refused_and_says_who_changed_it(engine, findings):
    async def decide(status, **seen):
        return await client.patch("/api/alerts/1", json={"status": status, **seen})

    async with serving(engine) as (server, client):
        seen = (await server.writer.write(findings("admiral.mkv"))).revision
        await server.writer.write(findings("admiral.mkv"), updating(1))
        await client.patch("/api/alerts/1", json={"comment": "Calling her.", "legal_hold": True})
        confirmed = await decide("confirmed", revision=seen)
        refused = await decide("false_alert", revision=seen, comment="Lost with it.")
        assert (confirmed.status_code, refused.status_code) == (200, 409)
        assert "admin marked it confirmed" in refused.json()["detail"]
        seen = (await decide("acknowledged", revision=confirmed.json()["revision"])).json()["revision"]
        await server.writer.write(findings(), updating(1))
        assert "more severe" in (await decide("false_alert", revision=seen)).json()["detail"]
        assert (await decide("closed")).json()["status"] == "closed"
        assert "Lost with it." not in (await client.get("/api/alerts/1")).text


async def test_assignee_must_be_an_analyst_where_the_caller_gives_its_revision(engine):
    async with serving(engine) as (server, client):
        seen = {"revision": server.writer.save(Finding("call", "a", None, Kind.SWAP, "")).revision}
        for change, status in (
            (seen | {"assignee": "admn"}, 422),
            (seen | {"assignee": "admin"}, 200),
            ({"assignee": "Ticket 7"}, 200),
        ):
            assert (await client.patch("/api/alerts/1", json=change)).status_code == status
