"""Nobody is verified while they have an alert that no analyst has cleared, whatever became of their connection."""

import pytest

from monitor.demo.meeting import enroll
from monitor.demo.publisher import publishing
from tests.serving import camera, eventually, has, listed, participant, serving


def is_held_back(view):
    assert view["verdict"] not in ("verified", "matched")
    return "no analyst has cleared" in view["reason"]


async def mark(client, alert_id, status):
    (await client.patch(f"/api/alerts/{alert_id}", json={"status": status})).raise_for_status()


@pytest.mark.usefixtures("either_database")
async def test_confirmed_swap_keeps_its_participant_unverified_after_a_reconnect_and_a_restart(engine, cast):
    async with serving(engine) as (_, client):
        await enroll(client, "A", cast.astronaut.photo)
        async with publishing(client, camera(cast.swap), "call", "caller", "A"):
            (alert,) = await eventually(lambda: listed(client, "/api/alerts"))
            await mark(client, alert["id"], "confirmed")
        async with publishing(client, camera(cast.astronaut), "call", "caller", "A"):
            await participant(client, "caller", is_held_back)
    async with serving(engine) as (_, client), publishing(client, camera(cast.astronaut), "call", "caller", "A"):
        await participant(client, "caller", is_held_back)
        async with publishing(client, camera(cast.astronaut), "another call", "other", "A"):
            await participant(client, "other", has(verdict="verified"))
        await mark(client, alert["id"], "false_alert")
        await participant(client, "caller", has(verdict="verified"))


async def test_swap_marked_false_loses_its_verdict_at_once_and_has_it_again_when_reopened(engine, cast):
    async with serving(engine) as (_, client), publishing(client, camera(cast.swap), "call", "caller"):
        (alert,) = await eventually(lambda: listed(client, "/api/alerts"))
        await mark(client, alert["id"], "false_alert")
        await participant(client, "caller", has(verdict="undecided", link="live"))
        await mark(client, alert["id"], "open")
        await participant(client, "caller", has(verdict="swap"))
        assert len(await listed(client, "/api/alerts")) == 1


async def test_only_an_analysts_correction_of_the_claim_lifts_an_impostor_alert(engine, cast):
    async with serving(engine) as (_, client):
        for name, actor in (("A", cast.astronaut), ("B", cast.admiral), ("C", cast.admiral)):
            await enroll(client, name, actor.photo)
        async with publishing(client, camera(cast.astronaut), "call", "caller", "B"):
            (alert,) = await eventually(lambda: listed(client, "/api/alerts"))
            checks = (await client.get(f"/api/alerts/{alert['id']}")).json()["checks"]
            assert [each["name"] for each in checks if each["rate"] < each["limit"]] == ["identity"]
        async with publishing(client, camera(cast.astronaut), "call", "caller", "A"):
            await participant(client, "caller", is_held_back)
            for name in (None, "A"):
                (await client.put("/api/calls/call/caller/claim", json={"claims": name})).raise_for_status()
            await participant(client, "caller", has(verdict="verified"))
    async with serving(engine) as (_, client), publishing(client, camera(cast.astronaut), "call", "caller", "A"):
        await participant(client, "caller", has(verdict="verified"))
        assert [each["status"] for each in await listed(client, "/api/alerts")] == ["open"]
