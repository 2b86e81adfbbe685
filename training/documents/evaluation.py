"""What `unmask-train documents` measures: the same photos as references, plain and printed on mock documents."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from numpy.random import default_rng

from models.animation import FacePhoto
from monitor.core.errors import InputError
from monitor.core.verdicts import Verdict
from monitor.decision.features import Claim
from monitor.evaluation.redeciding import verdicts_of
from monitor.evaluation.statistics import share
from monitor.inference.engine import Engine
from monitor.pipeline.references import find_portrait
from training.data.datasets import Photo
from training.documents.mock import mock_document
from training.morph.protocol import Subject, morphs_of, subjects_of
from training.report import Section, percent

_DOCUMENTS_A_PERSON, _MORPHS_A_PERSON = 4, 2


class _Outcome(NamedTuple):
    person: str
    shown: set[Verdict]
    """Empty where the reference was refused."""


def _outcomes(photo: FacePhoto, callers: Sequence[Subject], engine: Engine, seed: int | None) -> Iterator[_Outcome]:
    """Without a seed the photo is used as it is. Each caller is a still from another moment."""
    image = photo.photo if seed is None else mock_document(photo.photo, photo.points, default_rng(seed))
    try:
        reference = find_portrait(image, "", engine).embedded(engine).reference
    except InputError:
        reference = None
    for each in callers:
        evidence = reference and each.live.evidence(each.examined, 0, Claim("", (reference,)))
        yield _Outcome(each.name, verdicts_of([evidence], engine.limits) if evidence else set())


def evaluate_documents(photos: Sequence[Photo], engine: Engine) -> list[Section]:
    subjects, rows = list(subjects_of(photos, engine)), []
    if len(subjects) < 2:
        raise InputError("The workspace has fewer than two test people with two photos. Pack more people.")
    morphs = [(host.photo.wearing(head), (host, other)) for host, other, head in morphs_of(subjects, _MORPHS_A_PERSON)]
    genuine = [(each.photo, (each,)) for each in subjects]
    sets: dict[str, tuple[Sequence[tuple[FacePhoto, Sequence[Subject]]], int]] = {
        "genuine": (genuine, _DOCUMENTS_A_PERSON),
        "morph": (morphs, 1),
    }
    for name, (cases, copies) in sets.items():
        for form, seeds in (("plain", [None] * len(cases)), ("on a document", range(copies * len(cases)))):
            outcomes = [
                outcome
                for (photo, callers), seed in zip(list(cases) * copies, seeds, strict=False)
                for outcome in _outcomes(photo, callers, engine, seed)
            ]
            hits = (
                [Verdict.MATCHED in each.shown for each in outcomes],
                [any(verdict.alerts for verdict in each.shown) for each in outcomes],
                [Verdict.MORPH in each.shown for each in outcomes],
                [not each.shown for each in outcomes],
            )
            shares = (percent(share(each, [outcome.person for outcome in outcomes])) for each in hits)
            rows.append((f"{name}, {form}", str(len(outcomes)), *shares))
    columns = ("reference", "pairs", "passed", "alerted", "called a morph", "refused")
    return [Section("Documents as references", "A refused reference counts as not passed.", columns, rows)]
