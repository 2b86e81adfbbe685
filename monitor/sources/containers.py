"""What a file's own structure says where FFmpeg is silent: why it cannot be opened, and whether it was cut."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from os import SEEK_END
from pathlib import Path
from typing import IO

_PDF = re.compile(rb".{0,1024}?%PDF-\d", re.DOTALL)
_CAUSES = {
    re.compile(rb"\Z"): "the file is empty",
    _PDF: "this is a PDF, not a video. A PDF can only be a reference",
    re.compile(rb"(\xef\xbb\xbf)?\s*(#EXTM3U|ffconcat|\[playlist\]|(<\?xml[^>]*>\s*)?<MPD)"): (
        "this is a playlist, which only names other files. Give the video itself"
    ),
    re.compile(rb"ID3|fLaC|RIFF....WAVE|FORM....AIF|#!AMR|caff|\xff[\xe2\xe3\xf0-\xfb]", re.DOTALL): (
        "this is a sound file, with no video in it"
    ),
    re.compile(rb"....(ftyp|mdat)", re.DOTALL): (
        "this MP4 has no index, as when a recorder is stopped before it finishes or a download is cut short"
    ),
}
_SEGMENT, _CLUSTER = 0x18538067, 0x1F43B675


def _opened(source: Path | IO[bytes]) -> AbstractContextManager[IO[bytes]]:
    """At its start. An upload stays open."""
    if isinstance(source, Path):
        return source.open("rb")
    source.seek(0)
    return nullcontext(source)


def _start_of(source: Path | IO[bytes]) -> bytes:
    with _opened(source) as file:
        return file.read(2048)


def is_pdf(source: Path | IO[bytes]) -> bool:
    return bool(_PDF.match(_start_of(source)))


def why_unreadable(source: Path | IO[bytes]) -> str:
    try:
        start = _start_of(source)
    except OSError as error:
        return str(error.strerror)
    return next((cause for pattern, cause in _CAUSES.items() if pattern.match(start)), "not a photo or a video")


def _number(file: IO[bytes]) -> tuple[int, int]:
    """A variable-length integer of RFC 8794 with its marker bit, and that bit."""
    first = file.read(1)
    length = 9 - first[0].bit_length() if first else 9
    if length > 8 or len(rest := file.read(length - 1)) < length - 1:
        raise EOFError
    return int.from_bytes(first + rest), 1 << 7 * length


def _matroska_is_cut(file: IO[bytes], end: int) -> bool:
    at = 0
    try:
        while at < end:
            file.seek(at)
            (element, _), (size, marker) = _number(file), _number(file)
            is_open = size == 2 * marker - 1 and element in (_SEGMENT, _CLUSTER)
            at = file.tell() + (0 if is_open else size - marker)
            if element == _SEGMENT and not is_open:
                break
    except EOFError:
        return True
    return at > end


def _mp4_is_cut(file: IO[bytes], end: int) -> bool:
    """Some phones add a trailer that is no box, so only the boxes of media count."""
    at, kind = 0, b""
    while at + 8 <= end:
        file.seek(at)
        size, kind = int.from_bytes(file.read(4)), file.read(4)
        if (size := int.from_bytes(file.read(8)) if size == 1 else size) < 8:  # it lasts to the file's end
            return False
        at += size
    return at > end and kind in (b"mdat", b"moof", b"moov")


def _avi_is_cut(file: IO[bytes], end: int) -> bool:
    file.seek(4)
    return end < int.from_bytes(file.read(4), "little") + 8 < 2**32  # one that was written to a pipe states the most


_CUT_CHECKS: dict[str, Callable[[IO[bytes], int], bool]] = {
    "matroska": _matroska_is_cut,
    "mov": _mp4_is_cut,
    "avi": _avi_is_cut,
    "mpegts": lambda _, end: all(end % packet for packet in (188, 192, 204)),
}


def is_cut(source: Path | IO[bytes], demuxer: str) -> bool:
    """Whether a part of the file reaches past its end. A live recorder states no duration that could show it."""
    with _opened(source) as file:
        return demuxer in _CUT_CHECKS and _CUT_CHECKS[demuxer](file, file.seek(0, SEEK_END))
