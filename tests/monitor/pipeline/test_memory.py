import gc

from monitor.demo.publisher import publishing
from monitor.vision.loops import LoopDetector
from tests.serving import camera, eventually, has, participant, serving


def loop_detectors():
    gc.collect()
    return sum(type(each) is LoopDetector for each in gc.get_objects())


async def test_participant_who_has_left_is_remembered_without_their_footage_and_is_known_again(engine, cast):
    async with serving(engine) as (_, client):
        before = loop_detectors()
        for _ in range(2):
            async with publishing(client, camera(cast.astronaut), "call", "caller"):
                view = await participant(client, "caller", has(verdict="clear"))
                assert (view["faces"][0]["track"], loop_detectors()) == (1, before + 1)
            await eventually(lambda: loop_detectors() == before)
