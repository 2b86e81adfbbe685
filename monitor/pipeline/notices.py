"""The `unverified` notice, for a participant with a claim who stays undecided."""

import time
from contextlib import suppress
from dataclasses import dataclass

from monitor.alerts.casework import Change
from monitor.alerts.log import SYSTEM
from monitor.alerts.records import Finding, Kind, Status
from monitor.alerts.resuming import RESUMES_WITHIN_S
from monitor.alerts.writer import AlertWriter, Case
from monitor.core.errors import InputError
from monitor.core.streams import Key
from monitor.core.verdicts import Verdict
from monitor.pipeline.session import Detail
from monitor.pipeline.session_registry import SessionRegistry
from monitor.pipeline.views import Link, ParticipantView
from monitor.vision.quality import Flaw

_ADVICE = {
    Flaw.SMALL: "Ask them to move closer to the camera.",
    Flaw.DARK: "Ask them to turn on a light in front of them.",
    Flaw.WASHED_OUT: "Ask them to move away from the bright light.",
    Flaw.BLURRED: "Ask them to wipe the lens and turn off any filter.",
    Flaw.TURNED: "Ask them to look at the camera.",
    Flaw.CUT_OFF: "Ask them to bring their whole face into the picture.",
    "No face": "Ask them to sit in front of the camera.",
    "video": "Ask them to turn their camera on.",
    "not moving": "Ask them to turn their head slowly from side to side.",
    "overloaded": "Confirm who they are another way, such as by calling a number that you know.",
    "enrolled": "Enrol them again, or change the claim.",
}
_OTHER_ADVICE = (
    "Ask them to face the camera in good light with filters off. If that fails, call a number that you know."
)
_SETTLED_AFTER_S = 3.0  # one good second in a dark minute verifies nobody


def advice(reason: str) -> str:
    return next((text for cause, text in _ADVICE.items() if cause in reason), _OTHER_ADVICE)


@dataclass
class _Spell:
    claims: str
    undecided_s: float = 0
    decided_s: float = 0
    case: Case | None = None


class Notices:
    def __init__(self, herald: AlertWriter, after_s: float) -> None:
        self._herald, self._after_s = herald, after_s
        self._spells: dict[Key, _Spell] = {}
        self._checked_s = time.monotonic()

    async def check(self, floor: SessionRegistry) -> None:
        """One notice for each spell of doubt. It closes itself if they are verified after all."""
        views = {(call, view.participant): view for call, view in floor.views(Detail.VERDICTS)}
        step_s, self._checked_s = time.monotonic() - self._checked_s, time.monotonic()
        # A face in a gallery may be out of view for a while, and is still owed only the one notice.
        self._spells = {
            key: spell
            for key, spell in self._spells.items()
            if (views[key].claims == spell.claims if key in views else floor.remembers(key))
        }
        for key, view in views.items():
            if view.claims and not view.recognised and view.link not in (Link.LOST, Link.WAITING):
                await self._advance(key, view, floor, step_s)

    async def _advance(self, key: Key, view: ParticipantView, floor: SessionRegistry, step_s: float) -> None:
        if view.claims and view.verdict is Verdict.UNDECIDED:
            doubt = self._spells.setdefault(key, _Spell(view.claims, -step_s))
            doubt.undecided_s, doubt.decided_s = doubt.undecided_s + step_s, 0
            if doubt.case:
                self._herald.see(doubt.case)
            elif doubt.undecided_s >= self._after_s:
                for _, whole in list(floor.views(Detail.TIMELINES, {key})):
                    case = Case(resumes_within_s=RESUMES_WITHIN_S + self._after_s)
                    doubt.case = case if await self._herald.follow(case, self._finding(key[0], whole)) else None
        elif spell := self._spells.get(key):
            spell.decided_s += step_s
            if spell.decided_s < _SETTLED_AFTER_S:
                return
            del self._spells[key]
            if spell.case and spell.case.alert_id and view.verdict is Verdict.VERIFIED:
                change = Change(status=Status.CLOSED, comment="The participant has since been verified.")
                with suppress(InputError):  # an analyst has confirmed it
                    await self._herald.change(spell.case.alert_id, change, SYSTEM)

    def _finding(self, call: str, view: ParticipantView) -> Finding:
        reason = f"Not verified for {self._after_s:g} s. {view.reason} {advice(view.reason)}"
        at_s = view.timeline[-1].at_s if view.timeline else 0
        return Finding(
            call, view.participant, view.claims, Kind.UNVERIFIED, reason, view.scores, (), at_s, view.timeline
        )
