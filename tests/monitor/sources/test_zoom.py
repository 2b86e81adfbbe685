import hmac

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from monitor.demo.meeting import enroll
from monitor.pipeline import round_robin
from monitor.pipeline.load import LoadMonitor
from monitor.pipeline.round_robin import RoundRobin
from tests.heads import talking
from tests.hosted import ZOOM, Zoom, zoom_webhook
from tests.performing import Caller, approve
from tests.serving import eventually, has, listed, participant, serving


async def test_webhook_must_be_signed_and_fresh_even_for_the_challenge(engine):
    started = {"server_urls": "wss://127.0.0.1:9", **Zoom.IDS}
    async with serving(engine, zoom=ZOOM) as (_, client):
        answer = (await zoom_webhook(client, "endpoint.url_validation", plainToken="abc")).json()
        refused = [
            await zoom_webhook(client, "endpoint.url_validation", "wrong", plainToken="v0:1:{}"),
            await zoom_webhook(client, "meeting.rtms_started", "wrong", **started),
            await zoom_webhook(client, "meeting.rtms_started", age_s=400, **started),
            await zoom_webhook(client, "meeting.rtms_started", **started | {"server_urls": "ws://zoom.invalid"}),
        ]
        assert ([each.status_code for each in refused], await listed(client, "/api/pulls")) == (
            [401, 401, 401, 422],
            [],
        )
    assert answer == {"plainToken": "abc", "encryptedToken": hmac.new(b"webhook secret", b"abc", "sha256").hexdigest()}


async def pull_with(client, words=None, **wanted):
    async def fitting():
        return [
            each
            for each in await listed(client, "/api/pulls")
            if has(**wanted)(each) and (words or "") in str(each["problem"])
        ]

    return (await eventually(fitting))[0]


async def links(client):
    return {
        each["participant"]: each["link"]
        for call in await listed(client, "/api/calls")
        for each in call["participants"]
    }


def blank(_):
    return np.zeros((120, 160, 3), np.uint8)


async def test_with_one_stream_everyone_gets_a_turn_through_dropped_sockets_until_the_meeting_ends(engine, cast):
    real, fake = (talking(actor) for actor in (cast.astronaut, cast.admiral))
    async with (
        serving(engine, zoom=ZOOM) as (_, client),
        Zoom({1: ("Ana", real)}, streams=1).running() as zoom,
    ):
        await enroll(client, "Ana", cast.astronaut.photo)
        await zoom.start(client)
        await participant(client, "Ana", has(verdict="verified"))
        for socket in (zoom.signalling, *zoom.media.values()):
            await socket.send('{"msg_type": 15, "content": {"user_id": 1, "data": "?"}, "event": 3}')
        zoom.people[2] = "Ana (Guest)", fake
        await zoom.send_event(Zoom.JOIN, 2)
        await participant(client, "Ana (Guest)", has(verdict="impostor"))
        await participant(client, "Ana", has(link="waiting", verdict="undecided"))

        del zoom.people[2]
        await zoom.send_event(Zoom.LEAVE, 2)
        for sockets, handshakes in ((zoom.media.values, 3), (lambda: [zoom.signalling], 5)):
            await participant(client, "Ana", has(verdict="verified"))
            next(iter(sockets())).transport.abort()
            await eventually(lambda handshakes=handshakes: len(zoom.handshakes) == handshakes)
        await participant(client, "Ana", has(verdict="verified"))
        assert zoom.handshakes == ["signalling", "media", "media", "signalling", "media"]
        assert zoom.kept_alive == {"signalling", "media"}

        assert [call["call"] for call in await listed(client, "/api/calls")] == ["Zoom 123"]
        await zoom_webhook(client, "meeting.rtms_stopped", stop_reason=6, **Zoom.IDS)
        await eventually(lambda: not zoom.signalling)
        assert (await listed(client, "/api/pulls"), len(await listed(client, "/api/alerts"))) == ([], 1)


async def test_turn_lasts_until_its_approval_is_given(engine, cast, monkeypatch):
    for name in ("_SHORTEST_TURN_S", "_LONGEST_TURN_S"):
        monkeypatch.setattr(round_robin, name, 4)  # far less than a challenge takes
    caller = Caller(cast.astronaut)
    async with (
        serving(engine, zoom=ZOOM, challenge_attempts=5) as (_, client),
        Zoom({1: ("A", caller.frame)}, streams=1).running() as zoom,
    ):
        await enroll(client, "A", cast.astronaut.photo)
        await zoom.start(client)
        await participant(client, "A", has(verdict="verified"))
        zoom.people[2] = "Other", blank
        await participant(client, "Other", bool)
        assert (await approve(client, caller, call="Zoom 123"))["receipt"]


