"""A service in a process of its own, and streams to load it with. They are encoded once, so sending costs little."""

import asyncio
import os
import secrets
import signal
import sys
import time
from asyncio.subprocess import PIPE
from collections import Counter
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import httpx
from aiortc import MediaStreamTrack
from av.bitstream import BitStreamFilterContext
from prometheus_client.parser import text_string_to_metric_families

from monitor.bench.footage import RATE
from monitor.core.errors import InputError
from monitor.core.settings import Settings
from monitor.demo.meeting import api_client
from monitor.demo.publisher import publishing

CLAIM, SERVE = "The caller", ("monitor", "serve")
_APART_S = 0.43  # so that key frames and full passes do not fall together
_CLOCK = Fraction(1, 90000)


def packets_of(clip: Path) -> list[bytes]:
    with av.open(str(clip)) as container:
        stream = container.streams.video[0]
        annex_b = BitStreamFilterContext("h264_mp4toannexb", stream)
        return [bytes(each) for packet in container.demux(stream) if packet.size for each in annex_b.filter(packet)]


class _PacketTrack(MediaStreamTrack):
    kind = "video"

    def __init__(self, packets: Sequence[bytes]) -> None:
        super().__init__()
        self._packets, self._count, self._started_s = packets, 0, 0.0

    async def recv(self) -> "av.Packet[av.stream.Stream]":
        self._started_s = self._started_s or time.monotonic()
        await asyncio.sleep(self._started_s + self._count / RATE - time.monotonic())
        packet = av.Packet(self._packets[self._count % len(self._packets)])
        packet.pts, packet.time_base = round(self._count / RATE / _CLOCK), _CLOCK
        self._count += 1
        return packet


@dataclass(frozen=True)
class Sample:
    """The sums of a service's metrics at one moment."""

    at_s: float
    values: Counter[str]

    def cores_since(self, before: "Sample") -> float:
        return (self.values - before.values)["process_cpu_seconds_total"] / (self.at_s - before.at_s)

    @property
    def megabytes(self) -> float:
        return self.values["process_resident_memory_bytes"] / 1e6

    def verdict_s_since(self, before: "Sample", share: float) -> float:
        """The lowest of the histogram's bounds that this share of the verdicts met."""
        prefix, counts = "unmask_verdict_seconds_bucket ", self.values - before.values
        names = (name for name in self.values if name.startswith(prefix))
        buckets = sorted((float(name.removeprefix(prefix)), counts[name]) for name in names)
        return next(bound for bound, count in buckets if count >= share * buckets[-1][1])


class Load:
    def __init__(self, client: httpx.AsyncClient, held: AsyncExitStack) -> None:
        self.client, self._held = client, held
        self.streams = 0

    async def enroll(self, photo: Path) -> None:
        files = {"photos": await asyncio.to_thread(photo.read_bytes)}
        (await self.client.post("/api/people", data={"name": CLAIM}, files=files)).raise_for_status()

    def stream(self, packets: Sequence[bytes], name: str) -> AbstractAsyncContextManager[object]:
        return publishing(self.client, _PacketTrack(packets), "Bench", name, CLAIM, "H264")

    async def add(self, packets: Sequence[bytes], name: str | None = None) -> bool:
        """False if the service refuses it."""
        try:
            await self._held.enter_async_context(self.stream(packets, name or str(self.streams)))
        except httpx.HTTPStatusError as error:
            if error.response.status_code != 503:
                raise
            return False
        self.streams += 1
        return True

    async def fill(self, packets: Sequence[bytes], streams: int, *, patience_s: float = 0) -> None:
        """Offers streams until it has this many, or has been refused for `patience_s`."""
        admitted_s = time.monotonic()
        while self.streams < streams and time.monotonic() - admitted_s <= patience_s + 2 * _APART_S:
            admitted_s = time.monotonic() if await self.add(packets) else admitted_s
            await asyncio.sleep(_APART_S)

    async def sample(self) -> Sample:
        values = Counter[str]()
        for family in text_string_to_metric_families((await self.client.get("/metrics")).raise_for_status().text):
            for each in family.samples:
                values[f"{each.name} {each.labels.get('le', '')}".strip()] += each.value  # type: ignore[assignment]
        return Sample(time.monotonic(), values)

    async def participants(self) -> list[dict[str, object]]:
        calls = (await self.client.get("/api/calls", params={"limit": 1000})).raise_for_status().json()["items"]
        return [each for call in calls for each in call["participants"]]


def environment_for(settings: Settings, data: Path, **more: str) -> dict[str, str]:
    """The same analysis as `settings`, and nothing that reaches the user's own systems."""
    names = "identity_model", "models", "trunks", "weights", "device", "frames_per_second"
    own = {name: str(getattr(settings, name) or "") for name in names}
    own |= {"data": str(data / secrets.token_hex(4)), "admin_token": secrets.token_urlsafe()}
    own |= {"port": "0", "max_streams": "1000"}
    kept = {name: value for name, value in os.environ.items() if not name.startswith("UNMASK_")}
    return kept | {f"UNMASK_{name.upper()}": value for name, value in (own | more).items()}


@asynccontextmanager
async def loaded(command: Sequence[str], environment: dict[str, str], cores: Collection[int]) -> AsyncIterator[Load]:
    """Runs `python -m` with `command` on `cores`, and this process on the others if there are any."""
    everywhere = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)  # a child inherits it
    try:
        process = await asyncio.create_subprocess_exec(sys.executable, "-m", *command, env=environment, stdout=PIPE)
    finally:
        os.sched_setaffinity(0, everywhere.difference(cores) or everywhere)
    try:
        assert process.stdout
        async for line in process.stdout:
            if line.startswith(b"Dashboard: "):
                break
        else:
            raise InputError("The service under test did not start.")
        url, token = line.split()[1].decode(), environment["UNMASK_ADMIN_TOKEN"]
        async with api_client(url, token) as client, AsyncExitStack() as held:
            yield Load(client, held)
    finally:
        os.sched_setaffinity(0, everywhere)
        if process.returncode is None:
            process.send_signal(signal.SIGTERM if command[0] == "monitor" else signal.SIGKILL)
        await process.wait()
