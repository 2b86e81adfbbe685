import base64
import hmac
from dataclasses import replace
from datetime import timedelta

import pytest

from monitor.alerts import delivery, outbox
from monitor.alerts.records import Finding, Kind
from monitor.core.errors import InputError
from monitor.core.settings import load_settings
from monitor.tracing.watchlist import Lead
from tests.receiver import SECRET, receiving
from tests.serving import eventually, listed, serving
from tests.stores import updating

on_either_database = pytest.mark.usefixtures("either_database")

MARKUP = "<!channel> [pay](https://x.example) & *now*"
SWAP = Finding("call", "caller", None, Kind.SWAP, "")


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setattr(delivery, "_WAITS_S", (0, 0, 0))
    with receiving() as receiver:
        yield receiver


@pytest.fixture
def traced(findings):
    finding = findings(participant=MARKUP, call="\u202ellac")
    return replace(finding, leads=replace(finding.leads, traced=[Lead("The suspect", 0.9, True)]))


def hook(receiver, name="standard", **fields):
    return {"name": name, "url": f"{receiver.url}/{name}", "secret": SECRET, **fields}


@on_either_database
async def test_message_is_signed_and_tried_under_one_id_until_it_is_taken(engine, receiver, traced):
    receiver.refusals += [500, 307]
    async with serving(engine, webhooks=[hook(receiver)]) as (server, client):
        alert = await server.writer.write(traced)
        await server.writer.write(traced, updating(alert.id))
        await eventually(lambda: receiver.taken)
        await client.patch(f"/api/alerts/{alert.id}", json={"status": "confirmed"})
        await eventually(lambda: receiver.taken[1:] and not any(each.waiting for each in server.outbox.receivers()))
    assert [(each.path, each.json["type"]) for each in receiver.received] == [("/standard", "alert.created")] * 3 + [
        ("/standard", "alert.updated")
    ]
    assert len({each.headers["webhook-id"] for each in receiver.received}) == 2
    for each in receiver.received:
        signed = f"{each.headers['webhook-id']}.{each.headers['webhook-timestamp']}.".encode() + each.body
        assert (
            each.headers["webhook-signature"]
            == "v1," + base64.b64encode(hmac.digest(b"secret" * 4, signed, "sha256")).decode()
        )


@on_either_database
async def test_faces_and_traced_names_leave_only_on_request_and_names_stay_text(engine, receiver, traced):
    hooks = [hook(receiver, name, format=name) for name in ("standard", "slack", "teams")]
    hooks += [
        hook(receiver, "full", faces=True, traced_names=True),
        {**hook(receiver, "dead"), "url": "http://127.0.0.1:1"},
    ]
    async with serving(engine, webhooks=hooks, public_url="https://desk.example/") as (server, _):
        await server.writer.write(traced)
        await eventually(lambda: len(receiver.taken) == 4)
    sent = {each.path[1:]: each for each in receiver.taken}
    for name, each in sent.items():
        assert [b"The suspect" in each.body, b"data:image" in each.body] == [name == "full"] * 2
        assert b"https://desk.example/#/alerts/1" in each.body
    assert b"<!channel>" not in sent["slack"].body
    assert ["\u202e" in sent[name].body.decode() for name in ("standard", "slack", "teams")] == [True, False, False]
    assert [each["text"]["type"] for each in sent["slack"].json["blocks"] if "pay" in each["text"]["text"]] == [
        "plain_text"
    ]
    card = sent["teams"].json["attachments"][0]["content"]
    assert [each["type"] for each in card["body"] if MARKUP in str(each)] == ["RichTextBlock"]


@on_either_database
async def test_alert_and_message_are_stored_together_or_not_at_all_and_outlive_a_restart(
    engine, receiver, traced, monkeypatch
):
    monkeypatch.setattr("monitor.alerts.outbox._CLAIMED_FOR", timedelta(seconds=2))
    async with serving(engine, webhooks=[{**hook(receiver), "url": "http://127.0.0.1:1"}]) as (server, client):
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(outbox, "message", lambda *_, **__: 1 / 0)
            await server.writer.write(traced)
        assert await listed(client, "/api/alerts") == []
        await server.writer.write(traced)
        assert 'unmask_outbox_messages{webhook="standard"} 1.0' in (await client.get("/metrics")).text
    async with serving(engine, webhooks=[hook(receiver)]):
        assert len(await eventually(lambda: receiver.taken)) == 1


async def failed(client, count):
    async def found():
        items = await listed(client, "/api/webhooks/deliveries?failed=true")
        return items if len(items) == count else None

    return await eventually(found)


@on_either_database
async def test_gone_receiver_gets_nothing_more_until_an_admin_sends_again(engine, receiver):
    receiver.refusals += [410]
    async with serving(engine, webhooks=[hook(receiver)]) as (server, client):
        for count in (1, 2):
            await server.writer.write(SWAP)
            assert all("410" in each["problem"] for each in await failed(client, count))
        (shown,) = await listed(client, "/api/webhooks")
        assert (len(receiver.received), shown["is_gone"], shown["failed"], shown["waiting"]) == (1, True, 2, 0)
        assert 'unmask_outbox_failed_messages{webhook="standard"} 2.0' in (await client.get("/metrics")).text
        (await client.post("/api/webhooks/retry", json={"webhook": "standard"})).raise_for_status()
        await eventually(lambda: len(receiver.taken) == 2)


@pytest.mark.parametrize(("format_", "attempts"), [("slack", 1), ("standard", 3)])
async def test_refused_message_is_given_up_with_the_receivers_words_and_can_be_sent_again(
    engine, receiver, format_, attempts
):
    async with serving(engine, webhooks=[hook(receiver, format=format_)]) as (server, client):
        receiver.refusals += [400] * attempts * 2
        for _ in range(2):
            await server.writer.write(SWAP)
        again, unwanted = await failed(client, 2)
        assert (again["attempts"], again["problem"]) == (attempts, "The receiver answered 400: invalid_payload")
        path = "/api/webhooks/deliveries"
        assert [(await client.delete(f"{path}/{unwanted['id']}")).status_code for _ in range(2)] == [204, 404]
        (await client.post(f"{path}/{again['id']}/retry")).raise_for_status()
        assert [each.headers["webhook-id"] for each in await eventually(lambda: receiver.taken)] == [again["id"]]


async def test_too_many_requests_pauses_every_message_to_that_receiver(engine, receiver):
    receiver.refusals += [429]
    async with serving(engine, webhooks=[hook(receiver)]) as (server, _):
        for _ in range(2):
            await server.writer.write(SWAP)
        await eventually(lambda: len(receiver.taken) == 2)
    assert receiver.received[1].at_s - receiver.received[0].at_s >= 1.9


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"url": "http://desk.example"}, "https://"),
        ({"secret": None}, "whsec_"),
        ({"secret": "whsec_abcd"}, "whsec_"),
        ({"format": "slack", "faces": True}, "Slack"),
    ],
)
def test_unsafe_webhook_is_refused(fields, cause):
    with pytest.raises(InputError, match=cause):
        load_settings(webhooks=[{"name": "a", "url": "https://desk.example", "secret": SECRET} | fields])
