"""Makes the recordings that tests replay."""

import subprocess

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
