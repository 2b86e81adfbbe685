"""A picture as it arrives in the middle of a call: a predicted frame of real VP8 or H.264."""

from fractions import Fraction

import av
import cv2
import numpy as np
from numpy.random import Generator

from models.arrays import Image
from models.video import ENCODERS

_FRAMES = 3


def through_a_call(image: Image, rng: Generator) -> Image:
    """The picture drifts into place, so the last frame is mostly motion vectors, as at a low bit rate."""
    codec = "vp8" if rng.random() < 0.5 else "h264"
    name, options = ENCODERS[codec]
    encoder, decoder = av.CodecContext.create(name, "w"), av.CodecContext.create(codec, "r")
    assert isinstance(encoder, av.VideoCodecContext) and isinstance(decoder, av.VideoCodecContext)
    size = image.shape[1] & ~1, image.shape[0] & ~1
    encoder.width, encoder.height = size
    encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(1, 30)
    encoder.thread_count = decoder.thread_count = 1
    step = str(rng.integers(6, 40) if codec == "vp8" else rng.integers(21, 37))
    encoder.options = {**options, **dict.fromkeys(("qmin", "qmax", "crf") if codec == "vp8" else ("qp",), step)}
    drift, packets = rng.normal(0, 0.8, 2), []
    for count in range(_FRAMES):
        matrix = np.column_stack([np.eye(2), drift * (_FRAMES - 1 - count)])
        moved: Image = cv2.warpAffine(image, matrix, size, borderMode=cv2.BORDER_REPLICATE)
        frame = av.VideoFrame.from_ndarray(moved, format="rgb24")
        frame.pts = count
        packets += encoder.encode(frame)
    frames = [frame for packet in [*packets, *encoder.encode(None), None] for frame in decoder.decode(packet)]
    return frames[-1].to_ndarray(format="rgb24")
