"""The `unverified` notice, for a participant with a claim who stays undecided."""

import time
from contextlib import suppress
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from monitor.alerts.casework import Change
from monitor.alerts.log import SYSTEM
from monitor.alerts.records import Finding, Kind, Status
from monitor.analysis.quality import Flaw
from monitor.analysis.verdicts import Verdict
from monitor.errors import InputError
from monitor.live.herald import Herald
from monitor.live.participant import Participant
from monitor.live.views import Link, ParticipantView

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
    since_s: float
    undecided_at_s: float
    alert_id: int | None = None


class Notices:
    def __init__(self, herald: Herald, after_s: float) -> None:
        self._herald, self._after_s = herald, after_s
        self._spells: WeakKeyDictionary[Participant, _Spell] = WeakKeyDictionary()

    async def check(self, participant: Participant, view: ParticipantView) -> None:
        """One notice for each spell of doubt. It closes itself if they are verified after all."""
        now_s, spell = time.monotonic(), self._spells.get(participant)
        if view.link in (Link.LOST, Link.LEFT):
            return
        if spell and spell.claims != view.claims:
            del self._spells[participant]
        elif view.claims and view.verdict is Verdict.UNDECIDED:
            spell = self._spells.setdefault(participant, _Spell(view.claims, now_s, now_s))
            spell.undecided_at_s = now_s
            if not spell.alert_id and now_s - spell.since_s >= self._after_s:
                spell.alert_id = (await self._herald.raise_alert(self._finding(participant, view))).id
        elif spell and now_s - spell.undecided_at_s >= _SETTLED_AFTER_S:
            del self._spells[participant]
            if spell.alert_id and view.verdict is Verdict.VERIFIED:
                change = Change(status=Status.CLOSED, comment="The participant has since been verified.")
                with suppress(InputError):  # an analyst has confirmed it
                    await self._herald.change(spell.alert_id, change, SYSTEM)

    def _finding(self, participant: Participant, view: ParticipantView) -> Finding:
        reason = f"Not verified for {self._after_s:g} s. {view.reason} {advice(view.reason)}"
        timeline = list(participant.trail.moments)
        at_s = timeline[-1].at_s if timeline else 0
        return Finding(
            participant.call, participant.name, view.claims, Kind.UNVERIFIED, reason, view.scores, (), at_s, timeline
        )
