import json
from contextlib import AsyncExitStack

from monitor.core.receipts import check
from monitor.demo.meeting import api_client, enroll
from monitor.demo.publisher import RenderedTrack, publishing
from monitor.pipeline.challenges import CLAIM_CHANGED, CONNECTION_CHANGED
from tests.monitor.api.test_access import issue
from tests.monitor.cli.test_cli import unmask
from tests.performing import Caller, approve, ask_for_approval, verification
from tests.receiver import SECRET, receiving
from tests.serving import camera, eventually, has, listed, participant, serving


async def test_caller_who_obeys_is_approved_and_counts_as_verified_only_on_that_connection(engine, cast, tmp_path):
    with receiving() as receiver:
        hooks = [{"name": "bank", "url": receiver.url, "secret": SECRET}]
        async with (
            serving(engine, webhooks=hooks, challenge_attempts=5) as (server, client),
            api_client(server.url, (await issue(client, "payments"))["token"]) as bank,
        ):
            await enroll(client, "A", cast.astronaut.photo)
            caller = Caller(cast.astronaut)
            async with publishing(client, RenderedTrack(caller.frame), "call", "A"):
                await participant(client, "A", has(verdict="verified"))
                assert not (await verification(bank))["verified"]
                approval = await approve(bank, caller)

                async def is_verified():
                    return (await verification(bank))["verified"]

                await eventually(is_verified)
                async with publishing(client, RenderedTrack(lambda _: 0 * caller.frame(0), 1), "call", "Twin", "A"):
                    assert "second claim" in (await verification(bank))["reason"]
                async with publishing(client, camera(cast.astronaut), "call", "A"):
                    await participant(client, "A", has(verdict="verified"))
                    answer = await verification(bank)
                    assert (answer["verified"], "connection" in answer["reason"]) == (False, True)
            assert await listed(client, "/api/alerts") == []
            frames = await listed(client, f"/api/approvals/{approval['id']}/frames")
            assert [each["sha256"] for each in frames] == approval["frames"] != []
            pem = (await bank.get("/api/receipt-key")).content
            (sent,) = await eventually(
                lambda: [e.json for e in receiver.taken if e.json["data"]["status"] == "approved"]
            )
    assert (sent["type"], sent["data"]["receipt"]) == ("approval.finished", approval["receipt"])
    assert {"mesh", "swap"} <= check(approval["receipt"], pem)["models"].keys()
    (tmp_path / "key.pem").write_bytes(pem)
    (tmp_path / "receipt.jws").write_text(approval["receipt"])
    checked = unmask("receipt", tmp_path / "receipt.jws", "--key", tmp_path / "key.pem")
    assert (checked.returncode, json.loads(checked.stdout)["purpose"]) == (0, "Invoice 7")


async def test_recording_is_declined_and_an_incident_opened_by_hand_blocks_the_call(engine, cast):
    async def has_ended():
        now = (await client.get(f"/api/approvals/{pending['id']}")).json()
        return now["status"] != "pending" and now

    async with serving(engine) as (_, client):
        await enroll(client, "A", cast.astronaut.photo)
        assert "no such participant" in (await ask_for_approval(client))["reasons"][0]
        async with publishing(client, camera(cast.astronaut), "call", "A"):
            await participant(client, "A", has(verdict="verified"))
            pending = await ask_for_approval(client)
            declined = await eventually(has_ended, 60)
            assert (pending["status"], declined["status"]) == ("pending", "declined")
            assert [(await verification(client))["verified"] for _ in range(2)] == [False] * 2
            for subject in ({"approval_id": declined["id"]}, {"call": "call", "participant": "A"}):
                alert = (await client.post("/api/alerts", json=subject | {"reason": "Odd."})).json()
                assert (alert["kind"], alert["claims"], alert["reason"]) == ("manual", "A", "admin opened it: Odd.")
                assert len((await client.get(f"/api/alerts/{alert['id']}")).json()["exhibits"]) > 1
            await participant(client, "A", lambda view: "no analyst has cleared" in view["reason"])
            assert (await ask_for_approval(client))["reasons"] == ["The call has an open alert."]
        entries = await listed(client, "/api/audit")
        assert sum(each["action"].startswith("GET /api/verification") for each in entries) == 2


async def test_changed_claim_and_new_connection_each_end_a_challenge(engine, cast):
    async def reasons_after(fault):
        await participant(client, "A", has(verdict="verified"))
        await ask_for_approval(client)
        await participant(client, "A", lambda view: view["prompt"])
        await fault()

        async def ended():
            return (await listed(client, "/api/approvals"))[0]["reasons"]

        return await eventually(ended)

    async def change_claim_and_back():
        for claims in (None, "A"):
            await client.put("/api/calls/call/A/claim", json={"claims": claims})

    async with serving(engine) as (_, client), AsyncExitStack() as streams:

        async def connect():
            await streams.enter_async_context(publishing(client, camera(cast.astronaut), "call", "A"))

        await enroll(client, "A", cast.astronaut.photo)
        await connect()
        assert await reasons_after(change_claim_and_back) == [CLAIM_CHANGED]
        assert await reasons_after(connect) == [CONNECTION_CHANGED]
