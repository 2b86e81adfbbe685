"""The mesh's pose and mouth measures on real pictures."""

from collections import Counter
from collections.abc import Iterator

from monitor.decision.challenge import Prompt, move_strengths
from monitor.vision.measures import FaceMeasures
from training.liveness.material import Material
from training.liveness.spread import spread


def _describe(pairs: list[tuple[FaceMeasures, FaceMeasures]]) -> str:
    """Of faces, each with the same face at rest."""
    strengths = [move_strengths(*pair) for pair in pairs]
    moves: Counter[Prompt] = Counter(max(each, key=each.__getitem__) for each in strengths if max(each.values()) >= 1)
    names = "yaw_deg", "pitch_deg", "mouth_opening", "eye_opening"
    spreads = ", ".join(f"{name} {spread(getattr(face, name) for face, _ in pairs)}" for name in names)
    return f"{len(pairs)} faces, {spreads}, read as moves: { {str(move): n for move, n in moves.items()} }"


def measures(data: Material) -> Iterator[str]:
    london = data.lists / "london"
    rests = {path.name: data.measure(path)[0] for path in sorted(london.glob("neutral_front/*.jpg"))}
    for view in sorted(london.glob("*/")):
        pairs = [(face, rest) for name, rest in rests.items() if rest and (face := data.measure(view / name)[0])]
        yield f"London, {view.name}: {_describe(pairs)}"
    for pose in ("frontal", "profile"):
        paths = sorted(data.folder.glob(f"cfp/Data/Images/test/*/{pose}/0[1-4].jpg"))
        angles = [abs(face.yaw_deg) for path in paths if (face := data.measure(path)[0])]
        yield f"CFP, {pose}: {len(angles)} of {len(paths)} measured, yaw to either side {spread(angles)}"
    clips = [clip for clip, name in data.genuine_calls().items() if name == "grid"]
    talks = [list(filter(None, data.measure(clip))) for clip in clips]
    yield f"GRID, against each clip's first frame: {_describe([(f, t[0]) for t in talks for f in t])}"
