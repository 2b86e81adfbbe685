"""Enrols the cast and plays its roles into a running service."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

import cv2
import httpx

from models.arrays import Image
from monitor.demo.cast import Cast, Role, label_synthetic
from monitor.demo.heads import talking_head
from monitor.demo.publisher import RenderedTrack, publishing

CALL = "Synthetic demo"
_SIZE_PX = (480, 360)


def api_client(url: str, token: str) -> httpx.AsyncClient:
    # With the environment trusted, a proxy set there would be sent the token.
    return httpx.AsyncClient(base_url=url, headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=30)


async def enroll(client: httpx.AsyncClient, name: str, photo: Image, *, watchlist: bool = False) -> None:
    files = {"photos": ("photo.png", cv2.imencode(".png", photo[..., ::-1])[1].tobytes())}
    (await client.post("/api/people", data={"name": name, "watchlist": watchlist}, files=files)).raise_for_status()


def _camera(role: Role, seed: int) -> Callable[[float], Image]:
    shown = role.actor.puppet(_SIZE_PX, seed) if role.is_photo else talking_head(role.actor, _SIZE_PX, seed)
    return lambda at_s: label_synthetic(shown.frame(at_s))


@asynccontextmanager
async def meeting(client: httpx.AsyncClient, cast: Cast) -> AsyncIterator[None]:
    for name, photo in (cast.references | cast.watchlist).items():
        await enroll(client, name, photo, watchlist=name in cast.watchlist)
    async with AsyncExitStack() as senders:
        for seed, role in enumerate(cast.roles):
            track = RenderedTrack(_camera(role, seed))
            await senders.enter_async_context(
                publishing(client, track, CALL, role.name, role.claims, ("VP8", "H264")[seed % 2])
            )
        yield
