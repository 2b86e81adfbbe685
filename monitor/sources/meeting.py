"""The participants of a hosted meeting, whose encoded pictures all come down one socket."""

import asyncio
from collections import deque
from typing import Literal, TypeAlias

import av
from av.video.codeccontext import VideoCodecContext

from monitor.core.errors import FullError, InputError
from monitor.core.streams import usable_name
from monitor.pipeline.participant import Participant
from monitor.pipeline.session import MOST_PIXELS
from monitor.pipeline.session_registry import SessionRegistry
from monitor.pipeline.views import Link

Codec: TypeAlias = Literal["mjpeg", "png", "h264"]
MOST_PARTICIPANTS = 1000
_MOST_WAITING, _MOST_WAITING_BYTES = 60, 16 * 2**20


class _Feed:
    """Decodes one participant's pictures, so that a bad or heavy stream holds up no other. A backlog is dropped."""

    def __init__(self, participant: Participant, tasks: asyncio.TaskGroup) -> None:
        self.participant, self._tasks = participant, tasks
        self.is_admitted = False
        self._waiting: deque[tuple[Codec, bytes]] = deque()
        self._decoder: VideoCodecContext | None = None
        self._is_whole = False
        self._task: asyncio.Task[None] | None = None

    def add(self, codec: Codec, data: bytes) -> None:
        is_behind = (
            len(self._waiting) >= _MOST_WAITING or sum(len(each[1]) for each in self._waiting) > _MOST_WAITING_BYTES
        )
        if is_behind or codec != "h264":
            self._waiting.clear()
            self._is_whole = False
        self._waiting.append((codec, data))
        if self._task is None or self._task.done():
            self._task = self._tasks.create_task(self._work())

    def stop(self) -> None:
        self._waiting.clear()
        self._is_whole = False
        if self._task:
            self._task.cancel()
            self._task = self._decoder = None  # its thread may still be using the decoder

    async def _work(self) -> None:
        while self._waiting:
            codec, data = self._waiting.popleft()
            if self._decoder is None or self._decoder.name != codec:
                self._decoder = av.CodecContext.create(codec, "r")
                self._decoder.options, self._decoder.thread_count = {"max_pixels": str(MOST_PIXELS)}, 1
            packet = av.Packet(data)
            packet.is_keyframe = codec != "h264"  # FFmpeg adds any other PNG to the one before it
            try:
                pictures = await asyncio.to_thread(self._decoder.decode, packet)
            except av.FFmpegError:
                pictures, self._is_whole = [], False
            for picture in pictures:
                # What follows a loss is smeared until the next key frame, and smears look like a swap's traces.
                self._is_whole = (self._is_whole or picture.key_frame or codec != "h264") and not picture.is_corrupt
                if self._is_whole:
                    self.participant.receive(picture)


class Meeting:
    def __init__(self, floor: SessionRegistry, call: str, tasks: asyncio.TaskGroup) -> None:
        self._floor, self._call, self._tasks = floor, call, tasks
        self._feeds: dict[str, _Feed] = {}
        self._names: dict[str, str] = {}

    def participant(self, origin: str, name: str | None = None) -> Participant:
        """Joins or renames them. Until their name is known, they go by the end of their id."""
        feed, name = self._feeds.get(origin), usable_name(name or "")
        if feed and name in (None, self._names[origin]):
            return feed.participant
        if not feed and len(self._feeds) >= MOST_PARTICIPANTS:
            raise InputError(f"A meeting may have {MOST_PARTICIPANTS} participants at most.")
        self._names[origin] = name or usable_name(f"Participant {origin.rpartition(' ')[2][-12:]}") or "Participant"
        participant = self._floor.meet(self._call, origin, self._names[origin], is_named=name is not None)
        if not feed:
            participant.link, self._feeds[origin] = Link.STALLED, _Feed(participant, self._tasks)
        return participant

    def show(self, origin: str, name: str | None, codec: Codec, data: bytes) -> None:
        participant, feed = self.participant(origin, name), self._feeds[origin]
        if not feed.is_admitted:
            try:
                self._floor.check_room((self._call, participant.name), is_new_call=False)
            except FullError:
                participant.link = Link.REFUSED
                return
            self._floor.admit(participant)
            participant.connect()
            feed.is_admitted = True
        if data:  # an empty packet would tell the decoder that the stream is over
            feed.add(codec, data)

    def pause(self, origin: str, link: Link) -> None:
        """Their video has stopped for a known cause, and their room is free for another's."""
        if feed := self._feeds.get(origin):
            feed.stop()
            feed.participant.link, feed.is_admitted = link, False
            self._floor.release(feed.participant)

    def leave(self, origin: str, link: Link = Link.LEFT) -> None:
        if feed := self._feeds.pop(origin, None):
            feed.stop()
            del self._names[origin]
            self._floor.part(feed.participant, link)

    def close(self, link: Link) -> None:
        for origin in list(self._feeds):
            self.leave(origin, link)
