"""The baselines of live streams, as a program: aiortc alone, or with OpenCV's pipeline five times a second."""

import asyncio
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import av
import uvicorn
from aiortc import RTCPeerConnection, RTCSessionDescription
from aiortc.mediastreams import MediaStreamError
from fastapi import FastAPI, Request, Response
from prometheus_client import generate_latest

from monitor.bench.baselines import OpenCvPipeline
from monitor.core.frames import Sampler
from monitor.core.settings import Settings
from monitor.sources.ice import Network
from monitor.sources.offers import screen_offer


async def _read(peer: RTCPeerConnection, pipeline: OpenCvPipeline | None, thread: ThreadPoolExecutor) -> None:
    track, sampler = peer.getReceivers()[0].track, Sampler(per_second=5)
    with suppress(MediaStreamError):
        while isinstance(picture := await track.recv(), av.VideoFrame):
            if pipeline and sampler.takes(picture.time or 0):
                embedding = thread.submit(lambda each: pipeline.embed(each.to_ndarray(format="bgr24")), picture)
                await asyncio.wrap_future(embedding)


async def _serve(pipeline: OpenCvPipeline | None) -> None:
    app, network = FastAPI(telemetry={"auto_configure": False}), Network(Settings.model_construct(), "127.0.0.1")
    thread, tasks = ThreadPoolExecutor(1), asyncio.TaskGroup()

    @app.post("/whip/{call}/{participant}")
    async def publish(request: Request) -> Response:
        peer, offer = network.peer(), screen_offer((await request.body()).decode(), reach_out=False)
        await peer.setRemoteDescription(RTCSessionDescription(offer, "offer"))
        answer = await network.describe(peer)
        tasks.create_task(_read(peer, pipeline, thread))
        return Response(answer, 201, {"Location": "/"})

    @app.get("/metrics")
    async def metrics() -> Response:
        return Response(generate_latest())

    with socket.create_server(("127.0.0.1", 0)) as listener:
        print(f"Dashboard: http://127.0.0.1:{listener.getsockname()[1]}/", flush=True)
        async with tasks:
            await uvicorn.Server(uvicorn.Config(app, log_level="error")).serve([listener])


if __name__ == "__main__":
    asyncio.run(_serve(OpenCvPipeline(Path(sys.argv[1]) if sys.argv[1] else None) if sys.argv[1:] else None))
