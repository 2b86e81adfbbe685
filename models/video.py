"""Writes rendered pictures as a call's codec would carry them."""

from collections.abc import Iterable
from pathlib import Path
from typing import IO, Literal

import av

from models.arrays import Image

ENCODERS = {
    "h264": ("libx264", {"preset": "veryfast", "tune": "zerolatency", "profile": "baseline"}),
    "vp8": ("libvpx", {"deadline": "realtime", "cpu-used": "-6", "lag-in-frames": "0"}),
}


def write_video(
    target: Path | IO[bytes],
    images: Iterable[Image],
    *,
    per_second: int,
    bit_rate: int,
    codec: Literal["h264", "vp8"] = "h264",
    key_every_s: int | None = None,
) -> None:
    """A Matroska file. All the images have one size, with even sides."""
    with av.open(target, "w", format="matroska") as container:
        name, options = ENCODERS[codec]
        stream = container.add_stream(name, rate=per_second, options=options)
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.bit_rate, encoder.thread_count = bit_rate, 1
        if key_every_s:
            encoder.gop_size = key_every_s * per_second
        for count, image in enumerate(images):
            if not count:
                encoder.height, encoder.width = image.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode(None))
