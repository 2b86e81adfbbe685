"""Who passes a challenge: heads that obey, and recordings."""

from collections import Counter
from collections.abc import Iterator
from itertools import cycle, islice, product
from random import Random

from models.rendered_head import RenderedHead
from monitor.decision.challenge import Challenge, Outcome
from monitor.evaluation.challenges import cycling_recording, measurer, obey, replay_challenges
from monitor.sources.recordings import Recording
from training.liveness.material import RATES, Material
from training.liveness.spread import spread

_CHALLENGES = 1000


def _ending(challenge: Challenge) -> str:
    unanswered = challenge.prompts[len(challenge.answered_at_s) :]
    return " at ".join([challenge.outcome, *unanswered[:1]])


def obeying(data: Material) -> Iterator[str]:
    """The given heads, and then another person for each challenge. The first 18 set the sizes of moves."""
    random, heads = Random(0), data.heads(138)
    given, others = cycle(heads[: len(data.given)]), iter(heads[len(data.given) + 18 :])
    groups: list[tuple[str, Iterator[RenderedHead], int, float]] = [
        ("given heads", given, rate, 1.0) for rate in RATES if data.given
    ]
    for name, group, rate, delay_s in [*groups, *product(["others"], [others], RATES, (0.3, 1.0, 2.0))]:
        results = []
        for head in islice(group, 20):
            measure, mirrored = measurer(data.detector, data.mesh), random.random() < 0.5
            results.append(obey(head, measure, random, step_s=1 / rate, delay_s=delay_s, mirrored=mirrored))
        times_s = [each.answered_at_s[-1] for each in results if each.outcome is Outcome.PASSED]
        outcomes = dict(Counter(map(_ending, results)))
        yield (
            f"Obeying, {name}, {rate} a second, {delay_s} s of delay: {outcomes}, "
            f"{sum(each <= 20 for each in times_s)} within 20 s, seconds {spread(times_s)}"
        )


def cycling(data: Material) -> Iterator[str]:
    random, heads = Random(0), data.heads(2)
    for tempo, rate in product((0.5, 1, 1.5, 2, 4), RATES):
        recordings = (cycling_recording(head, tempo, 1 / rate, random) for head in heads)
        passes = [
            replay_challenges(map(measurer(data.detector, data.mesh), each), 1 / rate, _CHALLENGES, random)
            for each in recordings
        ]
        yield f"Cycling at tempo {tempo}, {rate} a second: {passes} of {_CHALLENGES} challenges each"


def recordings(data: Material) -> Iterator[str]:
    random, passes = Random(0), []
    for clip in data.genuine_calls():
        recording, measure = Recording(clip), measurer(data.detector, data.mesh)
        faces = list(map(measure, recording.frames(5)))
        passes.append(replay_challenges(faces, recording.seconds / len(faces), _CHALLENGES, random))
    yield f"{len(passes)} genuine clips, looped, {_CHALLENGES} challenges each: {sum(passes)} passed"
