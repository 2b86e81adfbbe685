import asyncio

from monitor.demo.meeting import enroll
from monitor.demo.publisher import RenderedTrack, publishing
from monitor.pipeline.notices import advice
from monitor.vision.quality import Flaw
from tests.heads import talking
from tests.serving import camera, eventually, has, listed, participant, serving


async def test_passive_verdict_is_only_the_claimed_persons_gives_no_yes_and_is_on_record(engine, cast):
    async def ask(person, who="Doe, Zoe"):
        return (
            await client.get("/api/verification", params={"call": "call", "participant": who, "person": person})
        ).json()

    async with serving(engine) as (_, client):
        for name, actor in (("Zoë Doe", cast.astronaut), ("B", cast.admiral)):
            await enroll(client, name, actor.photo)
        async with publishing(client, camera(cast.astronaut), "call", "Doe, Zoe"):
            await participant(client, "Doe, Zoe", has(verdict="verified", claims="Zoë Doe"))
            await asyncio.sleep(1.2)
            assert [
                (each["verified"], each["verdict"])
                for each in (await ask("zoë doe"), await ask("B"), await ask("Zoë Doe", "other"))
            ] == [(False, "verified"), (False, "undecided"), (False, "undecided")]
            changed = (await client.put("/api/calls/call/Doe, Zoe/claim", json={"claims": "b"})).json()
            assert (changed["claims"], changed["verdict"], (await ask("B"))["verified"]) == ("B", "undecided", False)
            await participant(client, "Doe, Zoe", has(verdict="impostor"))
            await asyncio.sleep(1.2)
            await client.put("/api/calls/call/Doe, Zoe/claim", json={"claims": None})
            await participant(client, "Doe, Zoe", has(verdict="clear"))
            assert [each["claims"] for each in await listed(client, "/api/alerts?status=open")] == ["B"]
    async with serving(engine) as (_, client):
        spans = await listed(client, "/api/history?q=zoe+call")
        spans = [each for each in spans if each["claims"] and each["verdict"] not in ("undecided", "matched")]
        assert [(each["claims"], each["verdict"]) for each in spans] == [("B", "impostor"), ("Zoë Doe", "verified")]
        assert spans[1]["started_at"] < spans[1]["ended_at"] < spans[0]["started_at"]
        details = {each["detail"].partition(":")[0] for each in await listed(client, "/api/audit")}
        assert {"answered false, verdict verified", "from Zoë Doe to B"} <= details


async def test_ambiguous_display_name_claims_nobody_and_asks(engine, cast):
    async with serving(engine) as (_, client):
        for name in ("José Ruiz", "Jose Ruiz"):
            await enroll(client, name, cast.astronaut.photo)
        async with publishing(client, camera(cast.astronaut), "call", "Jose Ruiz"):
            await participant(client, "Jose Ruiz", has(link="live", claims=None, could_be=["José Ruiz", "Jose Ruiz"]))


async def test_claim_that_stays_undecided_gives_one_notice_which_closes_when_verified(engine, cast):
    frame, light = talking(cast.astronaut), [0]
    async with serving(engine, unverified_after_s=3) as (_, client):
        await enroll(client, "A", cast.astronaut.photo)
        dark = [RenderedTrack(lambda at_s: frame(at_s) * light[0]) for _ in range(2)]
        async with publishing(client, dark[0], "call", "claims", "A"), publishing(client, dark[1], "call", "guest"):
            (notice,) = await eventually(lambda: listed(client, "/api/alerts"))
            assert (notice["kind"], notice["severity"], notice["participant"]) == ("unverified", "low", "claims")
            assert "Ask them to sit in front of the camera" in notice["reason"]
            await asyncio.sleep(1.5)
            light[0] = 1
            await eventually(lambda: listed(client, "/api/alerts?status=closed"))
        assert len(await listed(client, "/api/alerts")) == 1


async def test_photo_that_stays_matched_gives_a_notice_that_asks_for_a_sign_of_life(engine, cast):
    async with serving(engine, unverified_after_s=6) as (_, client):
        await enroll(client, "A", cast.astronaut.photo)
        async with publishing(client, RenderedTrack(cast.astronaut.puppet((480, 360)).frame), "call", "a", "A"):
            await participant(client, "a", has(verdict="matched"))
            (notice,) = await eventually(lambda: listed(client, "/api/alerts"))
    assert (notice["kind"], "say a few words" in notice["reason"]) == ("unverified", True)


def test_each_flaw_has_its_own_advice():
    assert len({advice(f"The face is {flaw}.") for flaw in Flaw} | {advice("Other.")}) == len(Flaw) + 1
