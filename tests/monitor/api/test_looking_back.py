"""The history, the audit log and what is exported."""

import csv
import io
import json
import re
from datetime import UTC, datetime, timedelta
from zipfile import ZipFile

import pytest

from monitor.alerts.records import Finding, Kind
from monitor.cli.receipt import check_receipt
from monitor.core.errors import InputError
from monitor.core.pictures import from_png
from monitor.core.streams import ConnectionState
from monitor.core.verdicts import Scores, Verdict
from monitor.demo.meeting import api_client
from monitor.demo.publisher import publishing
from monitor.pipeline.recorder import Recorder
from monitor.pipeline.views import ParticipantView
from monitor.store.audit_summaries import summary_of
from monitor.store.history import Span
from monitor.store.tables import now
from monitor.tracing.leads import Leads
from monitor.tracing.watchlist import Lead
from tests.heads import talking
from tests.monitor.api.test_recordings import review
from tests.serving import camera, eventually, listed, serving

NOON = datetime(2026, 7, 1, 12, tzinfo=UTC)


def span(participant, verdict, start, seconds=60, call="call"):
    return Span(call, participant, None, verdict, "", Scores(), start, start + timedelta(seconds=seconds), "")


async def sheet(client, path, **query):
    return list(csv.DictReader(io.StringIO((await client.get(path, params=query)).content.decode("utf-8-sig"))))


@pytest.mark.usefixtures("either_database")
async def test_history_is_asked_about_a_time_and_links_to_the_incident(engine):
    async with serving(engine) as (server, client):
        minutes = [span("early", Verdict.CLEAR, NOON + timedelta(minutes=count)) for count in range(1100)]
        start = now() - timedelta(seconds=61)
        attack = [span("late", Verdict.CLEAR, start - timedelta(seconds=60)), span("late", Verdict.SWAP, start)]
        server.store.history.save([*minutes, *attack])
        alert = server.writer.save(Finding("call", "late", None, Kind.SWAP, ""))
        moment = {"since": "2026-07-01T14:05:30+02:00", "until": "2026-07-01T14:05:30+02:00"}
        found = (await client.get("/api/history", params=moment)).json()
        assert (found["total"], found["items"][0]["started_at"]) == (1, "2026-07-01T12:05:00Z")
        assert [each["alert_id"] for each in await listed(client, "/api/history?q=LATE")] == [alert.id, None]
        rows = await sheet(client, "/api/history.csv", q="early", zone="Asia/Calcutta", limit=1)
        assert (len(rows), rows[-1]["From"], rows[-1]["Verdict"]) == (1100, "2026-07-01 17:30:00 UTC+05:30", "Clear")
        for query in ("zone=Mars", "zone=../x", "zone=Europe", "zone=", "since=0001-01-01T00:00:00%2B05:00"):
            assert (await client.get(f"/api/history.csv?{query}")).status_code == 422


async def test_each_reason_has_its_own_stretch(engine):
    reasons = ["No face is in view."] * 3 + ["The connection to the sender is lost."]
    async with serving(engine) as (server, client):
        recorder = Recorder(server.store.history, "")
        for reason in reasons:
            recorder.observe([("call", ParticipantView("a", None, ConnectionState.LIVE, Verdict.UNDECIDED, reason))])
            recorder.save()
        assert [each["reason"] for each in await listed(client, "/api/history")] == [reasons[-1], reasons[0]]


@pytest.mark.usefixtures("either_database")
async def test_audit_log_says_in_words_what_was_done_and_is_filtered_and_exported(engine):
    async with serving(engine) as (server, client):
        viewer = (await client.post("/api/tokens", json={"name": "Zoë", "role": "viewer"})).json()
        async with api_client(server.url, viewer["token"]) as own:
            await own.get("/api/alerts")
            await own.delete("/api/people/2")
        await client.delete(f"/api/tokens/{viewer['id']}")
        for query, summaries in {
            "only=changes": ["Revoke token 2", "Create a token"],
            "only=refusals": ["Erase person 2"],
            "q=zoe+revoke&only=changes": ["Revoke token 2"],
            "until=2026-01-01T00:00Z": [],
        }.items():
            assert [each["summary"] for each in await listed(client, f"/api/audit?{query}")] == summaries
        (row,) = await sheet(client, "/api/audit.csv", only="refusals")
        assert (row["What"], row["Request"], row["When"][-4:]) == ("Erase person 2", "DELETE /api/people/2", " UTC")
        paths = (await client.get("/openapi.json")).json()["paths"]
    actions = [f"{method.upper()} {re.sub('{.*?}', '1', path)}" for path in paths for method in paths[path]]
    unaudited = re.compile("GET (/.*z|/metrics|/api/me|.*/prompts)|POST /hooks/.*")
    assert [each for each in actions if summary_of(each) == each and not unaudited.fullmatch(each)] == []


