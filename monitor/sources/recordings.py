"""Reads a file, a video or a still, as sampled frames."""

from collections.abc import Callable, Iterator
from contextlib import closing
from os import SEEK_END
from pathlib import Path
from typing import IO

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from monitor.core.errors import InputError
from monitor.core.frames import Frame, Sampler
from monitor.core.threads import ahead
from monitor.sources.photos import MOST_MEGAPIXELS, NotAPhotoError, read_photo

_PHOTO_STREAMS = {".mjpeg", ".mjpg"}  # videos that begin as a JPEG does
_UPLOAD_FORMATS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg"
_MISSING_END_S = 1.0
_FRAMES_AHEAD = 4


class Recording:
    """After `frames` is used up, `seconds` is what was read, and `warning` says what was not."""

    def __init__(self, path: Path, upload: IO[bytes] | None = None) -> None:
        """With `upload`, that is read, and `path` only names it."""
        self.path, self._upload = path, upload
        self.seconds = 0.0
        self.stated_seconds: float | None = None
        self.warning: str | None = None
        self._damaged_packets = 0

    def frames(self, per_second: float, wanted: Callable[[float], bool] = lambda at_s: True) -> Iterator[Frame]:
        """`wanted` is asked of each sampled time, once the frame before has been used."""
        if self.path.suffix.lower() not in _PHOTO_STREAMS:
            try:
                yield Frame(read_photo(self._upload or self.path, str(self.path)), 0.0, is_still=True)
                return
            except NotAPhotoError:
                pass
        with self._open() as container:
            stream = container.streams.best("video")
            if not isinstance(stream, VideoStream):
                raise InputError(f"{self.path}: the file has no video in it.")
            reformatter, stretch = VideoReformatter(), float(stream.sample_aspect_ratio or 1)
            with closing(ahead(self._sample(container, stream, Sampler(per_second)), _FRAMES_AHEAD)) as sampled:
                for frame, at_s in sampled:
                    if wanted(at_s):
                        width_px, turns = round(frame.width * stretch), round(frame.rotation / 90)
                        image = reformatter.reformat(frame, width_px, frame.height, "rgb24", threads=1)
                        yield Frame(np.ascontiguousarray(np.rot90(image.to_ndarray(), turns)), at_s)
        self._account_for_losses()

    def _open(self) -> InputContainer:
        try:
            if self._upload:
                self._upload.seek(0)
                # An upload may be a playlist that names the service's own files.
                options = {"protocol_whitelist": "none", "format_whitelist": _UPLOAD_FORMATS}
                return av.open(self._upload, "r", container_options=options, metadata_errors="ignore")
            # Without the list, a playlist could send FFmpeg to the network.
            options = {"protocol_whitelist": "file"}
            return av.open(f"file:{self.path}", container_options=options, metadata_errors="ignore")
        except av.FFmpegError as error:
            size = self._upload.seek(0, SEEK_END) if self._upload else self.path.stat().st_size
            cause = "not a photo or a video, or cut short before its index" if size else "the file is empty"
            raise InputError(f"{self.path}: {cause}.") from error

    def _sample(
        self, container: InputContainer, stream: VideoStream, sampler: Sampler
    ) -> Iterator[tuple[av.VideoFrame, float]]:
        if stream.codec_context is None:
            raise InputError(f"{self.path}: FFmpeg has no decoder for this video.")
        if stream.width * stream.height > MOST_MEGAPIXELS * 1e6:
            raise InputError(f"{self.path}: its frames are past the limit of {MOST_MEGAPIXELS} megapixels.")
        stream.thread_type = "AUTO"
        if stream.duration and stream.time_base:
            self.stated_seconds = float(stream.duration * stream.time_base)
        elif container.duration:
            self.stated_seconds = container.duration / av.time_base
        usual_step_s = 1 / float(stream.guessed_rate or 25)
        at_s, before_s = 0.0, None
        for count, frame in enumerate(self._decode(container, stream)):
            if count:  # raw streams have no times, and joined ones start theirs again
                timed = frame.time is not None and before_s is not None and frame.time > before_s
                at_s += frame.time - before_s if timed and before_s is not None else usual_step_s
            before_s = frame.time
            lasts_s = float(frame.duration * frame.time_base) if frame.duration and frame.time_base else usual_step_s
            self.seconds = at_s + lasts_s
            if sampler.takes(at_s):
                yield frame, at_s

    def _decode(self, container: InputContainer, stream: VideoStream) -> Iterator[av.VideoFrame]:
        try:
            for packet in container.demux(stream):
                self._damaged_packets += packet.is_corrupt
                try:
                    yield from stream.decode(packet)
                except av.FFmpegError:
                    self._damaged_packets += 1
        except av.FFmpegError:
            self._damaged_packets += 1

    def _account_for_losses(self) -> None:
        if not self.seconds:
            raise InputError(f"{self.path}: no frame could be decoded.")
        if self.stated_seconds and self.seconds < self.stated_seconds - _MISSING_END_S:
            self.warning = f"{self.path}: cut short; read {self.seconds:.1f} s of {self.stated_seconds:.1f} s."
        elif self._damaged_packets:
            self.warning = f"{self.path}: damaged in places; read what could be decoded of {self.seconds:.1f} s."
