"""The papers' formulas, against values worked out by hand or with other libraries."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import LinearNDInterpolator, RBFInterpolator

from models.morph import MorphNet
from models.tracer import Disentangler, Projection
from training.losses import margin_softmax
from training.morph.evaluation import bpcer_at
from training.morph.objectives import (
    PairObjective,
    TripletObjective,
    appearance_loss,
    information_bound,
    landmark_loss,
)
from training.synthesis import warps


def at_angles(*radians):
    return torch.tensor([[math.cos(each), math.sin(each)] for each in radians])


def test_disentanglement_adds_what_the_reference_lacks():
    module = Disentangler(Projection(2))
    module.change.layer.weight.data, module.change.layer.bias.data = torch.tensor([[1.0, -1], [0, 2]]), torch.zeros(2)
    # With the reference, u = (0, 0.8), so (0.6, 0.8) + ReLU(-0.8, 1.6). Without, u = (0.6, 0.8): + ReLU(-0.2, 1.6).
    pairs = torch.tensor([[[3.0, 4], [5, 0]], [[3, 4], [0, 5]], [[3, 4], [0, 0]]])
    wanted = torch.tensor([[0.6, 2.4], [1.2, 0.8], [0.6, 2.4]])
    assert torch.allclose(module(pairs), wanted / wanted.norm(dim=1, keepdim=True))


def test_equation_2():
    assert appearance_loss(at_angles(0, 0), at_angles(math.pi / 3, 0)).item() == pytest.approx(-(0.5 + 1) / 2)


def test_equation_3():
    # Both rows have the cosines 0.5 (face and shape) and 0.866 (shape and warped); only the first passes its hinge.
    face, shape, warped = at_angles(0, 0), at_angles(math.pi / 3, math.pi / 3), at_angles(math.pi / 2, math.pi / 6)
    loss = landmark_loss(face, shape, warped, torch.tensor([0.02, 0.1]), alpha=10)
    assert loss.item() == pytest.approx(-(3**0.5) / 2 + (0.3 + 0) / 2)


def test_equation_4():
    loss = margin_softmax(
        torch.tensor([[0.2, math.cos(1)]]), torch.tensor([1]), scale=4, stretch=0.9, margin=0.4, handicap=0.15
    )
    true = math.exp(4 * (math.cos(1.3) - 0.15))
    assert loss.item() == pytest.approx(-math.log(true / (true + math.exp(0.8))), rel=1e-5)


def test_equation_11():
    bound = information_bound(torch.tensor([1.0, 3]), torch.tensor([0, math.log(2), math.log(6)]))
    assert bound.item() == pytest.approx(2 - math.log(3))


class Given(torch.nn.Module):
    """Stands in for an instance of the network: a "head" is its three embeddings."""

    def __init__(self):
        super().__init__()
        self.appearance = torch.nn.Linear(2, 2)

    def forward(self, heads):
        return heads.unbind(dim=1)


def scripted(objective, **weights):
    network = torch.nn.Module()
    network.shared, network.trusted = torch.nn.Identity(), Given()
    return objective(network, at_angles(0, math.pi / 2), scale=2, **weights)


def identity_loss(angle):
    """Of a face at `angle` from its own class, with the other class at a right angle to that."""
    return np.logaddexp(0, 2 * (math.sin(angle) - math.cos(0.9 * angle + 0.4) + 0.15))


def test_equation_5():
    heads = torch.stack([at_angles(0.2, 0, 0), at_angles(math.pi / 2 - 0.3, 2, 1), at_angles(1, 0.5, 0.8)])
    batch = {
        "heads": heads,
        "people": torch.tensor([0, 1, 0]),
        "teacher": heads[:, 0],
        "distance": torch.tensor([0.05]),
    }
    landmarks = -math.cos(0.2) + math.cos(1) - 9.4 * 0.05
    wanted = identity_loss(0.2) + identity_loss(0.3) - 1.3 * math.cos(0.5) + 0.75 * landmarks
    assert scripted(TripletObjective)(batch).item() == pytest.approx(wanted, rel=1e-5)


def test_equation_12_rewards_the_bound():
    objective = scripted(PairObjective, trusted_known=False, appearance=2, landmarks=3)
    for each in objective.auxiliaries:
        each.forward = lambda one, other: (one * other).sum(dim=1)
    turns = [
        (0.2, 0, 0),
        (0.2, 0.1, 0.3),
        (1, 1, 2),
        (math.pi / 2 - 0.2, 2, 2),
        (math.pi / 2 - 0.2, 2.1, 2.3),
        (1, 3, 4),
    ]
    heads = torch.stack([at_angles(*each) for each in turns])
    loss = objective({"heads": heads, "people": torch.tensor([0, 0, 0, 1, 1, 1]), "teacher": heads[:, 0]})
    appearance = math.cos(0.1) - np.log(np.exp(np.cos([1, 1, 2.1, 1.9])).mean())
    landmarks = math.cos(0.3) - np.log(np.exp(np.cos([2, 2, 2.3, 1.7])).mean())
    assert loss.item() == pytest.approx(2 * identity_loss(0.2) - 2 * appearance - 3 * landmarks, rel=1e-5)


def test_only_the_instance_for_questioned_images_learns_when_the_trusted_one_is_known():
    torch.manual_seed(0)
    network = MorphNet()
    batch = {
        "heads": torch.randint(256, (6, 224, 224, 3)),
        "people": torch.tensor([0, 0, 0, 1, 1, 1]),
        "teacher": torch.ones(6, 128),
    }
    PairObjective(network, torch.randn(2, 128), trusted_known=True)(batch).backward()
    assert {name.partition(".")[0] for name, each in network.named_parameters() if each.grad is not None} == {
        "questioned"
    }


@given(st.integers(0, 2**32))
def test_flows_agree_with_scipy(seed):
    rng = np.random.default_rng(seed)
    wanted = np.stack(np.meshgrid(*[np.linspace(50, 170, 5)] * 2), axis=-1).reshape(-1, 2) + rng.uniform(-6, 6, (25, 2))
    found, places = wanted + rng.uniform(-3, 3, wanted.shape), rng.integers(60, 160, (30, 2))
    for ours, theirs in ((warps.spline_flow, RBFInterpolator), (warps.triangle_flow, LinearNDInterpolator)):
        flow = ours(wanted, found)[places[:, 1], places[:, 0]]
        assert np.abs(flow - theirs(*warps._pinned(wanted, found))(places)).max() < 0.5


def test_bpcer_at_an_apcer():
    morphs, bona_fide = np.arange(100.0), np.array([4.5, 5, 9.5, 50])
    assert [bpcer_at(rate, morphs, bona_fide) for rate in (0.05, 0.1)] == [0.75, 0.25]
