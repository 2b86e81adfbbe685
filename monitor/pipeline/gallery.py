"""A live view of many people, such as a meeting's shared tab. Each face is listed as a participant."""

import secrets
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from models.arrays import Floats
from monitor.core.errors import InputError
from monitor.core.streams import face_name
from monitor.decision.analyser import StreamAnalyser
from monitor.decision.face import Face
from monitor.decision.features import Claim
from monitor.decision.gallery_claims import GalleryAssigner
from monitor.decision.likeness import likeness
from monitor.decision.score_history import ScoreHistory
from monitor.pipeline.session import HISTORY_MOMENTS, Snapshot, StreamSession, moments_of
from monitor.pipeline.views import Detail, ParticipantView
from monitor.store.claims import Claimant, ClaimDraft, StoredClaim
from monitor.store.tables import from_blob, to_blob


@dataclass(frozen=True)
class _Judged:
    name: str | None
    claim: Claim | None
    recognised: bool
    score_history: ScoreHistory
    identity: Floats | None
    head: Floats | None


class Gallery(StreamSession):
    def _start_analysis(self) -> StreamAnalyser:
        self._assigner = GalleryAssigner(self._people.directory.identity_index)
        self._score_histories: WeakKeyDictionary[Face, ScoreHistory] = WeakKeyDictionary()
        self._judged: dict[int, _Judged] = {}
        self._named: dict[int, str | None] = {}
        """What analysts have said, until an analysis has used it."""
        self._stored: dict[int, StoredClaim] = {}
        """By track."""
        self._id = secrets.token_hex(8)
        return self._engine.analyser(self._assigner)

    def draft_claim(self, participant: str) -> ClaimDraft:
        for track, judged in self._judged.items():
            if face_name(self.name, track) == participant and judged.identity is not None:
                face = self._engine.id, to_blob(judged.identity), None if judged.head is None else to_blob(judged.head)
                claimant = Claimant(self.spec.call, self.name, face_name(self._id, track), *face)
                return ClaimDraft(claimant, None, self._stored[track].id if track in self._stored else None)
        raise InputError("A gallery claims nobody as a whole. Name its faces once they are listed.")

    def _named_faces(self) -> list[StoredClaim]:
        """The newest first."""
        of_call = self._stored_claims.of(self.spec.call)
        return [
            each for each in of_call if (each.claimant.stream, each.claimant.models) == (self.name, self._engine.id)
        ]

    def follow_claims(self) -> None:
        """Those that were made of this session's own faces. The others wait for a face that is alike."""
        for each in self._named_faces():
            session, _, track = (each.claimant.origin or "").partition(" #")
            known = self._stored.get(int(track))
            if session == self._id and (not known or known.id < each.id):
                self._name(int(track), each)

    def _name(self, track: int, stored: StoredClaim) -> None:
        if track not in self._judged or self._judged[track].name != stored.claims:
            self._end_challenge_of(face_name(self.name, track))
        self._stored[track], self._named[track] = stored, stored.claims

    def _know_again(self, present: list[Face]) -> None:
        """Faces are numbered anew on each connection, so a stored name goes to the face that is most like its own."""
        in_view = {self._stored[face.track].id for face in present if face.track in self._stored}
        for each in self._named_faces():
            if each.id in in_view or not each.claimant.identity:
                continue
            identity = from_blob(each.claimant.identity)
            head = from_blob(each.claimant.driver) if each.claimant.driver else None
            alike = {
                face.track: score
                for face in present
                if face.track not in self._assigner.named
                and face.track not in self._named
                and face.recent.identity is not None
                and (score := likeness(face, identity, head, self._engine.limits)) is not None
            }
            if alike:
                self._name(max(alike, key=alike.__getitem__), each)

    @property
    def claim_ids(self) -> list[int]:
        return [each.id for each in self._stored.values()]

    def _alerts_against(self, claims: str | None, seen: list[Snapshot]) -> list[int]:
        """A face has its own alert and those under its claim. The gallery as a whole has them all."""
        return [
            alert_id
            for alert_id, each in self._alerts.uncleared(self.name).items()
            if not seen or alert_id == seen[0].alert_id or (claims and each.claims == claims)
        ]

    def _set_claims(self) -> None:
        self._assigner.identity_index = self._people.directory.identity_index
        for track, name in self._named.items():
            if track not in self._judged or self._judged[track].name != name:
                self.analyser.drop_claim(track)
        named, current_name = self._assigner.named | self._named, self._people.directory.current_name
        self._assigner.named = {track: current_name(name) for track, name in named.items()}
        self._named = {track: current_name(name) for track, name in self._named.items()}

    def _note(self, present: list[Face], at_s: float) -> None:
        assigner, self._judged = self._assigner, {}
        for face in present:
            score_history = self._account_of(face)[1]
            score_history.add(face.decision, at_s)
            name, claim = assigner.name_of(face), assigner.claim_of(face)
            embeddings = face.whole.identity, face.whole.watched_driver
            self._judged[face.track] = _Judged(name, claim, assigner.is_recognised(face), score_history, *embeddings)
        self._named = dict(self._named.items() - assigner.named.items())
        self._know_again(present)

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
