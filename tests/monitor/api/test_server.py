import asyncio
from contextlib import suppress

import pytest
import websockets

from monitor.api.server import Server
from monitor.core.errors import InputError
from monitor.core.settings import load_settings
from tests.peers import needs_namespace
from tests.serving import TOKEN, serving

POST = "POST /api/tokens HTTP/1.1\r\nHost: a\r\nContent-Length: 60000\r\n"
STALLED = [
    "",
    "GET /healthz HTTP/1.1\r\nHost: a\r\nX-Half: ",
    "GET /healthz HTTP/1.1\r\nHost: a\r\n\r\nGET /healthz HTTP/1.1\r\nX-Half: ",
    f"{POST}\r\n",
    f"{POST}Authorization: Bearer {TOKEN}\r\n\r\n",
]


async def test_request_that_stalls_or_trickles_is_ended_and_a_steady_one_or_a_websocket_is_not(engine, monkeypatch):
    async def stall(start):
        reader, writer = await asyncio.open_connection(client.base_url.host, client.base_url.port)
        writer.write(start.encode())
        with suppress(ConnectionError):
            while not reader.at_eof():
                writer.write(b"a" * bool(start))
                with suppress(TimeoutError):
                    await asyncio.wait_for(reader.read(), 0.1)
        writer.close()

    async def steadily():
        for _ in range(60):
            yield b" " * 1000
            await asyncio.sleep(0.05)
        yield b'{"name": "a", "role": "viewer"}'

    monkeypatch.setattr("monitor.api.server._PATIENCE_S", 1)
    monkeypatch.setattr("monitor.api.server._LEAST_BODY_BYTES", 500)
    async with serving(engine) as (server, client), asyncio.timeout(30):
        url, headers = f"ws{server.url[4:]}/api/events", {"Authorization": f"Bearer {TOKEN}"}
        async with websockets.connect(url, additional_headers=headers, proxy=None, max_queue=None) as events:
            slow = client.post("/api/tokens", content=steadily(), headers={"Content-Type": "application/json"})
            answer, *_ = await asyncio.gather(slow, *map(stall, STALLED))
            await (await events.ping())
    assert answer.status_code == 201


@pytest.mark.parametrize("allowing", [{"plain_http": True}, {"public_url": "https://desk.example"}])
async def test_plain_http_off_loopback_needs_a_tls_proxy_or_a_setting(engine, allowing):
    needs_namespace()
    with pytest.raises(InputError, match="unencrypted"):
        Server(load_settings(host="0.0.0.0", port=0, public_url="http://localhost"))
    async with serving(engine, host="0.0.0.0", **allowing) as (_, client):
        assert (await client.get("/healthz")).is_success
