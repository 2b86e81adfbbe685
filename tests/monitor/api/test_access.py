import ssl

import httpx
import pytest
import trustme
import websockets

from monitor.alerts.records import Finding, Kind
from monitor.core.errors import InputError
from monitor.demo.meeting import api_client, enroll
from monitor.demo.publisher import publishing
from tests.serving import TOKEN, camera, eventually, has, listed, participant, serving


async def issue(client, role, **more):
    return (await client.post("/api/tokens", json={"name": role, "role": role, **more})).raise_for_status().json()


def events(server, token, **options):
    headers = {"Authorization": f"Bearer {token}"}
    return websockets.connect(f"ws{server.url[4:]}/api/events", additional_headers=headers, proxy=None, **options)


async def test_each_role_reaches_exactly_its_routes(engine):
    async with serving(engine) as (server, client):
        paths, reached = (await client.get("/openapi.json")).json()["paths"], {}
        routes = [(method.upper(), path) for path, methods in paths.items() for method in methods if path[-1] != "z"]
        for role in ("ingest", "payments", "viewer", "analyst", "admin"):
            async with api_client(server.url, (await issue(client, role))["token"]) as own:
                reached[role] = {
                    f"{method} {path}"
                    for method, path in routes
                    if (await own.request(method, path)).status_code != 403
                }
    whip, own = {each for each in reached["admin"] if "/whip" in each}, {"GET /api/me", "DELETE /api/me"}
    reads = {f"GET {path}" for method, path in routes if method == "GET"} - {
        "GET /api/tokens",
        "GET /api/audit",
        "GET /api/audit.csv",
        "GET /api/pulls",
        "GET /api/webhooks",
        "GET /api/webhooks/deliveries",
    }
    reads, bots, own = reads - whip, {"POST /bots/attendee/{call}"}, own | {"POST /hooks/zoom"}
    work = {
        "PATCH /api/alerts/{alert_id}",
        "PUT /api/calls/{call}/{participant}/claim",
        "POST /api/links",
        "POST /api/customer-links",
        "POST /api/recordings",
        "POST /api/recordings/{recording_id}/cancel",
        "POST /api/alerts",
        "POST /api/approvals",
        "POST /api/approvals/{approval_id}/decision",
        "DELETE /api/approvals/{approval_id}/prompts/{prompt_id}",
    }
    asking = {f"GET /api/{each}" for each in ("approvals", "approvals/{approval_id}", "verification", "receipt-key")}
    assert reached["payments"] == own | asking | {"POST /api/approvals", "POST /api/customer-links"}
    assert (reached["ingest"], reached["viewer"], reached["analyst"]) == (
        whip | own | bots,
        reads | own,
        reads | own | whip | work,
    )
    assert len(reached["admin"]) == len(routes) - len(bots)


async def test_revoked_or_expired_token_stops_at_once_and_the_last_admin_stays(engine):
    async with serving(engine) as (server, client):
        viewer, config = await issue(client, "viewer"), await issue(client, "admin", days=1e-9)
        async with events(server, viewer["token"]) as events_socket:
            await events_socket.recv()
            await client.delete(f"/api/tokens/{viewer['id']}")
            with pytest.raises(websockets.ConnectionClosedError, match="1008"):
                for _ in range(5):
                    await events_socket.recv()
        for each in (viewer, config):
            assert (
                await client.get("/api/me", headers={"Authorization": f"Bearer {each['token']}"})
            ).status_code == 401
        assert "last admin" in (await client.delete("/api/tokens/1")).json()["detail"]
        assert config["token"] not in (await client.get("/api/tokens")).text + (await client.get("/api/audit")).text


async def test_link_publishes_one_participant_under_a_claim_that_they_cannot_change(engine, cast):
    async with serving(engine) as (server, client):
        for name, actor in (("A", cast.astronaut), ("B", cast.admiral)):
            await enroll(client, name, actor.photo)
        link = (await client.post("/api/links", json={"call": "call", "participant": "guest", "claims": "a"})).json()
        async with api_client(server.url, link["token"]) as guest:
            for path in ("/whip/other/guest", "/whip/call/other", "/whip/call/guest?claims=B", "/api/links"):
                assert (await guest.post(path, headers={"Content-Type": "application/sdp"})).status_code == 403
            async with publishing(guest, camera(cast.astronaut), "call", "guest"):
                await participant(client, "guest", has(claims="A", link="live"))
                await client.delete(f"/api/tokens/{link['id']}")

                async def nobody():
                    return not await listed(client, "/api/calls")

                await eventually(nobody)


async def test_audit_log_has_who_saw_changed_and_was_refused_what(engine):
    async with (
        serving(engine) as (server, client),
        api_client(server.url, (await issue(client, "analyst"))["token"]) as analyst,
    ):
        server.writer.save(Finding("call", "a", None, Kind.SWAP, ""))
        for _ in range(2):
            await analyst.get("/api/alerts/1")
        for hold in (True, False):
            await analyst.patch("/api/alerts/1", json={"legal_hold": hold})
        entries = [each for each in await listed(client, "/api/audit") if each["actor"].startswith("analyst")]
    assert [(each["action"], each["detail"]) for each in reversed(entries)] == [
        ("GET /api/alerts/1", ""),
        ("PATCH /api/alerts/1", "placed a legal hold"),
        ("PATCH /api/alerts/1", "refused with 403"),
    ]


async def test_socket_from_another_site_is_refused(engine):
    async with serving(engine, public_url="https://desk.example") as (server, _):
        for origin in (server.url, "https://desk.example"):
            async with events(server, TOKEN, origin=origin) as events_socket:
                assert "calls" in await events_socket.recv()
        for origin in ("https://desk.example.evil.example", "null"):
            with pytest.raises(websockets.InvalidStatus, match="403"):
                await events(server, TOKEN, origin=origin)


async def test_flood_is_refused_without_locking_out_others(engine):
    async with (
        serving(engine, requests_per_second=0.5) as (server, client),
        api_client(server.url, "guess") as stranger,
    ):
        statuses = [(await stranger.get("/api/calls")).status_code for _ in range(10)]
        assert (statuses[0], statuses[-1], (await client.get("/api/calls")).status_code) == (401, 429, 200)


async def test_tls(engine, tmp_path):
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "both.pem")
    with pytest.raises(InputError, match=r"gone\.pem"):
        async with serving(engine, tls_certificate=tmp_path / "gone.pem"):
            pass
    async with (
        serving(engine, tls_certificate=tmp_path / "both.pem") as (server, _),
        httpx.AsyncClient(verify=trust, trust_env=False) as client,
    ):
        assert server.url.startswith("https://") and (await client.get(f"{server.url}/healthz")).is_success
