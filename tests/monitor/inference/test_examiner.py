import asyncio
import threading
from types import SimpleNamespace

from monitor.core.tasks import in_background
from monitor.demo.meeting import enroll
from monitor.demo.publisher import publishing
from monitor.inference.examiner import Examiner
from tests.serving import camera, eventually, has, participant, serving


async def test_streams_take_turns_and_what_is_no_longer_wanted_is_skipped():
    order = []
    examiner = Examiner(SimpleNamespace(device="cpu", examine=lambda batch: order.extend(e.name for e in batch)), 1)
    for stream, names in (("gallery", ["g1", "gone", "g2", "g3"]), ("camera", ["c1"])):
        examiner.submit(stream, [SimpleNamespace(name=name, is_over=name == "gone") for name in names])
    async with in_background(examiner.run()):
        await eventually(lambda: len(order) == 4)
    assert order == ["g1", "c1", "g2", "g3"]


async def test_frames_are_analysed_while_an_examination_hangs_and_nobody_passes_meanwhile(
    base_engine, cast, monkeypatch
):
    go, examine = threading.Event(), base_engine.examine
    monkeypatch.setattr(base_engine, "examine", lambda batch: go.wait(60) and examine(batch))
    async with serving(base_engine, workers=1) as (_, client):
        await enroll(client, "A", cast.astronaut.photo)
        async with publishing(client, camera(cast.astronaut), "call", "caller", "A"):
            try:
                view = await participant(client, "caller", lambda view: view["frames_analysed"] > 12)
            finally:
                await asyncio.to_thread(go.set)
            assert {each["verdict"] for each in view["timeline"]} == {"undecided"}
            await participant(client, "caller", has(verdict="verified"))
