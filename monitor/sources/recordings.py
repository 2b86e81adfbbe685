"""Reads a file, a video or a still, as sampled frames."""

from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import IO

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from monitor.core.errors import InputError
from monitor.core.frames import Frame, Sampler
from monitor.core.threads import ahead
from monitor.sources.containers import is_cut, why_unreadable
from monitor.sources.photos import MOST_MEGAPIXELS, NotAPhotoError, check_size, read_photo
from monitor.sources.timestamps import Clock, Stamp

MOST_STREAMS = 16
PHOTO_STREAMS = {".mjpeg", ".mjpg"}  # videos that begin as a JPEG does
VIDEO_SUFFIXES = PHOTO_STREAMS | {
    f".{each}"
    for each in [
        "mp4",
        "m4v",
        "mov",
        "3gp",
        "mkv",
        "webm",
        "avi",
        "ts",
        "mts",
        "m2ts",
        "mpg",
        "mpeg",
        "flv",
        "wmv",
        "asf",
        "ogv",
        "h264",
        "264",
        "h265",
        "hevc",
        "ivf",
        "mxf",
    ]
}
# None of these names other files or hosts, as playlists and scripts do.
_UPLOAD_FORMATS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg"
_FILE_FORMATS = (
    f"{_UPLOAD_FORMATS},h264,hevc,vvc,av1,obu,ivf,m4v,mpegvideo,h263,vc1,dirac,dnxhd,gif,apng,"
    "yuv4mpegpipe,mxf,gxf,nut,dv,rm,swf,wtv,dhav,j2k_pipe,ppm_pipe,pgm_pipe"
)
_STILLS = Disposition.attached_pic | Disposition.timed_thumbnails
_MOST_PIXEL_SHAPE = 4
_MISSING_END_S, _LONGEST_FRAME_S = 1.0, 3600.0
_FRAMES_AHEAD = 4


