"""Links and tokens over time, and the reference for one check."""

import asyncio
from datetime import timedelta

from sqlalchemy import select, update

from monitor.demo.meeting import api_client, enroll
from monitor.demo.publisher import publishing
from monitor.pipeline import token_upkeep
from monitor.store.counters import REVOCATIONS
from monitor.store.database import bump
from monitor.store.tables import PersonRow, TokenRow, now
from tests.monitor.api.test_access import issue
from tests.monitor.store.test_erasure import face_of, found_in
from tests.performing import ask_for_approval
from tests.serving import camera, eventually, has, listed, participant, serving


def run_out(server, *tokens):
    """As if their time had passed a minute ago."""
    with server.store.database.write() as session:
        theirs = TokenRow.id.in_(each["id"] for each in tokens)
        session.execute(update(TokenRow).where(theirs).values(expires_at=now() - timedelta(minutes=1)))
        bump(session, REVOCATIONS)
    server.tokens.refresh()


def stored(server, column):
    with server.store.database.read() as session:
        return session.scalars(select(column)).all()


async def customer_link(client, photo, customer, call="call", name="A"):
    values = {"call": call, "participant": name, "customer": customer}
    return await client.post("/api/customer-links", data=values, files={"photo": photo.read_bytes()})


async def until_nobody_is_listed(client):
    async def is_empty():
        return not await listed(client, "/api/calls")

    await eventually(is_empty)


async def test_customer_is_challenged_against_a_reference_that_only_their_session_has(engine, cast, media):
    async with (
        serving(engine) as (server, client),
        api_client(server.url, (await issue(client, "payments"))["token"]) as bank,
    ):
        link = (await customer_link(bank, media / "astronaut.png", "17")).raise_for_status().json()
        namesake = (await customer_link(bank, media / "admiral.png", "18", "other")).json()
        assert ([each["person"] for each in (link, namesake)], await listed(client, "/api/people")) == (
            ["Customer 17", "Customer 18"],
            [],
        )
        assert (await customer_link(bank, media / "admiral.png", "19")).status_code == 409
        own = (await customer_link(bank, media / "admiral.png", "2027/19", "", "")).json()["seat"]
        assert (own["call"], own["claims"]) == ("Customer 2027-19", "Customer 2027/19")
        directory = server.people.directory
        assert (directory.candidates("Customer 17"), directory.identity_index.claims) == ([], {})
        elsewhere = {"call": "other", "participant": "A"}
        for refused in (
            await client.post(
                "/whip/other/A?claims=Customer 17", content="v=0", headers={"Content-Type": "application/sdp"}
            ),
            await client.post("/api/links", json=elsewhere | {"claims": "Customer 17"}),
            await client.post("/api/recordings?name=a&claims=Customer 17"),
            await bank.post("/api/approvals", json=elsewhere | {"person": "Customer 17", "purpose": "x"}),
        ):
            assert "only for the call and participant of its link" in refused.json()["detail"]

        async with (
            api_client(server.url, link["token"]) as guest,
            publishing(guest, camera(cast.astronaut), "call", "A"),
        ):
            await participant(client, "A", has(claims="Customer 17", verdict="verified"))
            assert (await ask_for_approval(bank, person=link["person"]))["status"] == "pending"
            await participant(client, "A", lambda view: view["prompt"])


async def test_customer_link_takes_the_place_of_its_own_stream_and_of_no_other(engine, cast, media):
    async with serving(engine) as (server, client):
        link = (await customer_link(client, media / "admiral.png", "17")).json()
        async with api_client(server.url, link["token"]) as guest:
            async with publishing(client, camera(cast.astronaut, 2), "call", "A"):
                await participant(client, "A", has(link="live"))
                refused = await guest.post("/whip/call/A", content="v=0", headers={"Content-Type": "application/sdp"})
                assert (refused.status_code, "someone else is in the call" in refused.text) == (409, True)
                await participant(client, "A", has(link="live", claims=None))
            async with (
                publishing(guest, camera(cast.admiral, 2), "call", "A"),
                publishing(guest, camera(cast.admiral, 2), "call", "A"),
            ):
                await participant(client, "A", has(link="live", claims="Customer 17"))


