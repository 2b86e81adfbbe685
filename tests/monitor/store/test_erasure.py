"""Erasure reaches every record, keeps only what an incident needs, and says so."""

import base64
import re
import signal
import subprocess
import sys
from contextlib import closing, suppress
from datetime import timedelta

import pytest
import sqlalchemy as sa

from monitor.alerts.approvals import Result
from monitor.alerts.detail import load_detail
from monitor.alerts.records import Finding, FullFrame, Kind
from monitor.core.errors import InputError, NotFoundError
from monitor.core.settings import load_settings
from monitor.core.verdicts import Scores, Verdict
from monitor.demo.meeting import api_client
from monitor.demo.publisher import publishing
from monitor.pipeline.references import read_portrait
from monitor.store import erasure
from monitor.store.backup import back_up, restore
from monitor.store.history import Span
from monitor.store.pseudonyms import NAMED_COLUMNS, Pseudonymiser
from monitor.store.tables import (
    AuditRow,
    EmbeddingRow,
    LikenessRow,
    PortraitRow,
    SpanRow,
    Table,
    Text,
    now,
)
from tests.monitor.alerts.test_approvals import approvals_of, ask
from tests.monitor.store.test_privacy import change, enrol, frames_kept, pieces
from tests.peers import free_ports
from tests.receiver import SECRET
from tests.serving import camera, eventually, has, listed, participant, serving
from tests.stores import WiredStore

NAME = "Zoë Quarles"
KILLED = """
import os, signal, sys
from pathlib import Path
from monitor.store import backup
backup._move_in = backup.zipfile.ZipFile.write = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
folder, file = map(Path, sys.argv[2:])
backup.restore(file, folder, None, replace=True) if sys.argv[1] == "restore" else backup.back_up(folder, file)
"""


def found_in(database, words, blobs=()):
    """The tables and files that hold any of them, also inside a receipt. Words are in lower case."""
    places = {}
    for file in database.folder.rglob("*"):
        with suppress(FileNotFoundError, IsADirectoryError):
            places[file.name] = file.read_bytes()
    with database.read() as session:
        for table in Table.metadata.sorted_tables:
            cells = [cell for row in session.execute(sa.select(table)) for cell in row]
            content = b" ".join(cell if isinstance(cell, bytes) else str(cell).encode() for cell in cells)
            signed = re.findall(rb"\.(eyJ[\w-]+)\.", content)
            places[table.name] = b" ".join([content, *(base64.urlsafe_b64decode(each + b"==") for each in signed)])
    return {
        place
        for place, content in places.items()
        if any(each.encode() in content.lower() for each in words) or any(each in content for each in blobs)
    }


def face_of(store):
    return pieces(store, PortraitRow.head_png, EmbeddingRow.identity, EmbeddingRow.driver, EmbeddingRow.morph)


def note_call(store, call, name, claims, hours_ago=1):
    at = now() - timedelta(hours=hours_ago)
    store.history.save([Span(call, name, claims, Verdict.VERIFIED, "", Scores(), at, at, "")])


def column(store, *columns):
    with store.database.read() as session:
        return [tuple(each) for each in session.execute(sa.select(*columns).order_by(columns[0].class_.id))]