async def test_export_has_the_call_names_only_a_match_and_shows_any_change(engine, findings, tmp_path, capsys):
    leads = Leads(traced=[Lead("Matching", 0.9, True), Lead("Merely close", 0.3, False)])
    async with serving(engine) as (server, client):
        others = [span("Treasurer", each, now()) for each in (Verdict.VERIFIED, Verdict.UNDECIDED)]
        elsewhere = [span("Last year", Verdict.CLEAR, NOON), span("Next door", Verdict.CLEAR, now(), call="other")]
        server.store.history.save([*others, *elsewhere])
        await server.writer.write(findings(leads=leads, participant="a\u202eb\x1b"))
        (tmp_path / "key.pem").write_bytes((await client.get("/api/receipt-key")).content)
        with ZipFile(io.BytesIO((await client.get("/api/alerts/1/export?zone=Asia/Tokyo")).content)) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
    page, facts = files["report.html"].decode(), json.loads(files["incident.json"])
    assert all(each in page for each in ("Matching", "Treasurer", "Undecided, Verified", "UTC+09:00", r"a\u202eb\x1b"))
    assert not any(each in page + str(facts) for each in ("Merely close", "Last year", "Next door"))
    assert [each["participant"] for each in facts["others"]] == ["Treasurer"]
    picture = next(name for name in files if name.endswith(".png"))

    def checked(files):
        with ZipFile(tmp_path / "export.zip", "w") as archive:
            for name, content in files.items():
                if content is not None:
                    archive.writestr(name, content)
        return check_receipt(tmp_path / "export.zip", tmp_path / "key.pem")

    assert (checked(files), json.loads(capsys.readouterr().out)["incident"]) == (0, 1)
    for change, cause in (
        ({"report.html": b"other"}, "report.html"),
        ({picture: None}, picture),
        ({"extra.txt": b""}, "extra.txt"),
        ({"receipt.jws": files["receipt.jws"].replace(b".", b".A", 1)}, "another key"),
        ({"receipt.jws": None}, "not an export"),
    ):
        with pytest.raises(InputError, match=cause):
            checked(files | change)
    (tmp_path / "receipt.jws").write_bytes(files["receipt.jws"])
    assert check_receipt(tmp_path / "receipt.jws", tmp_path / "key.pem") == 1, "it must not pass for an approval"


@pytest.mark.parametrize("is_set", [False, True])
async def test_whole_picture_is_kept_only_where_it_is_set_and_never_of_a_gallery(engine, cast, media, is_set):
    async def sizes_kept(alert_id):
        with ZipFile(io.BytesIO((await client.get(f"/api/alerts/{alert_id}/export")).content)) as archive:
            return [from_png(archive.read(each)).shape for each in archive.namelist() if "/frame-" in each]

    async with serving(engine, keep_full_frames=is_set, evidence_days=0) as (server, client):
        for gallery in (False, True):
            await review(client, "a.mkv", (media / "swap.mkv").read_bytes(), gallery=gallery)
        async with publishing(client, camera(cast.swap), "call", "a"):
            await eventually(lambda: listed(client, "/api/alerts?call=call&kind=swap"))
        whole = [talking(cast.swap)(0).shape] * is_set
        assert [await sizes_kept(each) for each in (1, 2, 3)] == [whole, [], whole]
        for each in (1, 2, 3):
            await client.patch(f"/api/alerts/{each}", json={"status": "closed"})
        server.store.expire()
        assert not list(server.store.database.folder.rglob("*.png"))
