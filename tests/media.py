"""Makes the recordings that tests replay."""

import subprocess
from fractions import Fraction

import av

from models.video import write_video


def film(path, render, *, seconds, per_second=10):
    frames = (render(count / per_second) for count in range(round(seconds * per_second)))
    write_video(path, frames, per_second=per_second, bit_rate=600_000)
    return path


def for_streaming(ffmpeg, clip, folder):
    """With a key frame each second, as live encoders have."""
    flags = ["-r", "10", "-g", "10", "-c:v", "libx264", "-profile:v", "baseline", "-crf", "20"]
    subprocess.run([ffmpeg, "-v", "error", "-nostdin", "-i", clip, *flags, folder / "live.mp4"], check=True)
    return folder / "live.mp4"


def day_long(path, render):
    """A small file that takes hours to review: one second of video, over and over."""
    second = film(path.with_stem("second"), render, seconds=1, per_second=5)
    with av.open(second) as source, av.open(path, "w") as day:
        stream = day.add_stream_from_template(source.streams.video[0])
        packets = [bytes(each) for each in source.demux() if each.size]
        for count in range(21_600):
            packet = av.Packet(packets[count % len(packets)])
            packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1), count % len(packets) == 0
            packet.pts = packet.dts = 4 * count
            day.mux(packet)
    return path
