"""The calls that are measured on: the user's own, or rendered ones."""

from collections.abc import Callable, Iterator
from pathlib import Path

from models.arrays import Image
from models.video import write_video
from monitor.core.pictures import to_png
from monitor.demo.cast import Cast
from monitor.demo.grid import gallery_view
from monitor.demo.heads import talking_head
from monitor.inference.engine import Engine
from monitor.sources.recordings import Recording

RATE = 30
SIZES = {360: ((640, 360), 600_000), 720: ((1280, 720), 1_500_000)}
GALLERY_FACES = 25
_GALLERY_RATE = 10  # as the sharing page sends it


class Footage:
    """Baseline H.264 at 30 frames a second, with a key frame every two."""

    def __init__(self, folder: Path, engine: Engine, seconds: float, call: tuple[Path, Path] | None) -> None:
        self.folder, self.cast, self.seconds, self._own = folder, Cast(engine.detector), seconds, call
        self.photo = call[1] if call else folder / "reference.png"
        if not call:
            self.photo.write_bytes(to_png(self.cast.astronaut.photo))

    def _written(self, name: str, images: Callable[[], Iterator[Image]], rate: int, bit_rate: int) -> Path:
        if not (file := self.folder / f"{name}.mkv").exists():
            write_video(file, images(), per_second=rate, bit_rate=bit_rate, key_every_s=2)
        return file

    def _frames(self, size_px: tuple[int, int], rate: int) -> Iterator[Image]:
        if not self._own:
            head = talking_head(self.cast.astronaut, size_px)
            yield from (head.frame(count / rate) for count in range(round(self.seconds * rate)))
            return
        count = 0
        for frame in Recording(self._own[0]).frames(rate):
            while count <= min(frame.at_s, self.seconds) * rate:
                count += 1
                yield gallery_view([frame.image], size_px)

    def call(self, height_px: int) -> Path:
        size_px, bit_rate = SIZES[height_px]
        return self._written(str(height_px), lambda: self._frames(size_px, RATE), RATE, bit_rate)

    def swap(self) -> Path:
        (size_px, bit_rate), times = SIZES[360], [count / RATE for count in range(10 * RATE)]
        return self._written("swap", lambda: map(talking_head(self.cast.swap, size_px).frame, times), RATE, bit_rate)

    def swapped_at(self, at_s: float) -> Path:
        """The admiral, who puts on the astronaut's face."""
        before, after = (talking_head(each, SIZES[360][0]) for each in (self.cast.admiral, self.cast.swap))
        times = [count / 5 for count in range(round(5 * (at_s + 5)))]
        frames = ((after if each >= at_s else before).frame(each) for each in times)
        return self._written(f"swap {at_s}", lambda: frames, 5, 600_000)

    def gallery(self) -> Path:
        """Every tile shows the call, each at another moment of it."""

        def views() -> Iterator[Image]:
            tiles = list(self._frames((384, 216), _GALLERY_RATE))
            for count in range(len(tiles)):
                yield gallery_view([tiles[(count + 7 * at) % len(tiles)] for at in range(GALLERY_FACES)])

        return self._written("gallery", views, _GALLERY_RATE, 6_000_000)
