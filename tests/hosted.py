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
ATTENDEE_SECRET = base64.b64encode(bytes(range(32))).decode()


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


async def send_attendee_webhook(client, token, uuid, name, event="join", stamp_ms=1, secret=ATTENDEE_SECRET):
    data = {"participant_name": name, "participant_uuid": uuid, "event_type": event, "timestamp_ms": stamp_ms}
    body = {"idempotency_key": "1", "bot_id": "bot_1", "trigger": "participant_events.join_leave", "data": data}
    signed = json.dumps(body, sort_keys=True, ensure_ascii=False, separators=(",", ":")).encode()
    signature = base64.b64encode(hmac.digest(base64.b64decode(secret), signed, "sha256")).decode()
    headers = {"X-Webhook-Signature": signature, "Content-Type": "application/json"}
    reply = await client.post(f"/bots/attendee/call?token={token}", content=json.dumps(body), headers=headers)
    reply.raise_for_status()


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
    """One meeting's RTMS servers, in protocol version 2. What a client does against the protocol fails the test.

    Like Zoom, it does not announce those who were there first. They are named only when they speak, which they do in
    turn. `streams` above 1 stands for an account with multiple video subscriptions.
    """

    IDS = {"meeting_uuid": "4444AAAiAAAAAiAiAiiAii/==", "rtms_stream_id": "609340fb2a7946909659956c8aa9250c"}  # noqa: RUF012
    SPEAKER, JOIN, LEAVE, VIDEO_ON, VIDEO_OFF = 1000, 1001, 1002, 1005, 1006

    def __init__(self, people, streams=4):
        self.people, self.streams, self.handshakes, self.kept_alive = people, streams, [], set()
        self.signalling, self.media, self.subscribed = None, {}, {}
        """The last two go by connection id."""
        self.refused_users, self.refusals, self.is_silent, self.is_paused = set(), [], False, False
        """`refusals` has the statuses for the next signalling handshakes."""
        self._is_active, self._is_multiple, self._events, self._faults = False, False, set(), []
        self._connection_ids = (f"video-{number}" for number in itertools.count(1))

    @asynccontextmanager
    async def running(self):
        async with websockets.serve(self._serve, "127.0.0.1", 0) as server:
            self.url = f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            yield self
        assert self._faults == []

    async def start(self, client):
        urls = f"srt://127.0.0.1:9,{self.url}/signalling"
        reply = await zoom_webhook(client, "meeting.rtms_started", meeting_id=123, server_urls=urls, **self.IDS)
        reply.raise_for_status()

    async def signal(self, **message):
        await self.signalling.send(json.dumps(message))

    async def send_event(self, code, *numbers):
        is_named = code in (self.JOIN, self.SPEAKER)
        users = [{"user_id": each} | ({"user_name": self.people[each][0]} if is_named else {}) for each in numbers]
        if code in self._events:
            who = users[0] if code == self.SPEAKER else {"participants": users}
            await self.signal(msg_type=6, event={"event_code": code, "timestamp": 1, **who})

    async def _serve(self, socket):
        try:
            hello = json.loads(await socket.recv())
            assert (self.IDS | {"protocol_version": 2, "sequence": 1}).items() <= hello.items()
            await {"/signalling": self._serve_signalling, "/media": self._serve_media}[socket.request.path](
                socket, hello
            )
        except websockets.ConnectionClosed:
            pass
        except Exception as error:
            self._faults.append(error)

    async def _answer(self, socket, hello, status, **more):
        signed = ",".join([ZOOM["client_id"], *self.IDS.values()]).encode()
        if hello["signature"] != hmac.new(ZOOM["client_secret"].encode(), signed, "sha256").hexdigest():
            status = 3
        answer = {"msg_type": hello["msg_type"] + 1, "status_code": status, "reason": ""}
        await socket.send(json.dumps(answer | ({} if status else more)))
        if not status:
            self.handshakes.append(socket.request.path[1:])
        return not status

    async def _serve_signalling(self, socket, hello):
        async def speak(at_s):
            if self.people and not self.is_silent:
                await self.send_event(self.SPEAKER, list(self.people)[int(2 * at_s) % len(self.people)])

        assert hello["msg_type"] == 1
        status = 8 if self.signalling else self.refusals.pop(0) if self.refusals else 0
        if await self._answer(socket, hello, status, media_server={"server_urls": {"video": f"{self.url}/media"}}):
            self.signalling = socket
            try:
                await self._converse(socket, speak, self._hear)
            finally:
                self.signalling, self._is_active, self._events = None, False, set()
                for each in self.media.values():
                    each.transport.abort()

    async def _serve_media(self, socket, hello):
        async def send_picture(at_s):
            if self._is_active and not self.is_paused and (person := self.people.get(self.subscribed.get(own))):
                who = {"user_id": self.subscribed[own], "user_name": person[0]}
                await socket.send(
                    json.dumps({"msg_type": 15, "content": who | {"data": encoded(person[1](at_s), "jpg")}})
                )

        video, own = hello["media_params"]["video"], next(self._connection_ids)
        assert (hello["msg_type"], hello["media_type"], video["codec"], video["fps"] <= 5) == (3, 2, 5, True)
        assert video["data_opt"] in (4, 6) and not {"user_id", "connection_id"} & hello.keys()
        self._is_multiple = video["data_opt"] == 6
        is_full = len(self.media) >= (self.streams if self._is_multiple else 1)
        status = 29 if self._is_multiple and self.streams == 1 else 16 if is_full else 0
        if await self._answer(socket, hello, status, **{"connection_id": own} if self._is_multiple else {}):
            self.media[own] = socket
            try:
                await self._converse(socket, send_picture, None)
            finally:
                del self.media[own]
                self.subscribed.pop(own, None)

    async def _converse(self, socket, act, hear):
        """A socket whose keep-alives go unanswered for half a minute is closed."""
        stamps, unanswered = itertools.count(1), set()

        async def tick(at_s):
            if len(unanswered) >= 150:
                await socket.close()
            unanswered.add(stamp := next(stamps))
            await socket.send(json.dumps({"msg_type": 12, "timestamp": stamp}))
            await act(at_s)

        async with in_a_task(_every(0.2, tick)):
            async for text in socket:
                if (message := json.loads(text))["msg_type"] == 13:
                    unanswered.remove(message["timestamp"])
                    self.kept_alive.add(socket.request.path[1:])
                else:
                    await hear(message)

    async def _hear(self, message):
        if message["msg_type"] == 7:
            assert message["rtms_stream_id"] == self.IDS["rtms_stream_id"]
            was_active, self._is_active = self._is_active, True
            if not was_active:
                await self.signal(msg_type=8, state=1, reason=0)
            return
        assert self._is_active, f"{message} came before the stream was active"
        if message["msg_type"] == 5:
            assert all("event_type" not in each and 1000 <= each["event_code"] <= 1011 for each in message["events"])
            self._events = {each["event_code"] for each in message["events"] if each["subscribe"]}
        else:
            assert message["msg_type"] == 28 and ("connection_id" in message) == self._is_multiple
            status = self._subscribe(message["user_id"], message.get("connection_id"), message["subscribe"])
            await self.signal(msg_type=29, user_id=message["user_id"], status_code=status, reason="No" * bool(status))

    def _subscribe(self, user, connection, is_wanted):
        connection = connection or next(iter(self.media), None)
        if not is_wanted:
            self.subscribed.pop(connection, None)
            return 0
        is_bound = self._is_multiple and (connection in self.subscribed or user in self.subscribed.values())
        if is_bound or user in self.refused_users or connection not in self.media:
            return 4
        self.subscribed[connection] = user
        return 0
