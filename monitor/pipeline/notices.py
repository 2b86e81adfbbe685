"""The `unverified` notice, for a participant with a claim who stays undecided, and for a refused sender."""

import time
from contextlib import suppress
from dataclasses import dataclass

from monitor.alerts.incidents import RESUMES_WITHIN_S, Incidents
from monitor.alerts.records import Finding, Kind, Status
from monitor.alerts.triage import Change
from monitor.alerts.writer import SYSTEM, AlertWriter
from monitor.core.errors import InputError
from monitor.core.streams import ConnectionState, Key
from monitor.core.verdicts import Verdict
from monitor.pipeline.session_registry import SessionRegistry
from monitor.pipeline.views import Detail, ParticipantView
from monitor.vision.quality import Flaw

_ANOTHER_WAY = "Confirm who they are another way, such as by calling a number that you know."
_ADVICE = {
    Flaw.SMALL: "Ask them to move closer to the camera.",
    Flaw.DARK: "Ask them to turn on a light in front of them.",
    Flaw.WASHED_OUT: "Ask them to move away from the bright light.",
    Flaw.BLURRED: "Ask them to wipe the lens and turn off any filter.",
    Flaw.TURNED: "Ask them to look at the camera.",
    Flaw.CUT_OFF: "Ask them to bring their whole face into the picture.",
    Flaw.COVERED: "Ask them to uncover their nose and mouth.",
    "No face": "Ask them to sit in front of the camera.",
    "camera is off": "Ask them to turn their camera on.",
    "blink or speak": "Ask them to come closer to the camera and say a few words. A photo cannot.",
    "Waiting for video": "Their video has not arrived. A firewall may block it. Ask them to try another network.",
    "too late": "Their connection may be too slow. Ask them to try another network.",
    "video": "Ask them to turn their camera on.",
    "not moving": "Ask them to turn their head slowly from side to side.",
    "overloaded": _ANOTHER_WAY,
    "cleared": "Look at their open alerts.",
    "enrolled": "Enrol them again, or change the claim.",
}
_OTHER_ADVICE = (
    "Ask them to face the camera in good light with filters off. If that fails, call a number that you know."
)
_SETTLED_AFTER_S = 3.0  # one good second in a dark minute verifies nobody


def advice(reason: str) -> str:
    return next((text for cause, text in _ADVICE.items() if cause in reason), _OTHER_ADVICE)


@dataclass
class _Episode:
    claims: str | None
    undecided_s: float = 0
    decided_s: float = 0
    incidents: Incidents | None = None

    @property
    def alert_id(self) -> int | None:
        return next((each.id for each in self.incidents.stored.values()), None) if self.incidents else None


class Notices:
    def __init__(self, sessions: SessionRegistry, writer: AlertWriter, after_s: float) -> None:
        self._sessions, self._writer, self._after_s = sessions, writer, after_s
        self._episodes: dict[Key, _Episode] = {}
        self._checked_s = time.monotonic()

    async def check(self) -> None:
        """One notice for each episode of doubt. It closes itself if they are verified after all."""
        views = {(call, view.participant): view for call, view in self._sessions.views(Detail.VERDICTS)}
        views |= (refused := dict(self._sessions.refusals.views))
        step_s, self._checked_s = time.monotonic() - self._checked_s, time.monotonic()
        # A face in a gallery may be out of view for a while, and is still owed only the one notice.
        for key, episode in list(self._episodes.items()):
            if views[key].claims != episode.claims if key in views else not self._sessions.remembers(key):
                del self._episodes[key]
        for key, view in views.items():
            is_watched = key in self._episodes or (view.claims and not view.recognised)
            if key in refused:
                await self._raise(key, view, f"{view.reason} {_ANOTHER_WAY}")
            elif is_watched and view.link not in (ConnectionState.LOST, ConnectionState.WAITING):
                await self._advance(key, view, step_s)

    async def _raise(self, key: Key, view: ParticipantView, reason: str) -> None:
        episode = self._episodes.setdefault(key, _Episode(view.claims))
        if episode.incidents:
            self._writer.see(episode.alert_id)
            return
        timeline = [moment for _, each in self._sessions.views(Detail.TIMELINES, {key}) for moment in each.timeline]
        at_s, own = timeline[-1].at_s if timeline else 0, Incidents(resumes_within_s=RESUMES_WITHIN_S + self._after_s)
        finding = Finding(*key, view.claims, Kind.UNVERIFIED, reason, view.scores, (), at_s, timeline)
        episode.incidents = own if await self._writer.backlog.submit(finding, own) else None

    async def _advance(self, key: Key, view: ParticipantView, step_s: float) -> None:
        if view.claims and view.verdict in (Verdict.UNDECIDED, Verdict.MATCHED):
            doubt = self._episodes.setdefault(key, _Episode(view.claims, -step_s))
            doubt.undecided_s, doubt.decided_s = doubt.undecided_s + step_s, 0
            if doubt.incidents or doubt.undecided_s >= self._after_s:
                reason = f"Not verified for {self._after_s:g} s. {view.reason} {advice(view.reason)}"
                await self._raise(key, view, reason)
        elif view.verdict is not Verdict.UNDECIDED and (episode := self._episodes.get(key)):
            episode.decided_s += step_s
            if episode.decided_s < _SETTLED_AFTER_S:
                return
            del self._episodes[key]
            if episode.alert_id and view.verdict in (Verdict.VERIFIED, Verdict.CLEAR):
                since = "verified" if view.verdict is Verdict.VERIFIED else "checked"
                change = Change(status=Status.CLOSED, comment=f"The participant has since been {since}.")
                with suppress(InputError):  # an analyst has confirmed it
                    await self._writer.change(episode.alert_id, change, SYSTEM)
