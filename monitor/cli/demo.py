"""`unmask demo`."""

import asyncio
import secrets
import tempfile
from pathlib import Path

from monitor.alerts.search import Search, find
from monitor.api.broadcast import Subscription
from monitor.app import App
from monitor.cli.serve import until_stopped
from monitor.cli.terminal import out
from monitor.core.settings import load_settings
from monitor.core.tasks import in_background
from monitor.demo.cast import Cast
from monitor.demo.meeting import api_client, meeting
from monitor.inference.engine import Engine
from monitor.pipeline.views import Detail


async def demo(port: int, seconds: float | None) -> None:
    token = secrets.token_urlsafe(32)
    with tempfile.TemporaryDirectory(prefix="unmask-demo-") as data:
        settings = load_settings(port=port, identity_model="builtin", models="small").apart(Path(data), token)
        engine = Engine.from_settings(settings)
        app, cast = App(settings, engine), Cast(engine.detector)
        out.print("A synthetic meeting: two public-domain portraits, set in motion and sent over WebRTC.")
        out.print(f"Dashboard: {app.url}/#token={token}")
        out.print(f"It ends after {seconds:g} s.\n" if seconds else "Press Ctrl-C to end it.\n")
        async with app.running(), api_client(app.url, token) as client, meeting(client, cast):
            with app.broadcast.subscribe() as changes:
                async with in_background(_narrate(app, changes)):
                    await until_stopped(seconds)
            out.print(f"\nAlerts stored: {len(find(app.store.database, Search()))}")


async def _narrate(app: App, changes: Subscription) -> None:
    said: set[str] = set()
    async for _ in changes:
        alerts = await asyncio.to_thread(find, app.store.database, Search())
        lines = [
            f"{each.participant:<9} {each.verdict:<9} claims {each.claims}. {each.reason}"
            for call in await app.workers.calls(Detail.VERDICTS)
            for each in call.participants
            if each.verdict != "undecided"
        ]
        lines += [
            f"{alert.participant:<9} traced to {lead.person}, on the watchlist."
            for alert in alerts
            for lead in alert.traced
            if lead.match
        ]
        for line in lines:
            if line not in said:
                said.add(line)
                out.print(line)
