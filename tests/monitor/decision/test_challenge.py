from dataclasses import replace
from itertools import pairwise, product
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.core.errors import InputError
from monitor.decision.challenge import MOVES, Challenge, Outcome, Prompt, draw_prompts
from monitor.evaluation.challenges import cycling_recording, measurer, obey, replay_challenges
from monitor.vision.measures import FaceMeasures
from tests.heads import face_mesh, rendered

STILL, LEFT, RIGHT, UP, MOUTH, CLOSER = Prompt
REST = FaceMeasures(yaw_deg=4, pitch_deg=-8, mouth_opening=0.02, eye_opening=0.14, size=0.2)
CHANGES = {
    STILL: {},
    LEFT: {"yaw_deg": 34},
    RIGHT: {"yaw_deg": -26},
    UP: {"pitch_deg": 12},
    MOUTH: {"mouth_opening": 0.4},
    CLOSER: {"size": 0.27},
}


def face(*moves):
    return replace(REST, **{name: value for move in moves for name, value in CHANGES[move].items()})


def play(moves, faces, step_s=0.5):
    """The challenge after a face that first holds still."""
    challenge = Challenge([STILL, *moves], 0)
    for number, each in enumerate([REST] * 6 + list(faces)):
        challenge.add(each, number * step_s)
    return challenge


@given(st.integers(), st.sets(st.sampled_from(MOVES), max_size=2), st.sampled_from([0.2, 0.5]), st.booleans())
def test_obeying_passes_late_slowly_sampled_and_mirrored(seed, excluded, step_s, mirrored):
    _, *moves = draw_prompts(Random(seed), excluded)
    shown = [{LEFT: RIGHT, RIGHT: LEFT}.get(move, move) if mirrored else move for move in moves]
    faces = [each for move in shown for each in [REST] * round(3 / step_s) + [face(move)] * 2]
    assert play(moves, faces, step_s).outcome is Outcome.PASSED


@given(st.integers(), st.sets(st.sampled_from(MOVES), max_size=2))
def test_series_is_as_hard_to_guess_whatever_is_excluded(seed, excluded):
    first, *moves = draw_prompts(Random(seed), excluded)
    choices = len(MOVES) - len(excluded)
    assert first is STILL and not excluded & set(moves)
    assert all(one is not other for one, other in pairwise(moves))
    assert choices * (choices - 1) ** (len(moves) - 1) >= 4000
    assert len(set(moves)) >= min(choices, 4)


@pytest.mark.parametrize("excluded", [{STILL}, {LEFT, RIGHT, UP}])
def test_too_many_exclusions_are_refused(excluded):
    with pytest.raises(InputError, match="Exclude fewer"):
        draw_prompts(Random(0), excluded)


@given(st.lists(st.lists(st.sampled_from(MOVES), max_size=4), min_size=4, max_size=12))
def test_any_recording_answers_one_series_and_its_mirror_image_at_most(frames):
    faces = [face(*moves) for moves in frames]
    assert sum(play(moves, faces).outcome is Outcome.PASSED for moves in product(MOVES, repeat=3)) <= 2


@pytest.mark.parametrize(
    ("moves", "faces", "outcome"),
    [
        ([UP], [face(MOUTH), face(UP)], Outcome.WRONG_MOVE),
        ([LEFT, UP, RIGHT], [face(RIGHT), face(UP), face(RIGHT)], Outcome.WRONG_MOVE),
        ([UP], [REST] * 14 + [face(UP)], Outcome.TOO_SLOW),
        ([UP], [None] * 5 + [face(UP)], Outcome.FACE_LOST),
        ([UP], [None, None, face(UP)], Outcome.PASSED),
        ([CLOSER, UP], [face(CLOSER), face(CLOSER, UP)], Outcome.PASSED),
        ([CLOSER, UP, CLOSER], [face(CLOSER), face(CLOSER, UP), face(CLOSER)], Outcome.PENDING),
    ],
    ids=["another move", "mirror changes", "late", "gone", "briefly gone", "stays close", "never sat back"],
)
def test_outcome(moves, faces, outcome):
    assert play(moves, faces).outcome is outcome


def test_restless_face_is_shown_no_move():
    challenge = Challenge([STILL, UP], 0)
    for number in range(12):
        challenge.add(face(LEFT if number % 2 else STILL), number / 2)
    assert challenge.prompt is STILL


def test_rendered_head_that_obeys_passes(engine, cast):
    head, measure = rendered(cast.astronaut, talks=False), measurer(engine.detector, face_mesh())
    challenge = obey(head, measure, Random(0), step_s=0.5, delay_s=1, mirrored=True)
    assert challenge.outcome is Outcome.PASSED and challenge.answered_at_s[-1] <= 20


def test_rendered_recording_of_every_move_fails(engine, cast):
    frames = cycling_recording(rendered(cast.admiral, talks=False), 1, 0.5, Random(0))
    assert replay_challenges(map(measurer(engine.detector, face_mesh()), frames), 0.5, 1000, Random(0)) <= 1
