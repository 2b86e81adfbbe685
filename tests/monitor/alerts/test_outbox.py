import base64
import hmac
from dataclasses import replace
from datetime import timedelta

import pytest

from monitor.alerts import outbox
from monitor.core.errors import InputError
from monitor.core.settings import load_settings
from monitor.tracing.watchlist import Lead
from tests.receiver import SECRET, receiving
from tests.serving import eventually, listed, serving
from tests.stores import updating

pytestmark = pytest.mark.usefixtures("either_database")

MARKUP = "<!channel> [pay](https://x.example) & *now*"


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setattr(outbox, "_WAITS_S", (0,))
    with receiving() as receiver:
        yield receiver


@pytest.fixture
def traced(findings):
    finding = findings(participant=MARKUP)
    return replace(finding, leads=replace(finding.leads, traced=[Lead("The suspect", 0.9, True)]))


def hook(receiver, name="standard", **fields):
    return {"name": name, "url": f"{receiver.url}/{name}", "secret": SECRET, **fields}


async def test_message_is_signed_and_tried_under_one_id_until_it_is_taken(engine, receiver, traced):
    receiver.refusals += [500, 307]
    async with serving(engine, webhooks=[hook(receiver)]) as (server, client):
        alert = await server.writer.write(traced)
        await server.writer.write(traced, updating(alert.id))
        await eventually(lambda: receiver.taken)
        await client.patch(f"/api/alerts/{alert.id}", json={"status": "confirmed"})
        await eventually(lambda: receiver.taken[1:] and not any(server.outbox.waiting().values()))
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
    assert [each["text"]["type"] for each in sent["slack"].json["blocks"] if "pay" in each["text"]["text"]] == [
        "plain_text"
    ]
    card = sent["teams"].json["attachments"][0]["content"]
    assert [each["type"] for each in card["body"] if MARKUP in str(each)] == ["RichTextBlock"]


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
