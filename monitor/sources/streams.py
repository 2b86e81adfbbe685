"""Pulls RTSP, RTMP and SRT through FFmpeg, which is allowed the one format and no file."""

import asyncio
import errno
import math
import shutil
import socket
import ssl
import subprocess
import threading
import time
from collections.abc import AsyncGenerator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from urllib.parse import urlsplit

import av
from av.container import InputContainer

from monitor.core.errors import InputError
from monitor.sources.events import MOST_PIXELS, VideoEvent
from monitor.sources.unreachable import why_unreachable

_OPEN_S, _READ_S = 8.0, 4.0
_MOST_LAG_S = 5.0
_PORTS = {"rtsp": 554, "rtsps": 322, "rtmp": 1935, "rtmps": 443}
_PROTOCOLS = {"rtsp": "tcp,tls", "rtsps": "tcp,tls", "rtmp": "rtmp,tcp", "rtmps": "rtmps,tcp,tls"}
_PROBING = {"analyzeduration": "500000", "fpsprobesize": "0"}


@cache
def srt_program(name: str) -> str:
    """PyAV's own FFmpeg is built without SRT, and so is conda-forge's."""
    program = shutil.which(name)
    if not program or b"srt" not in subprocess.run([program, "-protocols"], capture_output=True).stdout.split():
        raise InputError(f"SRT needs an FFmpeg with libsrt, such as Debian's, and {name!r} is none. Set `ffmpeg`.")
    return program


@contextmanager
def _relayed(url: str, program: str) -> Iterator[InputContainer]:
    limits = ["-protocol_whitelist", "pipe,srt", "-format_whitelist", "concat,mpegts", "-analyzeduration", "500000"]
    copy = "-f concat -safe 0 -i pipe:0 -map 0:v:0 -c copy -flush_packets 1 -f mpegts pipe:1"
    command = [srt_program(program), "-v", "quiet", *limits, *copy.split()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as relay:
        assert relay.stdin and relay.stdout
        # As an argument, the passphrase would show to every user of this host.
        relay.stdin.write(f"file '{url}'\noption timeout {int(_READ_S * 1e6)}\noption mode caller\n".encode())
        relay.stdin.close()
        try:
            options = {"protocol_whitelist": "pipe", **_PROBING}
            with av.open(f"pipe:{relay.stdout.fileno()}", format="mpegts", container_options=options) as container:
                yield container
        except av.FFmpegError:  # of the relay's empty output, which says nothing about the server
            raise InputError("The server gave no stream. Check the host, port, stream id and passphrase.") from None
        finally:
            relay.kill()


def _open(url: str) -> InputContainer:
    scheme, trusted = urlsplit(url).scheme, ssl.get_default_verify_paths().cafile
    is_rtsp, options = scheme.startswith("rtsp"), {"protocol_whitelist": _PROTOCOLS[scheme], **_PROBING}
    options |= {"rtsp_transport": "tcp", "allowed_media_types": "video"} if is_rtsp else {}
    if "tls" in _PROTOCOLS[scheme]:
        options |= {"tls_verify": "1"} | ({"ca_file": trusted} if trusted else {})
    kind = "rtsp" if is_rtsp else "flv"
    limits_s, started_s = (_OPEN_S, _READ_S), time.monotonic()
    try:
        return av.open(url, format=kind, container_options=options, timeout=limits_s)
    except av.FFmpegError as error:
        # FFmpeg reports silence as invalid data, and a bad certificate as an I/O error.
        if time.monotonic() - started_s >= _OPEN_S:
            raise TimeoutError from None
        if error.errno == errno.EIO:
            _shake_hands(url)
        raise


def _shake_hands(url: str) -> None:
    """Raises what is wrong with the server's name or its TLS."""
    parts = urlsplit(url)
    with socket.create_connection((parts.hostname, parts.port or _PORTS[parts.scheme]), _READ_S) as connection:
        if parts.scheme.endswith("s"):
            ssl.create_default_context().wrap_socket(connection, server_hostname=parts.hostname).close()


def _decode(container: InputContainer, deliver: Callable[[av.VideoFrame], None], stopping: threading.Event) -> None:
    stream = next(iter(container.streams.video), None)
    if stream is None or stream.codec_context is None:
        raise InputError("The stream has no video that FFmpeg can decode.")
    stream.codec_context.options, stream.codec_context.thread_count = {"max_pixels": str(MOST_PIXELS)}, 1
    least_lag_s, is_whole = math.inf, False
    for packet in container.demux(stream):
        if stopping.is_set():
            return
        # What follows a loss is smeared until the next key frame, and smears look like a swap's artefacts.
        is_whole = (is_whole or packet.is_keyframe) and not packet.is_corrupt
        try:
            pictures = stream.decode(packet) if is_whole else []
        except av.FFmpegError:
            pictures, is_whole = [], False
        for picture in pictures:
            if picture.time is not None:
                lag_s = time.monotonic() - picture.time
                least_lag_s = min(least_lag_s + 1e-4, lag_s)  # it creeps up, for a sender whose clock is slow
                if lag_s - least_lag_s > _MOST_LAG_S:
                    raise InputError("The video has fallen too far behind to say anything about now.")
            if is_whole := is_whole and not picture.is_corrupt:
                deliver(picture)


async def pull_stream(url: str, program: str) -> AsyncGenerator[VideoEvent, None]:
    """Until the stream ends."""
    loop, stopping, room = asyncio.get_running_loop(), threading.Event(), threading.Semaphore()
    newest: asyncio.Queue[av.VideoFrame | None] = asyncio.Queue()

    def deliver(picture: av.VideoFrame) -> None:
        # While the event loop has not taken the last, the next is dropped.
        if not stopping.is_set() and room.acquire(blocking=False):
            loop.call_soon_threadsafe(newest.put_nowait, picture)

    def read() -> None:
        try:
            with _relayed(url, program) if urlsplit(url).scheme == "srt" else _open(url) as container:
                _decode(container, deliver, stopping)
        except av.FFmpegError as error:
            raise InputError(why_unreachable(error)) from None  # its text holds the URL

    thread = ThreadPoolExecutor(1, "pull")
    reading = loop.run_in_executor(thread, read)
    reading.add_done_callback(lambda _: newest.put_nowait(None))
    try:
        while picture := await newest.get():
            room.release()
            yield picture
        await reading
    finally:
        stopping.set()
        reading.cancel()
        thread.shutdown(wait=False)
