"""Stand-ins for Attendee, Recall.ai and Zoom, which follow their published protocols."""

import asyncio
import base64
import hmac
import itertools
import json
import time
from contextlib import asynccontextmanager, suppress
from fractions import Fraction

import av
import cv2
import websockets

ZOOM = {"client_id": "client", "client_secret": "client secret", "webhook_secret": "webhook secret"}


def encoded(image, kind):
    return base64.b64encode(
        cv2.imencode(f".{kind}", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 90][: 2 * (kind == "jpg")])[1]
    ).decode()


class H264:
    """Annex B, with a new key frame when the size changes."""

    def __init__(self):
        self._encoder = None

    def __call__(self, image):
        if not self._encoder or (self._encoder.height, self._encoder.width) != image.shape[:2]:
            self._encoder = av.CodecContext.create("libx264", "w")
            self._encoder.height, self._encoder.width = image.shape[:2]
            self._encoder.pix_fmt, self._encoder.time_base, self._encoder.gop_size = "yuv420p", Fraction(1, 10), 20
            self._encoder.options = {"preset": "veryfast", "tune": "zerolatency"}
        packets = self._encoder.encode(av.VideoFrame.from_ndarray(image, format="rgb24"))
        return base64.b64encode(b"".join(map(bytes, packets))).decode()


def recall_event(event, number, name, **more):
    participant = {"id": number, "name": name, "is_host": False, "platform": "desktop", "extra_data": {}}
    content = {"participant": participant, "timestamp": {"absolute": "2027-01-01T10:00:00Z", "relative": 1.0}, **more}
    return json.dumps({"event": event, "data": {"data": content, "bot": {"id": "bot", "metadata": {}}}})


def attendee_frame(uuid, image, source="webcam"):
    data = {"participant_uuid": uuid, "frame": encoded(image, "jpg"), "format": "jpeg", "source": source}
    return json.dumps({"bot_id": "bot_1", "trigger": "realtime_video.per_participant", "data": data})


async def send_attendee_webhook(client, token, uuid, name, event="join", stamp_ms=1):
    data = {"participant_name": name, "participant_uuid": uuid, "event_type": event, "timestamp_ms": stamp_ms}
    body = {"idempotency_key": "1", "bot_id": "bot_1", "trigger": "participant_events.join_leave", "data": data}
    (await client.post("/bots/attendee/call", params={"token": token}, json=body)).raise_for_status()


async def ingest_token(client):
    return (await client.post("/api/tokens", json={"name": "bot", "role": "ingest"})).json()["token"]


@asynccontextmanager
async def in_a_task(work):
    task = asyncio.create_task(work)
    try:
        yield
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError, websockets.ConnectionClosed):
            await task


async def _every(seconds, act):
    started_s = time.monotonic()
    while True:
        await act(time.monotonic() - started_s)
        await asyncio.sleep(-(time.monotonic() - started_s) % seconds)


@asynccontextmanager
async def bot(url, token, way, people):
    """`people` maps an id to a name and a function from time to picture. It may be changed meanwhile."""
    encoders = {}

    async def send(at_s):
        for number, (name, render) in list(people.items()):
            if way == "attendee":
                await socket.send(attendee_frame(str(number), render(at_s)))
            else:
                kind, image = way.removeprefix("recall "), render(at_s)
                buffer = encoded(image, "png") if kind == "png" else encoders.setdefault(number, H264())(image)
                await socket.send(
                    recall_event(f"video_separate_{kind}.data", number, name, type="webcam", buffer=buffer)
                )

    address = f"ws{url[4:]}/bots/{way.split()[0]}/call/?token={token}"
    async with (
        websockets.connect(address, proxy=None) as socket,
        in_a_task(_every(0.1 if "h264" in way else 0.5, send)),
    ):
        yield socket


