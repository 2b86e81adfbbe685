"""Lets a call's or a participant's name hold a slash, although it is one segment of a path."""

from typing import Annotated
from urllib.parse import unquote

from pydantic import AfterValidator
from starlette.types import ASGIApp, Receive, Scope, Send

_WITH_NAMES = ("/whip/", "/bots/", "/api/calls/")
PathName = Annotated[str, AfterValidator(lambda segment: unquote(segment))]
"""A route's parameter under those paths."""


class KeepSegments:
    """The server decodes `%2F` before a route is chosen. This encodes it again, and `PathName` decodes it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan" and scope["path"].startswith(_WITH_NAMES):
            segments = (unquote(each) for each in scope["raw_path"].split(b"/"))
            scope["path"] = "/".join(each.replace("%", "%25").replace("/", "%2F") for each in segments)
        await self._app(scope, receive, send)
