"""One participant's own camera, under one claim."""

from dataclasses import replace

from monitor.core.names import NOBODY
from monitor.decision.analyser import StreamAnalyser
from monitor.decision.claims import ClaimAssigner
from monitor.decision.face import Face
from monitor.decision.score_history import ScoreHistory
from monitor.pipeline.directory import Directory
from monitor.pipeline.session import HISTORY_MOMENTS, Snapshot, StreamSession, moments_of
from monitor.pipeline.views import Detail, ParticipantView
from monitor.store.claims import Claimant, ClaimDraft, StoredClaim


def implied_claim(asked: str | None, name: str, directory: Directory) -> tuple[str | None, list[str]]:
    """Unless the sender `asked` for one, the display name is the claim. With the people whom it fits, if several."""
    if asked:
        return None if asked == NOBODY else asked, []
    fitting = directory.candidates(name)
    return (fitting[0], []) if len(fitting) == 1 else (None, fitting)


class Participant(StreamSession):
    def _start_analysis(self) -> StreamAnalyser:
        self._assigner, self._score_history = ClaimAssigner(None), ScoreHistory(HISTORY_MOMENTS)
        self._judged_claim = self._assigner.claim
        self._is_corrected = False
        self._stored: StoredClaim | None = None
        self.rename(self.name)
        return self._engine.analyser(self._assigner)

    def rename(self, name: str) -> None:
        self.name = name
        if not self._stored:
            self._claims, self._could_be = implied_claim(self.spec.claims, name, self._people.directory)

    @property
    def _asked(self) -> str | None:
        claim = self._people.directory.claim(self._people.directory.current_name(self.spec.claims))
        return claim.name if claim else None

    def draft_claim(self, participant: str) -> ClaimDraft:
        earlier_id = self._stored.id if self._stored and self._stored.claimant.origin == self.origin else None
        return ClaimDraft(Claimant(self.spec.call, self.name, self.origin), self._asked, earlier_id)

    def follow_claims(self) -> None:
        """An analyst's word holds until the sender asks for a third person."""
        cameras = [each for each in self._stored_claims.of(self.spec.call) if not each.claimant.identity]
        by_origin = [each for each in cameras if self.origin and each.claimant.origin == self.origin]
        by_name = [each for each in cameras if each.claimant.stream == self.name]
        own = next((each for each in (*by_origin, *by_name) if self._asked in (each.asked, each.claims)), self._stored)
        if own and own.id not in self.claim_ids:
            if own.claims != self._claims:
                self._is_corrected = True
                self._end_challenge_of(self.name)
            self._stored, self._claims, self._could_be = own, own.claims, []

    @property
    def claim_ids(self) -> list[int]:
        return [self._stored.id] if self._stored else []

    def _alerts_against(self, claims: str | None, seen: list[Snapshot]) -> list[int]:
        uncleared = self._alerts.uncleared(self.name)
        return [alert_id for alert_id, each in uncleared.items() if self._alerts.is_against(self.name, each)]

    def _set_claims(self) -> None:
        self._claims = self._people.directory.current_name(self._claims)
        if self._is_corrected:
            self.analyser.drop_claim()
            self._is_corrected = False
        self._assigner.claim = self._people.directory.claim(self._claims)

    def _note(self, present: list[Face], at_s: float) -> None:
        self._judged_claim = self._assigner.claim
        self._score_history.add(self._state.decision, at_s)

    def _account_of(self, face: Face) -> tuple[str, ScoreHistory]:
        return self.name, self._score_history

    def views(self, detail: Detail) -> list[ParticipantView]:
        doubt = self._people.doubt_about(self._claims, self._judged_claim)
        view = self._view(self.name, self._claims, self._state, self._seen, doubt, detail)
        return [replace(view, could_be=self._could_be, timeline=moments_of(self._score_history, detail))]