async def zoom_webhook(client, event, secret=ZOOM["webhook_secret"], age_s=0, **payload):
    body, stamp = json.dumps({"event": event, "event_ts": 1, "payload": payload}, indent=1), int(time.time() - age_s)
    signature = hmac.new(secret.encode(), f"v0:{stamp}:{body}".encode(), "sha256").hexdigest()
    headers = {"x-zm-request-timestamp": str(stamp), "x-zm-signature": f"v0={signature}", "Authorization": ""}
    return await client.post("/hooks/zoom", content=body, headers=headers)


class Zoom:
    """One meeting's RTMS servers. A socket whose keep-alives go unanswered is closed."""

    IDS = {"meeting_uuid": "4444AAAiAAAAAiAiAiiAii/==", "rtms_stream_id": "609340fb2a7946909659956c8aa9250c"}  # noqa: RUF012

    def __init__(self, people):
        self.people, self.sockets, self.handshakes, self.turns, self.kept_alive = people, {}, [], [], set()
        self._is_ready, self._subscribed, self._events = False, None, set()

    @asynccontextmanager
    async def running(self):
        async with websockets.serve(self._serve, "127.0.0.1", 0) as server:
            self.url = f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            yield self

    async def start(self, client):
        reply = await zoom_webhook(
            client, "meeting.rtms_started", meeting_id=123, server_urls=f"{self.url}/signalling", **self.IDS
        )
        reply.raise_for_status()

    async def send(self, which, **message):
        await self.sockets[which].send(json.dumps(message))

    async def send_event(self, kind, *numbers):
        users = [{"user_id": each} | ({"user_name": self.people[each][0]} if kind == 3 else {}) for each in numbers]
        if kind in self._events:
            await self.send("signalling", msg_type=6, event={"event_type": kind, "timestamp": 1, "participants": users})

    async def _serve(self, socket):
        which, hello = socket.request.path[1:], json.loads(await socket.recv())
        signed = ",".join([ZOOM["client_id"], *self.IDS.values()]).encode()
        is_signed = hello["signature"] == hmac.new(ZOOM["client_secret"].encode(), signed, "sha256").hexdigest()
        assert (hello["msg_type"], hello["protocol_version"]) == ({"signalling": 1, "media": 3}[which], 1)
        assert self.IDS.items() <= hello.items()
        if which == "media":
            video = hello["media_params"]["video"]
            assert (hello["media_type"], video["codec"], video["data_opt"], video["fps"] <= 5) == (2, 5, 4, True)
        self.sockets[which], self._is_ready, self._subscribed = socket, False, None
        self.handshakes.append(which)
        media = {"server_urls": {"video": f"{self.url}/media", "all": f"{self.url}/media"}}
        await self.send(
            which, msg_type=hello["msg_type"] + 1, status_code=0 if is_signed else 3, reason="", media_server=media
        )
        stamps, unanswered = itertools.count(1), set()

        async def tick(at_s):
            if len(unanswered) >= 15:
                await socket.close()
            unanswered.add(stamp := next(stamps))
            await self.send(which, msg_type=12, timestamp=stamp)
            if which == "media" and self._is_ready and (person := self.people.get(self._subscribed)):
                content = {"user_id": self._subscribed, "user_name": person[0], "data": encoded(person[1](at_s), "jpg")}
                await self.send(which, msg_type=15, content=content | {"timestamp": stamp})

        with suppress(websockets.ConnectionClosed):
            async with in_a_task(_every(0.2, tick)):
                async for text in socket:
                    await self._hear(which, json.loads(text), unanswered)

    async def _hear(self, which, message, unanswered):
        kind = message["msg_type"]
        assert kind == 13 or which == "signalling"
        if kind == 13:
            unanswered.remove(message["timestamp"])
            self.kept_alive.add(which)
        elif kind == 5:
            self._events = {each["event_type"] for each in message["events"] if each["subscribe"]}
        elif kind == 7:
            self._is_ready = message["rtms_stream_id"] == self.IDS["rtms_stream_id"]
            for event in (3, 8):
                await self.send_event(event, *self.people)
        elif kind == 28:
            self._subscribed = message["user_id"]
            self.turns.append(self._subscribed)
            await self.send(which, msg_type=29, user_id=self._subscribed, status_code=0, reason="OK")
