import hmac

from hypothesis import given
from hypothesis import strategies as st

from monitor.demo.meeting import enroll
from monitor.pipeline.round_robin import RoundRobin
from tests.heads import talking
from tests.hosted import ZOOM, Zoom, zoom_webhook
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


async def test_everyone_gets_a_turn_through_dropped_sockets_until_the_meeting_ends(engine, cast):
    real, fake = (talking(actor) for actor in (cast.astronaut, cast.admiral))
    async with (
        serving(engine, zoom=ZOOM) as (_, client),
        Zoom({1: ("Ana", real), 2: ("Ana (Guest)", fake)}).running() as zoom,
    ):
        await enroll(client, "Ana", cast.astronaut.photo)
        await zoom.start(client)
        await participant(client, "Ana", has(verdict="verified"))
        await participant(client, "Ana (Guest)", has(link="waiting"))
        for socket in zoom.sockets.values():
            await socket.send('{"msg_type": 15, "content": {"user_id": 1, "data": "?"}, "event": 3}')
        await participant(client, "Ana (Guest)", has(verdict="impostor"))
        await participant(client, "Ana", has(link="waiting", verdict="undecided"))

        await zoom.send_event(4, 2)
        del zoom.people[2]
        for which, handshakes in (("media", 3), ("signalling", 5)):
            await participant(client, "Ana", has(verdict="verified"))
            zoom.sockets[which].transport.abort()
            await eventually(lambda handshakes=handshakes: len(zoom.handshakes) == handshakes)
        await participant(client, "Ana", has(verdict="verified"))
        assert zoom.handshakes == ["signalling", "media", "media", "signalling", "media"]
        assert zoom.kept_alive == {"signalling", "media"}

        assert [call["call"] for call in await listed(client, "/api/calls")] == ["Zoom 123"]
        await zoom_webhook(client, "meeting.rtms_stopped", **Zoom.IDS)
        await zoom.sockets["signalling"].wait_closed()
        assert (await listed(client, "/api/pulls"), len(await listed(client, "/api/alerts"))) == ([], 1)


async def test_wrong_client_secret_is_shown_to_the_admin(engine):
    async def problem():
        return (await listed(client, "/api/pulls"))[0]["problem"]

    async with serving(engine, zoom=ZOOM | {"client_secret": "wrong"}) as (_, client), Zoom({}).running() as zoom:
        await zoom.start(client)
        assert "Check the [zoom] settings" in await eventually(problem)


@given(st.integers(1, 8), st.lists(st.integers(0, 7), min_size=16, max_size=16))
def test_nobody_is_starved_whoever_is_asked_about(count, asked):
    rota, turns = RoundRobin(), []
    for number in range(count):
        rota.add(str(number))
    for at_s, wanted in enumerate(asked[: 2 * count]):
        turns.append(rota.next({str(wanted): at_s}))
        rota.shown_at_s[turns[-1]] = at_s + 0.5
    assert len(set(turns)) == count and (asked[0] >= count or turns[0] == str(asked[0]))
