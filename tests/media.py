"""Makes the recordings that tests replay."""

from monitor.demo.encoding import write_video


def film(path, render, *, seconds, per_second=10):
    frames = (render(count / per_second) for count in range(round(seconds * per_second)))
    write_video(path, frames, per_second=per_second, bit_rate=600_000)
    return path