async def test_name_and_face_of_someone_erased_during_a_call_end_up_nowhere_in_the_store(
    either_database, engine, cast, media, findings, monkeypatch
):
    async def ask_for(method, path, **more):
        return (await client.request(method, path, **more)).raise_for_status().json()

    monkeypatch.setattr(erasure, "IN_A_CALL_WITHIN", timedelta(minutes=5))
    nobody = f"http://127.0.0.1:{free_ports(1)[0]}"
    hooks = [
        {"name": "desk", "url": nobody, "secret": SECRET, "faces": True},
        {"name": "chat", "url": nobody, "format": "slack"},
    ]
    async with serving(engine, webhooks=hooks, unverified_after_s=3600) as (server, client):
        store, photo = server.store, (media / "astronaut.png").read_bytes()
        person = await ask_for(
            "POST", "/api/people", data={"name": "Zoë Maiden", "watchlist": True}, files={"photos": photo}
        )
        await ask_for("PUT", f"/api/people/{person['id']}/aliases", json={"aliases": ["Zizi"]})
        await ask_for("PUT", f"/api/people/{person['id']}/name", json={"name": NAME})
        await ask_for("POST", "/api/recordings", params={"name": "zoë_quarles.png", "claims": "Zizi"}, content=photo)
        seat = {"call": "board", "participant": "zq-laptop"}
        link = await ask_for("POST", "/api/links", json=seat | {"claims": NAME})
        whole = FullFrame.of(cast.astronaut.photo, 1)
        alerts = [
            server.writer.save(
                findings(claims=NAME, call=call, portrait_id=person["photos"][0]["id"], full_frame=whole)
            )
            for call in ("closed", "held")
        ]
        for alert, is_held in zip(alerts, (False, True), strict=True):
            closing_it = {"status": "closed", "legal_hold": is_held, "comment": f"I rang {NAME.upper()}."}
            await ask_for("PATCH", f"/api/alerts/{alert.id}", json=closing_it)
        words, face = ("quarles", "maiden", "zizi", "zq-laptop", "zqlaptop"), face_of(store)
        face |= {whole.png[5000:5032], *pieces(store, LikenessRow.thumbnail_jpeg, LikenessRow.identity)}
        async with (
            api_client(server.url, link["token"]) as guest,
            publishing(guest, camera(cast.astronaut), *seat.values()),
            publishing(client, camera(cast.astronaut), "other", "QUARLES, Zoe (Guest)"),
        ):
            await participant(client, "zq-laptop", has(claims=NAME, link="live"))
            await participant(client, "QUARLES, Zoe (Guest)", has(claims=NAME, link="live"))
            await ask_for("PUT", "/api/calls/board/zq-laptop/claim", json={"claims": NAME})
            approval = await ask_for("POST", "/api/approvals", json=seat | {"person": NAME, "purpose": f"Pay {NAME}"})
            await ask_for(
                "POST", f"/api/approvals/{approval['id']}/decision", json={"status": "declined", "reason": NAME}
            )
            await eventually(lambda: len({*column(store, SpanRow.participant)}) == 2)
            await eventually(lambda: "recordings" in found_in(store.database, ["'done'"]), 120)
            tables = {"people", "watched", "tokens", *NAMED_COLUMNS} - {"attendees", "findings"}
            assert found_in(store.database, words) >= tables

            erased = await ask_for("DELETE", f"/api/people/{person['id']}")
            assert (erased["incidents"], [each.split(".")[0] for each in erased["kept"]]) == (
                [alerts[1].id],
                [f"These incidents are open, confirmed or held: #{alerts[1].id}", "They are in a call"],
            )
            assert (await guest.get("/api/me")).status_code == 401
        closed, held = [await ask_for("GET", f"/api/alerts/{each.id}") for each in alerts]
        assert (closed["alert"]["claims"], closed["exhibits"]) == (erased["pseudonym"], [])
        assert (held["alert"]["claims"], held["exhibits"][0]["at_s"]) == (NAME, None)
        assert [len(each["full_frames"]) for each in (closed, held)] == [0, 1]
        assert len(await listed(client, f"/api/alerts?q={erased['pseudonym']}")) == 1
    monkeypatch.setattr(erasure, "IN_A_CALL_WITHIN", timedelta(0))
    with closing(WiredStore(load_settings(), engine)) as store:
        change(store, alerts[1], legal_hold=False)
        store.finish_erasures()
        assert (found_in(store.database, words, face), frames_kept(store)) == (set(), 0)


def test_every_text_column_is_searched_by_erasure_or_known_to_hold_no_name():
    erased_whole = {"people", "watched", "watched_blocks", "tokens", "likenesses", "frames", "pending_erasures"}
    reported = {"pulls"}
    staff = {"assignee", "author", "requested_by", "users.name"}
    codes = {
        "models",
        "kind",
        "status",
        "verdict",
        "scores",
        "checks",
        "timeline",
        "skipped",
        "frames",
        "hook",
        "origin",
    }
    codes |= {"id", "bot", "uuid", "address", "bystanders", "notes.action", "counters.name", "keys.name"}
    derived = {"words", "person_key", "receipt"}
    unknown = [
        f"{table.name}.{each.name}"
        for table in Table.metadata.sorted_tables
        for each in table.columns
        if isinstance(each.type, Text | sa.JSON)
        and table.name not in {*erased_whole, *reported, "choices"}
        and each.name not in NAMED_COLUMNS.get(table.name, ())
        and not {each.name, f"{table.name}.{each.name}"} & (staff | codes | derived)
    ]
    assert unknown == []


def test_erasure_leaves_other_peoples_names_and_ordinary_words(store, engine, media):
    ann = enrol(store, engine, media / "astronaut.png", "Ann Lee")
    store.people.set_aliases(ann.id, ["Will"])
    enrol(store, engine, media / "admiral.png", "Mary Ann Lee")
    for row in (
        ("a", "guest", "Ann Lee"),
        ("a", "guest", "Mary Ann Lee"),
        ("b", "guest", None),
        ("b", "Will Roe", None),
    ):
        note_call(store, *row)
    store.audit.record(
        "Ann Lee (analyst, #2)", "note", "Mary Ann Lee will ring ann lee, Joann Leeds, Will and Will Roe"
    )
    with pytest.raises(InputError, match="alias of Ann Lee"):
        store.eraser.person("will")
    erased = store.eraser.person("ann lee")
    gone = erased.pseudonym
    assert (erased.kept, column(store, AuditRow.actor, AuditRow.detail)) == (
        [],
        [("Ann Lee (analyst, #2)", f"Mary Ann Lee will ring {gone}, Joann Leeds, {gone} and Will Roe")],
    )
    assert column(store, SpanRow.participant, SpanRow.claims) == [
        (gone, gone),
        ("guest", "Mary Ann Lee"),
        ("guest", None),
        ("Will Roe", None),
    ]
    assert store.eraser.person("Will Roe").pseudonym != gone
    with pytest.raises(NotFoundError):
        store.eraser.person("Will Roe")


