"""What `unmask-train cover` measures: real photos with and without glasses, and the same under a drawn mask."""

from collections.abc import Sequence
from pathlib import Path

from numpy.random import default_rng

from models.arrays import Image
from monitor.core.frames import Frame
from monitor.core.verdicts import Decision
from monitor.evaluation.statistics import share
from monitor.inference.engine import Engine
from monitor.vision.quality import Flaw
from training.calibration.simulation import face_photo
from training.cover.drawing import covered
from training.data.datasets import Photo
from training.data.packing import read_image
from training.report import Section, percent

_MOST_PHOTOS = 300


def _judged(image: Image, engine: Engine) -> Decision:
    """With no claim, so that only the picture counts."""
    analyser = engine.analyser(None)
    engine.examine(*engine.analyse([(analyser, Frame(image, 0, is_still=True))]))
    analyser.tell_policy()
    return analyser.decision


def _masked(image: Image, seed: int) -> Image:
    face = face_photo(image)
    return face.wearing(covered(face.head.image, face.head.image, default_rng(seed))).photo if face else image


def evaluate_cover(photos: Sequence[Photo], engine: Engine) -> list[Section]:
    """`glasses.txt` labels some of LFW's and CelebA's validation photos. SigLIP made the labels."""
    labels = dict(line.split() for line in Path(__file__).with_name("glasses.txt").read_text().splitlines())
    with_glasses, without = (
        [each for each in photos if labels.get(each.path.name) == kind][:_MOST_PHOTOS] for kind in ("glasses", "none")
    )
    bare = without or [each for each in photos if not each.method][:_MOST_PHOTOS]
    rows = []
    for name, group in (("with glasses", with_glasses), ("without", bare), ("under a drawn mask", bare)):
        images = (read_image(each.path) for each in group)
        decisions = [_judged(_masked(each, at) if "mask" in name else each, engine) for at, each in enumerate(images)]
        hits = (
            [each.verdict.alerts for each in decisions],
            [each.verdict == "clear" for each in decisions],
            [Flaw.COVERED in each.reason for each in decisions],
        )
        rows.append((name, str(len(group)), *(percent(share(each, [one.person for one in group])) for each in hits)))
    columns = ("genuine photos", "count", "alerted", "clear", "called covered")
    return [Section("Glasses and masks", "Validation people. Who wears glasses is model-labelled.", columns, rows)]
