"""An analyst's word on a claim outlasts the connection and the service."""

from contextlib import asynccontextmanager
from datetime import timedelta
from urllib.parse import quote

import numpy as np
import pytest
from sqlalchemy import update

from monitor.demo.meeting import api_client, enroll
from monitor.demo.publisher import RenderedTrack, publishing
from monitor.store.tables import ClaimRow, now
from tests import hosted
from tests.heads import talking
from tests.monitor.pipeline.test_session_alerts import is_held_back
from tests.serving import camera, eventually, has, listed, participant, serving


def dark(_):
    return np.zeros((360, 480, 3), np.uint8)


def own_alert(view):
    alert_id = view["faces"][0]["alert_id"]
    return alert_id in view["alerts"] and alert_id


async def claim(client, name, claims):
    path = f"/api/calls/call/{quote(name, safe='')}/claim"
    assert (await client.put(path, json={"claims": claims})).raise_for_status().json()["claims"] == claims


@pytest.mark.usefixtures("in_postgres")
async def test_corrected_claim_and_nobody_hold_after_a_restart_until_they_expire(engine, cast):
    async def claims_on_joining(name, asked=""):
        async with publishing(client, RenderedTrack(dark), "call", name, asked):
            return (await participant(client, name, bool))["claims"]

    async with serving(engine) as (_, client):
        for name, actor in (("A", cast.astronaut), ("B", cast.admiral), ("C", cast.admiral)):
            await enroll(client, name, actor.photo)
        assert [await claims_on_joining("C", each) for each in ("-", "")] == [None, "C"]
        async with publishing(client, RenderedTrack(dark), "call", "C"):
            await claim(client, "C", None)
        async with publishing(client, camera(cast.astronaut), "call", "caller", "B"):
            await participant(client, "caller", lambda view: view["alerts"])
            await claim(client, "caller", "A")
    async with serving(engine) as (server, client):
        async with publishing(client, camera(cast.astronaut), "call", "caller", "B"):
            await participant(client, "caller", has(verdict="verified", claims="A", alerts=[]))
        assert len(await listed(client, "/api/alerts")) == 1
        assert [await claims_on_joining("C"), await claims_on_joining("caller", "C")] == [None, "C"]
        with server.store.database.write() as session:
            session.execute(update(ClaimRow).values(used_at=now() - timedelta(hours=13)))
        server.store.expire()
        server.store.claims.refresh()
        assert await claims_on_joining("caller", "B") == "B"


async def test_name_in_a_gallery_follows_its_face_when_the_faces_are_numbered_anew(engine, cast):
    @asynccontextmanager
    async def sharing(first, then):
        """The second face comes once the first has its number."""
        shown = [talking(first), dark]
        track = RenderedTrack(lambda at_s: np.hstack([each(at_s) for each in shown]), 5)
        link = (await client.post("/api/links", json={"call": "call", "participant": "Room", "gallery": True})).json()
        async with api_client(server.url, link["token"]) as host, publishing(host, track, "call", "Room"):
            await participant(client, "Room #1", bool)
            shown[1] = talking(then)
            await participant(client, "Room #2", lambda view: view["scores"]["swap"] is not None)
            yield

    async with serving(engine) as (server, client):
        await enroll(client, "B", cast.admiral.photo)
        async with sharing(cast.astronaut, cast.admiral):
            await claim(client, "Room #1", "B")
            await claim(client, "Room #2", None)
            alert = own_alert(await participant(client, "Room #1", own_alert))
    async with serving(engine) as (server, client), sharing(cast.admiral, cast.astronaut):
        view = await participant(client, "Room #2", own_alert)
        assert (view["claims"], view["verdict"], own_alert(view)) == ("B", "impostor", alert)
        await participant(client, "Room #1", has(claims=None))


async def test_alert_and_claim_follow_a_meetings_participant_through_a_rename_and_a_restart(engine, cast):
    async with serving(engine) as (server, client):
        await enroll(client, "A", cast.astronaut.photo)
        token = await hosted.ingest_token(client)
        async with hosted.bot(server.url, token, "recall h264", {1: ("Old name", talking(cast.admiral))}):
            await participant(client, "Old name", bool)
            await claim(client, "Old name", "A")
            await eventually(lambda: listed(client, "/api/alerts"))
    renamed = {1: ("New name", talking(cast.astronaut))}
    async with serving(engine) as (server, client), hosted.bot(server.url, token, "recall h264", renamed):
        view = await participant(client, "New name", is_held_back)
        assert (view["claims"], view["alerts"][0], server.workers.totals().alerting) == ("A", 1, 1)
