import asyncio
import base64
import json

import cv2
import httpx
import numpy as np
import pytest
import websockets
from hypothesis import given
from hypothesis import strategies as st

from monitor.core.names import clean_name
from monitor.core.streams import StreamSpec, usable_name
from monitor.demo.meeting import enroll
from tests.heads import talking
from tests.hosted import (
    ATTENDEE_SECRET,
    attendee_frame,
    bot,
    encoded,
    ingest_token,
    recall_event,
    send_attendee_webhook,
)
from tests.serving import TOKEN, eventually, has, listed, participant, serving


async def names(client):
    return {
        each["participant"]: each["link"]
        for call in await listed(client, "/api/calls")
        for each in call["participants"]
    }


async def test_recall_participants_join_are_renamed_reconnect_and_leave(engine, cast, monkeypatch):
    real, fake = talking(cast.astronaut), talking(cast.admiral)
    people = {1: ("Ana", real), 2: ("Guest / 2", fake)}
    async with serving(engine) as (server, client):
        await enroll(client, "Ana", cast.astronaut.photo)
        token = await ingest_token(client)
        async with bot(server.url, token, "recall h264", people) as socket:
            await socket.send(recall_event("participant_events.join", 3, "Listener"))
            await participant(client, "Guest - 2", has(verdict="clear"))
            people[1], people[2] = ("Ana", lambda at_s: cv2.resize(real(at_s), (640, 480))), ("Ana", fake)
            await participant(client, "Ana (2)", has(verdict="impostor", claims="Ana"))
            await participant(client, "Ana", has(verdict="verified"))
            assert await names(client) == {"Ana": "live", "Ana (2)": "live", "Listener": "stalled"}
            socket.transport.abort()
            await participant(client, "Ana", has(link="lost", verdict="undecided"))
        people = {2: ("Innocent", fake), 1: ("Ana", real)}
        async with bot(server.url, token, "recall png", people) as socket:
            await participant(client, "Ana", has(verdict="verified"))
            await participant(client, "Innocent", has(verdict="impostor", link="live"))
            del people[1]
            monkeypatch.setattr("monitor.pipeline.session.STALE_AFTER_S", 1000)  # so that only the event can stall it
            await socket.send(recall_event("participant_events.webcam_off", 1, "Ana"))
            await participant(client, "Ana", has(link="stalled", verdict="undecided"))
            await socket.send(recall_event("participant_events.leave", 1, "Ana"))
            await eventually(lambda: has_left(client, "Ana"))
        assert len(await listed(client, "/api/alerts")) == 1


async def has_left(client, name):
    return name not in await names(client)


async def test_attendee_names_come_by_signed_webhook_late_and_out_of_order(engine, cast):
    people = {7: (None, talking(cast.astronaut))}
    async with serving(engine, attendee_webhook_secret=ATTENDEE_SECRET) as (server, client):
        await enroll(client, "Ana", cast.astronaut.photo)
        token = await ingest_token(client)
        async with bot(server.url, token, "attendee", people) as socket:
            await send_attendee_webhook(client, token, "8", "Zoë 山田", "leave")
            with pytest.raises(httpx.HTTPStatusError, match="401"):
                await send_attendee_webhook(client, token, "7", "Forged", secret="b3RoZXI=")
            await socket.send(attendee_frame("7", cast.admiral.photo, "screenshare"))
            await participant(client, "Participant 7", has(verdict="clear"))
            await send_attendee_webhook(client, token, "7", "Ana", stamp_ms=5)
            await send_attendee_webhook(client, token, "7", "Ana", "leave", stamp_ms=4)
            await participant(client, "Ana", has(verdict="verified"))
            people.clear()
            await send_attendee_webhook(client, token, "7", "Ana", "leave", stamp_ms=6)
            await eventually(lambda: has_left(client, "Ana"))
        assert token not in json.dumps(await listed(client, "/api/audit"))


async def test_malformed_messages_and_bad_streams_disturb_nobody_else(engine, cast):
    noise = base64.b64encode(np.random.default_rng(0).bytes(5000)).decode()
    pictures = [
        noise,
        "",
        "not base64!",
        encoded(np.zeros((5000, 5000, 3), np.uint8), "png"),
        encoded(np.zeros((1, 1, 3), np.uint8), "png"),
    ]
    rubbish = ["{", "[]", "null", b"\xff\x00", "[" * 100_000, recall_event("participant_events.join", None, 5)] + [
        recall_event(f"video_separate_{kind}.data", 2, "\x00" + "x" * 999, type="webcam", buffer=each)
        for each in pictures
        for kind in ("png", "h264")
    ]
    people = {1: ("Ana", talking(cast.astronaut))}
    async with serving(engine) as (server, client):
        await enroll(client, "Ana", cast.astronaut.photo)
        async with bot(server.url, await ingest_token(client), "recall png", people) as socket:
            await participant(client, "Ana", has(verdict="verified"))
            for message in rubbish:
                await socket.send(message)
                await asyncio.sleep(0.2)
                assert (await participant(client, "Ana", bool))["verdict"] == "verified"
            assert (await participant(client, "x" * 188, bool))["verdict"] == "undecided"


async def test_participant_past_the_limit_is_shown_as_unchecked(engine, cast):
    people = {number: (f"P{number}", talking(cast.astronaut, (320, 240))) for number in (1, 2)}
    async with (
        serving(engine, max_streams=1) as (server, client),
        bot(server.url, await ingest_token(client), "recall png", people) as socket,
    ):
        await participant(client, "P2", has(link="refused", verdict="undecided"))
        del people[1]
        await socket.send(recall_event("participant_events.leave", 1, "P1"))
        await participant(client, "P2", has(verdict="clear"))


async def test_only_an_ingest_token_opens_the_socket_and_revoking_it_closes_it(engine):
    async with serving(engine) as (server, client):
        link = (await client.post("/api/links", json={"call": "call", "participant": "a"})).json()["token"]
        for token in ("", "wrong", TOKEN, link):
            with pytest.raises(websockets.InvalidStatus, match="403"):
                await websockets.connect(f"ws{server.url[4:]}/bots/recall/call?token={token}", proxy=None)
        assert (await client.get(f"/api/me?token={TOKEN}", headers={"Authorization": ""})).status_code == 401
        async with bot(server.url, await ingest_token(client), "recall png", {}) as socket:
            await client.delete(f"/api/tokens/{(await listed(client, '/api/tokens'))[-1]['id']}")
            await socket.send("{}")
            await asyncio.wait_for(socket.wait_closed(), 5)
        assert socket.close_code == 1008


@given(st.text(st.characters(), max_size=500) | st.sampled_from([".", " .. ", "a/b", "\ud800", "\ufb2c" * 200]))
def test_whatever_a_meeting_calls_someone_can_be_stored_and_addressed(text):
    if name := usable_name(text):
        assert StreamSpec.checked("call", f"{name} (2)", None, False).participant == f"{clean_name(name)} (2)"
