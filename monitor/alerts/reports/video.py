"""The analysed frames of a replay as a video, with each face's box and verdict drawn in."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2

from models.arrays import Image
from monitor.core.frames import Frame
from monitor.core.verdicts import Verdict
from monitor.decision.analyser import StreamAnalyser

_CLOCK = Fraction(1, 1000)
_ALERT, _COLOURS = (
    (220, 40, 45),
    {
        Verdict.VERIFIED: (20, 130, 65),
        Verdict.MATCHED: (20, 110, 150),
        Verdict.CLEAR: (90, 99, 115),
        Verdict.UNDECIDED: (160, 105, 0),
    },
)


def annotate(frame: Frame, analyser: StreamAnalyser) -> Image:
    image, scale = frame.image.copy(), max(frame.image.shape[0] / 720, 0.5)
    for face in analyser.present():
        if face.box is None or not analyser.is_in_view(face):
            continue
        left, top, right, bottom = (round(a * b) for a, b in zip(face.box, image.shape[1::-1] * 2, strict=True))
        colour, margin = _COLOURS.get(face.decision.verdict, _ALERT), round(6 * scale)
        label = f"{face.track} {face.decision.verdict.upper()}"
        (width, height), _ = cv2.getTextSize(label, cv2.FONT_HERSHEY_SIMPLEX, 0.8 * scale, 1)
        x, y = max(left, 0), max(top, height + 2 * margin)
        cv2.rectangle(image, (left, top), (right, bottom), colour, round(3 * scale))
        cv2.rectangle(image, (x, y - height - 2 * margin), (x + width + 2 * margin, y), colour, cv2.FILLED)
        corner = x + margin, y - margin
        cv2.putText(image, label, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.8 * scale, (255, 255, 255), 1, cv2.LINE_AA)
    return image


@contextmanager
def annotated_video(file: Path) -> Iterator[Callable[[Frame, StreamAnalyser], None]]:
    """H.264 in MP4, at the first frame's size. Video streams follow each other. It appears once it is whole."""
    partial = file.with_name(f".{file.name}.partial")
    try:
        with av.open(f"file:{partial}", "w", format="mp4") as container:
            stream = container.add_stream("libx264", options={"preset": "veryfast", "bf": "0"}, time_base=_CLOCK)
            offsets_s: dict[StreamAnalyser, float] = {}
            end_s = 0.0

            def write(frame: Frame, analyser: StreamAnalyser) -> None:
                nonlocal end_s
                at_s = offsets_s.setdefault(analyser, end_s) + frame.at_s
                end_s = at_s + 1
                if not (encoder := stream.codec_context).is_open:
                    encoder.height, encoder.width = (max(side & ~1, 2) for side in frame.image.shape[:2])
                picture = av.VideoFrame.from_ndarray(annotate(frame, analyser), format="rgb24")
                picture.pts, picture.time_base = round(at_s / _CLOCK), _CLOCK
                container.mux(stream.encode(picture))

            yield write
            container.mux(stream.encode(None))
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
