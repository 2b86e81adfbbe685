import httpx
import pytest

from monitor.demo.meeting import enroll
from monitor.demo.publisher import publishing
from tests.serving import camera, eventually, has, listed, participant, serving


async def test_refused_sender_has_a_row_one_notice_and_a_metric_until_they_get_in(engine, cast):
    async with serving(engine, max_streams=1) as (_, client):
        await enroll(client, "A", cast.astronaut.photo)
        async with publishing(client, camera(cast.astronaut), "call", "first"):
            for _ in range(2):
                with pytest.raises(httpx.HTTPStatusError, match="503"):
                    async with publishing(client, camera(cast.astronaut), "call", "A"):
                        pass
            row = await participant(client, "A", has(link="refused", verdict="undecided", claims="A"))
            (notice,) = await eventually(lambda: listed(client, "/api/alerts"))
            assert (notice["kind"], notice["participant"], notice["claims"]) == ("unverified", "A", "A")
            assert "limit of 1 streams" in row["reason"] and row["reason"] in notice["reason"]
            assert "unmask_refused_senders_total 1.0" in (await client.get("/metrics")).text
        async with publishing(client, camera(cast.astronaut), "call", "A"):
            await eventually(lambda: listed(client, "/api/alerts?status=closed"))
        assert len(await listed(client, "/api/alerts")) == 1
