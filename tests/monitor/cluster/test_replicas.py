import asyncio

import numpy as np

from models.alignment import Crop
from monitor.cluster.replicas import Batches
from monitor.core.tasks import in_background
from monitor.inference.readers import Pass


async def test_requests_of_several_workers_are_one_batch_and_each_gets_its_own_rows(engine, cast):
    class Counted:
        def read(self, crops, kind):
            sizes.append(len(crops))
            return engine.reader.read(crops, kind)

    sizes, batches = [], Batches(Counted())
    requests = [np.stack([each.head.image for each in group]) for group in ([cast.swap], [cast.admiral, cast.morph])]
    async with in_background(batches.run()):
        answers = await asyncio.gather(*(batches.read(heads, Pass.FULL) for heads in requests))
    assert sizes == [3]
    for heads, answer in zip(requests, answers, strict=True):
        for got, wanted in zip(answer, engine.reader.read([Crop.of(each) for each in heads], Pass.FULL), strict=True):
            np.testing.assert_allclose(got, wanted, atol=0.05 * np.abs(wanted).max())