async def test_reference_ends_with_its_link_unless_an_incident_needs_it(either_database, engine, cast, media):
    async with serving(engine) as (server, client):
        await enroll(client, "Customer 1", cast.swap.photo)
        assert "is enrolled under this name" in (await customer_link(client, media / "admiral.png", "1")).text
        await client.post("/api/people/erasure", json={"name": "Customer 1"})
        replaced, unused = [(await customer_link(client, media / "morph.png", "2", "other")).json() for _ in range(2)]
        assert [bool(server.tokens.holder(each["token"])) for each in (replaced, unused)] == [False, True]
        face = face_of(server.store)
        assert "portraits" in found_in(server.store.database, [], face)
        link = (await customer_link(client, media / "admiral.png", "3")).json()
        async with (
            api_client(server.url, link["token"]) as guest,
            publishing(guest, camera(cast.astronaut), "call", "A"),
        ):
            (alert,) = await eventually(lambda: listed(client, "/api/alerts"))
            await eventually(lambda: any(stored(server, TokenRow.in_use)))
            run_out(server, unused, link)
            await eventually(lambda: stored(server, PersonRow.name) == ["Customer 3"])
            await eventually(lambda: asyncio.to_thread(lambda: not found_in(server.store.database, [], face)))
            face = face_of(server.store)
            await client.delete(f"/api/tokens/{link['id']}")
            await eventually(lambda: not stored(server, PersonRow.name))
        incident = (await client.get(f"/api/alerts/{alert['id']}")).json()
        assert (incident["alert"]["claims"], incident["exhibits"][0]["at_s"]) == ("Customer 3", None)
        await client.patch(f"/api/alerts/{alert['id']}", json={"status": "closed"})
        await eventually(lambda: asyncio.to_thread(lambda: not found_in(server.store.database, [], face)))
        assert (await client.post("/api/people/erasure", json={"name": "customer 3"})).json()["incidents"] == []


async def test_stream_ends_when_its_token_expires_and_a_link_with_the_token_that_made_it(either_database, engine, cast):
    async with serving(engine) as (server, client):
        sender, maker = await issue(client, "ingest", days=1), await issue(client, "analyst")
        async with (
            api_client(server.url, sender["token"]) as own,
            publishing(own, camera(cast.astronaut, 2), "call", "a"),
        ):
            await participant(client, "a", has(link="live"))
            run_out(server, sender)
            await until_nobody_is_listed(client)
        async with api_client(server.url, maker["token"]) as analyst:
            link = (await analyst.post("/api/links", json={"call": "call", "participant": "b"})).json()
        async with (
            api_client(server.url, link["token"]) as guest,
            publishing(guest, camera(cast.astronaut, 2), "call", "b"),
        ):
            await participant(client, "b", has(link="live"))
            await client.delete(f"/api/tokens/{maker['id']}")
            assert (await guest.get("/api/me")).status_code == 401
            await until_nobody_is_listed(client)
        tokens = await listed(client, "/api/tokens")
        assert [(each["name"], each["expired"]) for each in tokens] == [("admin", False), ("ingest", True)]


async def test_link_that_is_past_its_time_outlasts_a_restart_only_if_its_check_was_going_on(
    either_database, engine, cast, media, monkeypatch
):
    async with serving(engine) as (server, client):
        link, unused = [
            (await customer_link(client, media / "astronaut.png", *each)).json() for each in (["1"], ["2", "other"])
        ]
        async with (
            api_client(server.url, link["token"]) as guest,
            publishing(guest, camera(cast.astronaut, 2), "call", "A"),
        ):
            await eventually(lambda: any(stored(server, TokenRow.in_use)))
            run_out(server, link, unused)
    async with serving(engine) as (server, client), api_client(server.url, link["token"]) as guest:
        assert (server.tokens.holder(unused["token"]), stored(server, PersonRow.name)) == (None, ["Customer 1"])
        async with publishing(guest, camera(cast.astronaut, 2), "call", "A"):
            await participant(client, "A", has(claims="Customer 1", link="live"))
        monkeypatch.setattr(token_upkeep, "RECONNECT_WITHIN_S", 0.1)
        await eventually(lambda: not server.tokens.holder(link["token"]) and not stored(server, PersonRow.name))
