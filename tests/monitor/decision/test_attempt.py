from random import Random

import pytest

from monitor.core.errors import InputError
from monitor.decision.attempt import FACE_LOST, MOST_TURN_RATIO, OTHER_FACE, Attempt, ChallengeFrame
from tests.monitor.decision.test_challenge import CLOSER, LEFT, MOUTH, REST, RIGHT, STILL, UP, face


class Scripted:
    def __init__(self, seed=0):
        self.attempt, self.at_s = Attempt(Random(seed), 0), 0

    def show(self, measures=REST, frames=1, turns=(-3,), is_verified=True, step_s=0.25, **looks):
        for _ in range(frames):
            self.at_s += step_s
            self.attempt.add(ChallengeFrame(measures, **looks), self.at_s)
            self.attempt.confirm(turns, self.at_s, is_verified=is_verified)
        return self.attempt

    def obey(self, until=(None,), **options):
        while self.attempt.prompt not in (None, *until):
            self.show(**options)
            self.show(face(self.attempt.prompt or STILL), **options)
        return self


def test_passes_only_after_three_more_seconds_of_being_verified():
    caller = Scripted().obey()
    assert not caller.show(frames=11).has_passed
    caller.show(is_verified=False)
    assert not caller.show(frames=12).has_passed
    assert caller.show().holds
    assert not caller.show(is_verified=False).holds
    assert caller.show(frames=13).holds


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"is_verified": False}, "not verified"),
        ({"turns": ()}, "clear enough"),
        ({"turns": (-3, None)}, "overloaded"),
        ({"turns": (-3, MOST_TURN_RATIO + 0.1)}, "face swap"),
        ({"is_same_face": False}, OTHER_FACE),
        ({"is_same_face": False, "is_clear": False}, FACE_LOST),
        ({"step_s": 2.6}, FACE_LOST),
    ],
)
def test_doubt_after_the_prompts_fails_for_good(options, cause):
    caller = Scripted().obey()
    assert cause in caller.show(frames=101, **options).failure
    assert not caller.show(frames=20).holds


def test_gap_in_the_video_ends_a_pass():
    caller = Scripted().obey()
    assert caller.show(frames=13).holds
    assert not caller.show(step_s=2.6).holds and not caller.show(frames=20).holds


@pytest.mark.parametrize("is_clear", [True, False])
def test_move_by_a_face_that_does_not_match_answers_nothing(is_clear):
    caller = Scripted().obey(until=(LEFT, RIGHT))
    asked = caller.attempt.prompt
    assert caller.show(face(asked), is_same_face=False, is_clear=is_clear).prompt is asked


@pytest.mark.parametrize("seed", range(20))
def test_replaced_prompt_starts_a_new_series_and_one_turn_always_stays(seed):
    caller = Scripted(seed)
    with pytest.raises(InputError):
        caller.attempt.skip(0)
    caller.obey(until=(LEFT, RIGHT)).attempt.skip(caller.at_s)
    assert caller.attempt.prompt is STILL and caller.attempt.is_posing(face(LEFT), caller.at_s)
    assert caller.obey(until=(LEFT, RIGHT)).attempt.prompt not in (None, *caller.attempt.skipped)
    with pytest.raises(InputError):
        caller.attempt.skip(caller.at_s)
    assert caller.obey().show(frames=13).holds


def test_only_turns_tilts_and_an_open_mouth_are_kept_from_the_policy_and_not_for_long():
    caller = Scripted().obey()
    posing = [move for move in (STILL, LEFT, UP, MOUTH, CLOSER) if caller.attempt.is_posing(face(move), caller.at_s)]
    assert posing == [LEFT, UP, MOUTH]
    assert not caller.attempt.is_posing(face(LEFT), caller.at_s + 5)