class Recording:
    """After `frames` is used up, `seconds` is how long the file lasts, and `warning` says what could not be read."""

    def __init__(self, path: Path, upload: IO[bytes] | None = None) -> None:
        """With `upload`, that is read, and `path` only names it."""
        self.path, self._upload = path, upload
        self.streams = 1
        """How many video streams it has. Like the next, it is known from the first frame on."""
        self.stated_seconds: float | None = None
        self.seconds = self._read_s = 0.0
        self.warning: str | None = None
        self._damaged_packets = 0

    @property
    def progress(self) -> float | None:
        """From 0 to 1 over all its video streams, where the file states its length."""
        return min(self._read_s / self.streams / self.stated_seconds, 1) if self.stated_seconds else None

    def frames(
        self, per_second: float, wanted: Callable[[float], bool] = lambda at_s: True, stream: int = 0
    ) -> Iterator[Frame]:
        """Of one video stream. `wanted` is asked of each sampled time, once the frame before has been used."""
        if not stream and self.path.suffix.lower() not in PHOTO_STREAMS:
            try:
                yield Frame(read_photo(self._upload or self.path, str(self.path)), 0.0, is_still=True)
                return
            except NotAPhotoError:
                pass
        with self._open() as container:
            video, clock = self._videos(container)[stream], Clock()
            self.stated_seconds = _stated_seconds(container, video)
            reformatter, stretch = VideoReformatter(), float(video.sample_aspect_ratio or 1)
            with closing(ahead(self._sample(container, video, clock, Sampler(per_second)), _FRAMES_AHEAD)) as sampled:
                for frame, at_s in sampled:
                    if wanted(at_s):
                        width_px, turns = round(frame.width * stretch), round(frame.rotation / 90)
                        check_size(width_px, frame.height, str(self.path))
                        image = reformatter.reformat(frame, width_px, frame.height, "rgb24", threads=1)
                        yield Frame(np.ascontiguousarray(np.rot90(image.to_ndarray(), turns)), at_s)
            demuxer = container.format.name.split(",")[0]
            read_s = clock.end_s if video.duration else self.seconds  # the container's length covers its sound too
        if not clock.end_s and not stream:
            raise InputError(f"{self.path}: no frame could be decoded.")
        self.warning = self.warning or self._loss(read_s, clock, demuxer)

    def _open(self) -> InputContainer:
        try:
            if self._upload:
                self._upload.seek(0)
                options = {"protocol_whitelist": "none", "format_whitelist": _UPLOAD_FORMATS}
                return av.open(self._upload, "r", container_options=options)
            # FFmpeg takes any file with a JPEG inside, such as a PDF, for a stream of them.
            formats = "mjpeg,jpeg_pipe," * (self.path.suffix.lower() in PHOTO_STREAMS) + _FILE_FORMATS
            options = {"protocol_whitelist": "file", "format_whitelist": formats}
            return av.open(f"file:{self.path}", container_options=options)
        except (av.FFmpegError, OSError) as error:
            raise InputError(f"{self.path}: {why_unreadable(self._upload or self.path)}.") from error

    def _videos(self, container: InputContainer) -> list[VideoStream]:
        """All are checked before any is decoded."""
        videos = [each for each in container.streams.video if not each.disposition & _STILLS]
        if not videos:
            has = "only sound and a cover picture" if container.streams.video else "no video in it"
            raise InputError(f"{self.path}: the file has {has}. Give a video of the call.")
        if len(videos) > MOST_STREAMS:
            raise InputError(f"{self.path}: it has {len(videos)} video streams, and the limit is {MOST_STREAMS}.")
        for each in videos:
            if (decoder := each.codec_context) is None:
                raise InputError(f"{self.path}: FFmpeg has no decoder for this video.")
            shape = float(each.sample_aspect_ratio or 1)
            if max(shape, 1 / shape) > _MOST_PIXEL_SHAPE:
                cause = f"its pixels are {shape:.3g} times as wide as high, past the limit of {_MOST_PIXEL_SHAPE} to 1"
                raise InputError(f"{self.path}: {cause}.")
            if decoder.width and decoder.height:
                check_size(round(decoder.width * shape), decoder.height, str(self.path))
        self.streams = len(videos)
        return videos

    def _sample(
        self, container: InputContainer, video: VideoStream, clock: Clock, sampler: Sampler
    ) -> Iterator[tuple[av.VideoFrame, float]]:
        video.codec_context.thread_type = "AUTO"
        video.codec_context.options = {"max_pixels": str(MOST_MEGAPIXELS * 10**6)}  # the size may change midway
        usual_s, earlier_s = 1 / float(video.guessed_rate or 25), self._read_s

        def stamp(frame: av.VideoFrame) -> Stamp:
            lasts_s = float(frame.duration * frame.time_base) if frame.duration and frame.time_base else 0
            return Stamp(frame.time, lasts_s if 0 < lasts_s < _LONGEST_FRAME_S else usual_s)

        for frame, at_s in clock.timed((each, stamp(each)) for each in self._decode(container, video)):
            self.seconds, self._read_s = max(self.seconds, clock.end_s), earlier_s + clock.end_s
            if sampler.takes(at_s):
                yield frame, at_s

    def _decode(self, container: InputContainer, video: VideoStream) -> Iterator[av.VideoFrame]:
        """The sound is only timed: a call that goes on after its video has ended is not confirmed."""
        sounds = dict.fromkeys((each.index for each in container.streams.audio), 0.0)
        try:
            for packet in container.demux(video, *container.streams.audio):
                if packet.stream and packet.stream.index in sounds:
                    sounds[packet.stream.index] += min(float((packet.duration or 0) * packet.time_base), 1)
                    continue
                # MPEG-TS flags the place where two whole files were joined, too. A real loss shows in the frames.
                self._damaged_packets += packet.is_corrupt and container.format.name != "mpegts"
                try:
                    for frame in video.decode(packet):
                        self._damaged_packets += frame.is_corrupt
                        yield frame
                except av.FFmpegError:
                    self._damaged_packets += 1
        except av.FFmpegError:
            self._damaged_packets += 1
        self.seconds = max([self.seconds, *sounds.values()])

    def _loss(self, read_s: float, clock: Clock, demuxer: str) -> str | None:
        is_short = max(read_s, clock.stated_span_s) < (self.stated_seconds or 0) - _MISSING_END_S
        # The length that Matroska states follows any wild timestamp, and its structure shows every cut.
        if is_cut(self._upload or self.path, demuxer) or (is_short and demuxer != "matroska"):
            of = f" of {self.stated_seconds:.1f} s" if is_short else ""
            return f"{self.path}: cut short; read {read_s:.1f} s{of}."
        if self._damaged_packets or not clock.end_s:
            return f"{self.path}: damaged in places; read what could be decoded of {self.seconds:.1f} s."
        return None


def _stated_seconds(container: InputContainer, video: VideoStream) -> float | None:
    if video.duration and video.time_base:
        return float(video.duration * video.time_base)
    if not container.duration:
        return None
    # Matroska and FLV state when they end, not how long they last.
    start = container.start_time or 0
    return (container.duration - (start if 0 < start < container.duration else 0)) / av.time_base
