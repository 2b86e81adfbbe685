"""Challenges on the real analyser and networks, in the frames' time."""

from random import Random
from types import SimpleNamespace

import pytest

from models import blending
from monitor.core.errors import InputError
from monitor.core.frames import Frame
from monitor.decision.attempt import OTHER_FACE
from monitor.decision.challenge import Prompt
from monitor.pipeline.challenges import LiveChallenge
from monitor.pipeline.replay import Replayer
from monitor.pipeline.round_robin import Turn
from tests.heads import rendered
from tests.performing import Caller


def challenged(engine, claim, caller, frame, seed=0):
    analyser, challenge = engine.analyser(claim), LiveChallenge(1, claim.name, engine, 0, Random(seed))
    analyser.is_posing, asked = challenge.is_posing, set()
    for at_s in (count / 5 for count in range(400)):
        (examinations,) = engine.analyse([(analyser, Frame(frame(at_s), at_s))])
        challenge.review(analyser.present(), at_s, at_s)
        engine.examine(examinations + challenge.take_examinations())
        asked.add(text := challenge.prompt and challenge.prompt.text)
        caller.read(text)
        view = SimpleNamespace(claims=claim.name, verdict=analyser.decision.verdict, reason=analyser.decision.reason)
        if (status := challenge.status(view, at_s, with_pictures=True)).holds or status.failure:
            return SimpleNamespace(status=status, analyser=analyser, asked=asked, at_s=at_s)
    raise AssertionError("The challenge did not end.")


@pytest.fixture
def claim_of(engine, media):
    return lambda name: Replayer(engine, frames_per_second=5, workers=1).claim(media / f"{name}.png")[0]


def test_moves_raise_no_alert_and_keep_the_track(engine, cast, claim_of):
    """The swap network takes this head's painted open mouth for a swap."""
    caller = Caller(cast.admiral, tempo=1)
    result = challenged(engine, claim_of("admiral"), caller, caller.frame)
    assert Prompt.OPEN_MOUTH.text in result.asked
    assert (result.status.failure, result.analyser.incidents, len(result.analyser.faces)) == (None, [], 1)
    assert 3 <= len(result.status.pictures) <= 4


def test_other_face_that_shows_only_in_the_moves_fails(engine, cast, claim_of):
    caller, other = Caller(cast.astronaut), rendered(cast.admiral, talks=False)

    def frame(at_s):
        pose = caller.performer.pose(at_s)
        return other.frame(at_s, pose) if abs(pose.yaw_deg) > 12 else caller.frame(at_s)

    assert challenged(engine, claim_of("astronaut"), caller, frame).status.failure == OTHER_FACE


def test_artefacts_that_show_only_in_the_turns_fail(engine, cast, claim_of):
    """Her own face, pasted onto her own head, still matches."""
    head = cast.astronaut.head
    mirrored = blending.Head(head.image[:, ::-1].copy(), head.points[[1, 0, 2, 4, 3]] * (-1, 1) + (223, 0))
    forged = rendered(cast.astronaut.wearing(blending.swap(head, mirrored, blending.Outline())), talks=False)
    caller = Caller(cast.astronaut)

    def frame(at_s):
        pose = caller.performer.pose(at_s)
        return forged.frame(at_s, pose) if abs(pose.yaw_deg) > 18 else caller.frame(at_s)

    assert "turned face shows signs" in challenged(engine, claim_of("astronaut"), caller, frame).status.failure


def test_only_the_prompt_that_is_shown_can_be_replaced(engine, cast, claim_of):
    claim, caller = claim_of("astronaut"), Caller(cast.astronaut)
    analyser, challenge = engine.analyser(claim), LiveChallenge(1, claim.name, engine, 0, Random(0))
    analyser.is_posing = challenge.is_posing
    for at_s in (count / 5 for count in range(50)):
        engine.analyse([(analyser, Frame(caller.frame(at_s), at_s))])
        challenge.review(analyser.present(), at_s, at_s)
        if (shown := challenge.prompt) and shown.text != Prompt.HOLD_STILL.text:
            break
    challenge.skip(shown.id, at_s)
    assert challenge.prompt.text == Prompt.HOLD_STILL.text
    with pytest.raises(InputError, match="no longer shown"):
        challenge.skip(shown.id, at_s)


def test_zoom_turn_lasts_as_long_as_the_challenge():
    turns = [Turn(30, has_video, True, True, is_challenged=True) for has_video in (True, False)]
    assert [each.is_over for each in turns] == [False, True]