def test_closing_an_old_incident_erases_nothing_of_someone_who_was_enrolled_again(store, engine, media, findings):
    enrol(store, engine, media / "astronaut.png", NAME)
    old = store.alerts.save(findings(claims=NAME))
    gone = store.eraser.person(NAME).pseudonym
    enrol(store, engine, media / "astronaut.png", NAME)
    new = change(store, store.alerts.save(findings(claims=NAME)), status="closed")
    approvals = approvals_of(store)
    approval = approvals.finish(ask(approvals, "later", person=NAME).id, Result([]))
    change(store, old, status="closed")
    store.finish_erasures()
    details = [load_detail(store.database, engine, each.id) for each in (old, new)]
    assert [(each.alert.claims, bool(each.exhibits)) for each in details] == [(gone, False), (NAME, True)]
    assert approvals.get(approval.id) == approval


def test_what_a_call_records_after_the_erasure_goes_once_the_call_has_ended(store, engine, media, monkeypatch):
    enrol(store, engine, media / "astronaut.png", NAME)
    note_call(store, "call", "zq-laptop", NAME, hours_ago=-1)
    monkeypatch.setattr(erasure, "IN_A_CALL_WITHIN", timedelta(0))
    assert store.eraser.person(NAME).kept == ["They are in a call. What it records of them is erased when it ends."]
    store.finish_erasures()
    store.audit.record("admin", "DELETE /whip/call/zq-laptop/1", NAME)
    with store.database.write() as session:
        session.execute(sa.update(SpanRow).values(ended_at=now()))
    store.finish_erasures()
    assert found_in(store.database, ["quarles", "laptop"]) == set()


def test_erasure_that_was_cut_off_is_finished(store, engine, media, monkeypatch):
    enrol(store, engine, media / "astronaut.png", NAME)
    store.alerts.save(Finding("call", "a", None, Kind.SWAP, ""))
    note_call(store, "other", "guest", NAME)
    monkeypatch.setattr(erasure, "IN_A_CALL_WITHIN", timedelta(0))
    with monkeypatch.context() as fault, pytest.raises(KeyboardInterrupt):
        fault.setattr(Pseudonymiser, "run", lambda *_: signal.default_int_handler(signal.SIGINT, None))
        store.eraser.person(NAME)
    assert "spans" in found_in(store.database, ["quarles"])
    store.expire()
    assert found_in(store.database, ["quarles"]) == set()


def test_deleted_photo_stays_in_the_incidents_that_need_it_until_they_no_longer_do(
    either_database, store, engine, media, findings
):
    portraits = [read_portrait(media / each, engine) for each in ("astronaut.png", "astronaut.mkv")]
    photo = store.enroller.enroll("A", portraits, watchlist=False).photos[0]
    states = {"status": "confirmed", "legal_hold": True}, {}, {"status": "closed"}
    alerts = [change(store, store.alerts.save(findings(portrait_id=photo.id)), **each) for each in states]

    def references():
        firsts = [load_detail(store.database, engine, each.id).exhibits[0] for each in alerts]
        return [each.sha256 if each.at_s is None else None for each in firsts]

    (original,) = set(references())
    store.eraser.photo(photo.id)
    assert original and references() == [original, original, None]
    change(store, alerts[1], status="false_alert")
    store.finish_erasures()
    assert (references(), frames_kept(store)) == ([original, None, None], 3 * len(findings().pictures) + 1)


def test_restore_erases_again_someone_who_had_another_name_in_the_backup(store, engine, media, tmp_path):
    person = enrol(store, engine, media / "astronaut.png", NAME)
    note_call(store, "call", "guest", NAME)
    face = face_of(store)
    back_up(store.database.folder, tmp_path / "backup.zip")
    store.people.rename(person.id, "Zoë Later")
    store.eraser.person("Zoë Later")
    store.close()
    restore(tmp_path / "backup.zip", store.database.folder, None, replace=True)
    with closing(WiredStore(load_settings(), engine)) as restored:
        assert found_in(restored.database, ["quarles"], face) == set()


@pytest.mark.parametrize("command", ["backup", "restore"])
def test_erasure_deletes_the_copy_that_a_killed_command_left(store, engine, media, tmp_path, command):
    enrol(store, engine, media / "astronaut.png", NAME)
    folder, face, file = store.database.folder, face_of(store), tmp_path / "backup.zip"
    if command == "restore":
        back_up(folder, file)
    assert subprocess.run([sys.executable, "-c", KILLED, command, folder, file]).returncode == -signal.SIGKILL
    assert (folder / "scratch/unmask.db").exists()
    store.eraser.person(NAME)
    assert (found_in(store.database, ["quarles"], face), list(folder.glob("scratch/*"))) == (set(), [])