async def test_four_are_seen_at_once_and_a_fifth_gets_a_turn(engine, monkeypatch):
    async def waiting():
        now = await links(client)
        return sorted(now.values()) == ["live"] * 4 + ["waiting"] and min(now, key=lambda name: now[name] == "live")

    monkeypatch.setattr(LoadMonitor, "has_room", lambda *_: True)
    people = {number: (f"P{number}", blank) for number in range(1, 6)}
    async with serving(engine, zoom=ZOOM) as (_, client), Zoom(people).running() as zoom:
        await zoom.start(client)
        fifth = await eventually(waiting)
        monkeypatch.setattr(round_robin, "_LONGEST_TURN_S", 2)
        await participant(client, fifth, has(link="live"))
        next(iter(zoom.media.values())).transport.abort()
        await eventually(lambda: len(zoom.handshakes) == 6 and len(zoom.subscribed) == 4)
        assert zoom.handshakes == ["signalling"] + ["media"] * 5


async def test_admin_is_told_why_a_connected_meeting_gives_no_video(engine, monkeypatch):
    monkeypatch.setattr("monitor.pipeline.zoom._STALLED_AFTER_S", 1)
    async with serving(engine, zoom=ZOOM) as (_, client), Zoom({1: ("Ana", blank)}).running() as zoom:
        zoom.is_silent, zoom.refused_users = True, {1}
        await zoom.start(client)
        await pull_with(client, "named no participant", link="stalled")
        zoom.is_silent = False
        await pull_with(client, "refused the video of Ana (status 4, No)")
        zoom.refused_users.clear()
        await pull_with(client, link="live", problem=None)
        zoom.is_paused = True
        await zoom.signal(msg_type=9, state=3, rtms_session_id="session")
        await pull_with(client, "paused", link="stalled")
        zoom.is_paused = False
        await zoom.signal(msg_type=9, state=4, rtms_session_id="session")
        await pull_with(client, link="live", problem=None)


async def test_failed_stream_is_restarted_and_one_that_stays_stopped_is_listed_with_its_cause(engine, monkeypatch):
    async with serving(engine, zoom=ZOOM) as (_, client), Zoom({1: ("Ana", blank)}).running() as zoom:
        zoom.refusals = [8] * 99
        await zoom.start(client)
        assert "settings" not in (await pull_with(client, "earlier connection", link="lost"))["problem"]
        zoom.refusals.clear()
        await pull_with(client, link="live")

        await zoom.signal(msg_type=8, state=4, reason=24)
        await eventually(lambda: zoom.handshakes.count("signalling") == 2)
        await participant(client, "Ana", has(link="live"))

        zoom.refusals = [2] * 99
        await zoom_webhook(client, "meeting.rtms_stopped", stop_reason=18, **Zoom.IDS)
        await participant(client, "Ana", has(link="lost"))
        with monkeypatch.context() as impatient:
            impatient.setattr("monitor.pipeline.pulls._ZOOM_WAITS_FOR_S", 0)
            await pull_with(client, "Authentication failed", link="left")

        zoom.refusals.clear()
        await zoom.start(client)
        await pull_with(client, link="live")
        await zoom.signal(msg_type=8, state=4, reason=5)
        await pull_with(client, "host has disabled", link="left")


async def test_wrong_client_secret_is_shown_to_the_admin(engine):
    async with serving(engine, zoom=ZOOM | {"client_secret": "wrong"}) as (_, client), Zoom({}).running() as zoom:
        await zoom.start(client)
        await pull_with(client, "Check the [zoom] settings", link="lost")


@given(st.integers(1, 8), st.lists(st.integers(0, 7), min_size=16, max_size=16))
def test_nobody_is_starved_whoever_is_asked_about(count, asked):
    rota, turns = RoundRobin(), []
    for number in range(count):
        rota.add(str(number))
    for at_s, wanted in enumerate(asked[: 2 * count]):
        turns.append(rota.next({str(wanted): at_s}))
        rota.shown_at_s[turns[-1]] = at_s + 0.5
    assert len(set(turns)) == count and (asked[0] >= count or turns[0] == str(asked[0]))
