"""A live view of many people, such as a meeting's shared tab. Each face is listed as a participant."""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from monitor.core.streams import face_name
from monitor.decision.analyser import StreamAnalyser
from monitor.decision.face import Face
from monitor.decision.features import Claim
from monitor.decision.gallery_claims import GalleryAssigner
from monitor.decision.score_history import ScoreHistory
from monitor.pipeline.session import HISTORY_MOMENTS, Snapshot, StreamSession, moments_of
from monitor.pipeline.views import Detail, ParticipantView


@dataclass(frozen=True)
class _Judged:
    name: str | None
    claim: Claim | None
    recognised: bool
    score_history: ScoreHistory


class Gallery(StreamSession):
    def _start_analysis(self) -> StreamAnalyser:
        self._assigner = GalleryAssigner(self._people.directory.identity_index)
        self._score_histories: WeakKeyDictionary[Face, ScoreHistory] = WeakKeyDictionary()
        self._judged: dict[int, _Judged] = {}
        self._named: dict[int, str | None] = {}
        """What analysts have said, until an analysis has used it."""
        return self._engine.analyser(self._assigner)

    def claim(self, participant: str, name: str | None) -> None:
        self._named |= {track: name for track in self._judged if face_name(self.name, track) == participant}

    def _set_claims(self) -> None:
        self._assigner.identity_index = self._people.directory.identity_index
        for track, name in self._named.items():
            if track not in self._judged or self._judged[track].name != name:
                self.analyser.drop_claim(track)
        self._assigner.named |= self._named

    def _note(self, present: list[Face], at_s: float) -> None:
        assigner, self._judged = self._assigner, {}
        for face in present:
            score_history = self._account_of(face)[1]
            score_history.add(face.decision, at_s)
            name, claim = assigner.name_of(face), assigner.claim_of(face)
            self._judged[face.track] = _Judged(name, claim, assigner.is_recognised(face), score_history)
        self._named = dict(self._named.items() - assigner.named.items())

    def _account_of(self, face: Face) -> tuple[str, ScoreHistory]:
        return face_name(self.name, face.track), self._score_histories.setdefault(face, ScoreHistory(HISTORY_MOMENTS))

    def views(self, detail: Detail) -> list[ParticipantView]:
        """While no face is in view, the stream itself is listed."""
        if not self._seen:
            return [replace(self._view(self.name, None, self._state, [], None, detail), gallery=self.name)]
        return [self._face(each, detail) for each in sorted(self._seen, key=lambda each: each.track)]

    def _face(self, seen: Snapshot, detail: Detail) -> ParticipantView:
        judged = self._judged[seen.track]
        claims = self._named.get(seen.track, judged.name)
        doubt = self._people.doubt_about(claims, judged.claim)
        view = self._view(face_name(self.name, seen.track), claims, seen.state, [seen], doubt, detail)
        recognised = judged.recognised and seen.track not in self._named
        timeline = moments_of(judged.score_history, detail)
        return replace(view, gallery=self.name, recognised=recognised, timeline=timeline)
