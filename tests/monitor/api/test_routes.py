import json

import httpx
import pytest
import websockets

from monitor.alerts.records import Finding, Kind
from monitor.api.broadcast import Subscription
from tests.serving import TOKEN, serving
from tests.stores import updating


async def test_everything_under_api_and_whip_needs_the_token(engine):
    async with serving(engine) as (server, _), httpx.AsyncClient(base_url=server.url, trust_env=False) as stranger:
        paths = (await stranger.get("/openapi.json")).json()["paths"]
        guarded = [(method, path) for path, methods in paths.items() for method in methods if path[-1] != "z"]
        guarded = [(method, path) for method, path in guarded if method != "options" and not path.startswith("/hooks")]
        assert len(guarded) >= 30
        for method, path in guarded:
            for headers in (
                {},
                {"Authorization": "Bearer wrong"},
                {"Authorization": "Bearer"},
                {"Authorization": TOKEN},
            ):
                assert (await stranger.request(method, path, headers=headers)).status_code == 401
        assert (await stranger.get("/healthz")).json() == {
            "status": "ok",
            "identity_model": "builtin",
            "models": "small",
            "sign_in": "token",
        }
        assert (await stranger.get("/readyz")).is_success
        for protocols in (None, ["unmask", "bearer.00"], ["unmask", "bearer.zz"]):
            with pytest.raises(websockets.InvalidStatus, match="403"):
                await websockets.connect(f"ws{server.url[4:]}/api/events", subprotocols=protocols, proxy=None)


async def test_people_are_enrolled_whole_or_not_at_all(engine, media):
    good, bad = ("photos", ("a.png", (media / "astronaut.png").read_bytes())), ("photos", ("b.txt", b"hello"))
    async with serving(engine) as (_, client):
        refused = await client.post("/api/people", data={"name": "A"}, files=[good, bad])
        assert (refused.status_code, refused.json()["detail"][:6]) == (422, "b.txt:")
        assert (await client.get("/api/people")).json() == {"items": [], "total": 0}
        person = (await client.post("/api/people", data={"name": "A'); --"}, files=[good])).json()
        assert (await client.get("/api/people")).json()["items"][0]["name"] == person["name"] == "A'); --"
        assert [(await client.delete(f"/api/people/{person['id']}")).status_code for _ in range(2)] == [200, 404]


async def test_bad_offers_are_refused_with_their_cause(engine):
    async def chunks():
        for _ in range(80):
            yield b"a" * 1024

    sdp = {"Content-Type": "application/sdp"}
    async with serving(engine) as (_, client):
        for query, headers, body, status, cause in [
            ("", {}, "v=0", 415, "application/sdp"),
            ("", sdp, "m=video", 422, "not an SDP offer"),
            ("", sdp, "v=0\r\n", 422, "0 video tracks"),
            ("", sdp, "v=0\r\nm=video 9 UDP/TLS/RTP/SAVPF 96\r\n", 422, "cannot be used"),
            ("?claims=Nobody", sdp, "v=0", 422, "Nobody: nobody is enrolled"),
            ("", sdp, "a" * 70000, 413, "limit"),
            ("", sdp, chunks(), 413, "limit"),
        ]:
            response = await client.post(f"/whip/call/who{query}", headers=headers, content=body)
            assert (response.status_code, cause in response.json()["detail"]) == (status, True), response.text
        assert (await client.get("/api/calls")).json() == {"items": []}


async def test_alerts_outlive_a_restart_and_come_in_pages(engine):
    async with serving(engine) as (server, _):
        for name in "abc":
            server.writer.save(Finding("call", name, None, Kind.IMPOSTOR, ""))
        server.writer.save(Finding("call", "a", None, Kind.SWAP, ""), updating(1))
    async with serving(engine) as (_, client):
        pages = [(await client.get(f"/api/alerts?{query}")).json()["items"] for query in ("limit=2", "before=2")]
    assert [[(each["participant"], each["kind"]) for each in page] for page in pages] == [
        [("c", "impostor"), ("b", "impostor")],
        [("a", "swap")],
    ]
    assert pages[1][0]["created_at"].endswith("Z")


async def test_dashboard_that_falls_behind_is_dropped_not_queued_for():
    subscription = Subscription(None)
    for number in range(3):
        subscription.set_state(json.dumps(number))
    subscription.add_alert("alert")
    assert [await anext(subscription), await anext(subscription)] == ["alert", "2"]
    for _ in range(2000):
        subscription.add_alert("alert")
    assert [message async for message in subscription] == []
