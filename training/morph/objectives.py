"""The losses of the differential morph paper, by its equations' numbers. Embeddings have unit length."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.morph import MorphNet
from training.loop import Batch, Objective
from training.losses import margin_softmax, pick_own


def appearance_loss(face: Tensor, warped: Tensor) -> Tensor:
    """Equation 2."""
    return -(face * warped).sum(dim=1).mean()


def landmark_loss(face: Tensor, shape: Tensor, warped: Tensor, distance: Tensor, *, alpha: float) -> Tensor:
    """Equation 3. `distance` is between the landmarks of `face` and `shape`."""
    return (((shape * face).sum(dim=1) - alpha * distance).relu() - (shape * warped).sum(dim=1)).mean()


def information_bound(genuine: Tensor, impostors: Tensor) -> Tensor:
    """Equation 11, of an auxiliary network's scores. It is to be maximised."""
    return genuine.mean() - impostors.logsumexp(dim=0) + math.log(len(impostors))


class _Identifying(Objective):
    """`teacher` is not the paper's: it holds the identity embedding near the starting model's."""

    network: MorphNet

    def __init__(self, network: MorphNet, centres: Tensor, *, scale: float = 64, teacher: float = 0) -> None:
        super().__init__()
        self.network, self.centres, self.scale, self.teacher = network, nn.Parameter(centres), scale, teacher

    def identity_loss(self, identities: Tensor, batch: Batch) -> Tensor:
        """Equation 4, summed over the two real images of each group of three."""
        people, teacher = (batch[name].unflatten(0, (-1, 3))[:, :2].flatten(0, 1) for name in ("people", "teacher"))
        real = identities[:, :2].flatten(0, 1)
        cosines = real @ functional.normalize(self.centres).T
        losses = margin_softmax(cosines, people, scale=self.scale, stretch=0.9, margin=0.4, handicap=0.15)
        if self.teacher:
            losses = losses + self.teacher * (1 - (real * teacher).sum(dim=1))
        return 2 * losses.mean()

    def finish(self) -> None:
        self.network.questioned.load_state_dict(self.network.trusted.state_dict())


class TripletObjective(_Identifying):
    """Equation 5."""

    def __init__(
        self,
        network: MorphNet,
        centres: Tensor,
        *,
        appearance: float = 1.3,
        landmarks: float = 0.75,
        alpha: float = 9.4,
        **rest: float,
    ) -> None:
        super().__init__(network, centres, **rest)
        self.appearance, self.landmarks, self.alpha = appearance, landmarks, alpha

    def forward(self, batch: Batch) -> Tensor:
        parts = self.network.trusted(self.network.shared(batch["heads"]))
        identity, appearance, landmarks = (each.float().unflatten(0, (-1, 3)) for each in parts)
        face, shape, warped = landmarks.unbind(dim=1)
        with torch.autocast(identity.device.type, enabled=False):
            return (
                self.identity_loss(identity, batch)
                + self.appearance * appearance_loss(appearance[:, 0], appearance[:, 2])
                + self.landmarks * landmark_loss(face, shape, warped, batch["distance"], alpha=self.alpha)
            )


class Auxiliary(nn.Module):
    """Scores a pair by the product of its embeddings, which a layer over the two side by side must first learn."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(width, 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(self, trusted: Tensor, questioned: Tensor) -> Tensor:
        scores: Tensor = self.layers(trusted * questioned * trusted.shape[-1])[..., 0]
        return scores


class PairObjective(_Identifying):
    """Equation 12. The impostor pairs are each face with its morph and with the next group's photo.

    With `trusted_known`, only the instance for questioned images learns. `pairs` and `morphs` are not the paper's:
    a photo must pick its own face out of the batch, and be more like it than the morph is.
    """

    def __init__(
        self,
        network: MorphNet,
        centres: Tensor,
        *,
        trusted_known: bool,
        appearance: float = 1,
        landmarks: float = 1,
        pairs: float = 0,
        morphs: float = 0,
        **rest: float,
    ) -> None:
        super().__init__(network, centres, **rest)
        self.auxiliaries = nn.ModuleList(Auxiliary(network.trusted.appearance.out_features) for _ in range(2))
        self.weights, self.pairs, self.morphs = (appearance, landmarks), pairs, morphs
        self.trusted_known = trusted_known

    def forward(self, batch: Batch) -> Tensor:
        with torch.set_grad_enabled(not self.trusted_known):
            maps = self.network.shared(batch["heads"]).unflatten(0, (-1, 3))
            live = self.network.trusted(maps[:, 0])
        photos = (self.network.questioned if self.trusted_known else self.network.trusted)(maps[:, 1:].flatten(0, 1))
        identity, *halves = (
            torch.cat([one[:, None], two.unflatten(0, (-1, 2))], dim=1).float()
            for one, two in zip(live, photos, strict=True)
        )
        people = batch["people"][::3]
        with torch.autocast(identity.device.type, enabled=False):
            loss = self.identity_loss(identity, batch)
            for weight, auxiliary, half in zip(self.weights, self.auxiliaries, halves, strict=True):
                face, photo, morph = half.unbind(dim=1)
                strangers = auxiliary(face, photo.roll(1, 0))[people != people.roll(1)]
                impostors = torch.cat([auxiliary(face, morph), strangers])
                loss = loss - weight * information_bound(auxiliary(face, photo), impostors)
            face, photo, morph = identity.unbind(dim=1)
            gaps = (face * morph).sum(dim=1)[:, None] - (face * photo).sum(dim=1)
            ranking = functional.softplus(12 * gaps + 2).mean()
            return loss + self.pairs * pick_own(photo @ face.T, people).mean() + self.morphs * ranking

    def finish(self) -> None:
        if not self.trusted_known:
            super().finish()
