"""Decodes the pictures of one participant of a meeting, so that a bad or heavy stream holds up no other."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator

import av
from av.video.codeccontext import VideoCodecContext

from monitor.sources.events import MOST_PIXELS, EncodedPicture

_MOST_WAITING, _MOST_WAITING_BYTES = 60, 16 * 2**20


class Decoder:
    def __init__(self) -> None:
        self._waiting: deque[EncodedPicture] = deque()
        self._context: VideoCodecContext | None = None
        self._is_whole = False

    def add(self, encoded: EncodedPicture) -> None:
        """A backlog is dropped."""
        waiting = self._waiting
        is_behind = len(waiting) >= _MOST_WAITING or sum(len(each.data) for each in waiting) > _MOST_WAITING_BYTES
        if is_behind or encoded.codec != "h264":
            waiting.clear()
            self._is_whole = False
        waiting.append(encoded)

    async def pictures(self) -> AsyncGenerator[av.VideoFrame, None]:
        """Until nothing waits."""
        while self._waiting:
            encoded = self._waiting.popleft()
            if self._context is None or self._context.name != encoded.codec:
                self._context = av.CodecContext.create(encoded.codec, "r")
                self._context.options, self._context.thread_count = {"max_pixels": str(MOST_PIXELS)}, 1
            packet, is_still = av.Packet(encoded.data), encoded.codec != "h264"
            packet.is_keyframe = is_still  # FFmpeg adds any other PNG to the one before it
            try:
                pictures = await asyncio.to_thread(self._context.decode, packet)
            except av.FFmpegError:
                pictures, self._is_whole = [], False
            for picture in pictures:
                # What follows a loss is smeared until the next key frame, and smears look like a swap's artefacts.
                self._is_whole = (self._is_whole or picture.key_frame or is_still) and not picture.is_corrupt
                if self._is_whole:
                    yield picture
