"""One participant's own camera, under one claim."""

from dataclasses import replace

from monitor.analysis.face import Face
from monitor.analysis.seat import Seat
from monitor.analysis.trail import Trail
from monitor.analysis.verdicts import Decision
from monitor.live.desk import Desk
from monitor.live.intake import TRAIL_MOMENTS, Detail, Intake, moments_of
from monitor.live.views import ParticipantView
from monitor.places import Place


class Participant(Intake):
    def __init__(self, place: Place, desk: Desk) -> None:
        self._seat, self._trail = Seat(None), Trail(TRAIL_MOMENTS)
        super().__init__(place, desk.engine.analyser(self._seat), desk)
        self._judged_claim = self._seat.claim
        self._claims, self._is_named, self._is_corrected = place.claims, bool(place.claims), False
        self._could_be: list[str] = []
        self.rename(place.participant)

    def rename(self, name: str) -> None:
        """Unless a claim was named, the display name is the claim, where it fits one enrolled person."""
        self.name = name
        if not self._is_named:
            fitting = self._desk.directory.candidates(name)
            self._claims, self._could_be = (fitting[0], []) if len(fitting) == 1 else (None, fitting)

    def claim(self, participant: str, name: str | None) -> None:
        self._is_corrected |= name != self._claims
        self._claims, self._could_be, self._is_named = name, [], True

    def _set_claims(self) -> None:
        if self._is_corrected:
            self.analyser.drop_claim()
            self._is_corrected = False
        self._seat.claim = self._desk.directory.claim(self._claims)

    def _note(self, present: list[tuple[Face, Decision]], at_s: float) -> None:
        self._judged_claim = self._seat.claim
        self._trail.add(self._decision, at_s)

    def _account_of(self, face: Face) -> tuple[str, Trail]:
        return self.name, self._trail

    def views(self, detail: Detail) -> list[ParticipantView]:
        doubt = self._desk.doubt_about(self._claims, self._judged_claim)
        view = self._view(self.name, self._claims, self._decision, self._seen, doubt, detail)
        return [replace(view, could_be=self._could_be, timeline=moments_of(self._trail, detail))]
