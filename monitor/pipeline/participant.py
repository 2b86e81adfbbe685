"""One participant's own camera, under one claim."""

from dataclasses import replace

from monitor.decision.analyser import StreamAnalyser
from monitor.decision.claims import ClaimAssigner
from monitor.decision.face import Face
from monitor.decision.score_history import ScoreHistory
from monitor.pipeline.session import HISTORY_MOMENTS, StreamSession, moments_of
from monitor.pipeline.views import Detail, ParticipantView


class Participant(StreamSession):
    def _start_analysis(self) -> StreamAnalyser:
        self._assigner, self._score_history = ClaimAssigner(None), ScoreHistory(HISTORY_MOMENTS)
        self._judged_claim = self._assigner.claim
        self._claims, self._is_named, self._is_corrected = self.spec.claims, bool(self.spec.claims), False
        self._could_be: list[str] = []
        self.rename(self.name)
        return self._engine.analyser(self._assigner)

    def rename(self, name: str) -> None:
        """Unless a claim was named, the display name is the claim, where it fits one enrolled person."""
        self.name = name
        if not self._is_named:
            fitting = self._people.directory.candidates(name)
            self._claims, self._could_be = (fitting[0], []) if len(fitting) == 1 else (None, fitting)

    def claim(self, participant: str, name: str | None) -> None:
        self._is_corrected |= name != self._claims
        self._claims, self._could_be, self._is_named = name, [], True

    def _set_claims(self) -> None:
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
