"""The limits are fitted in int8, and a GPU serves in half precision. This measures how far that moves them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import nn

from models import networks
from models.arrays import Floats, Image
from models.catalogue import Network, Size, model_id, weights_file
from monitor.core.rolling import unit
from monitor.decision.calibration import Limits
from monitor.decision.checks import ratios_of
from monitor.inference.larger import onnx_file
from training.calibration.calls import Strangers, evidence_of
from training.calibration.readings import Readings, read_all
from training.calibration.validation import Sample, ValidationSet

_CALLS = 30


def in_half_precision(network: Network, file: Path) -> Callable[[Image], Floats]:
    """Most CPUs are very slow at it, so the weights and each layer's output are rounded to it instead."""
    module = networks.load(network, file).half().float()
    for layer in (
        each for each in module.modules() if isinstance(each, nn.Linear | nn.LayerNorm | nn.GELU | nn.Conv2d)
    ):
        layer.register_forward_hook(lambda _, __, output: output.half().float())
    return torch.inference_mode()(lambda heads: module(torch.tensor(heads)).numpy())


def half_precision_note(
    validation: ValidationSet, samples: Sequence[Sample], readings: Readings, weights: Path, size: Size, limits: Limits
) -> str:
    strangers = Strangers.among(samples)
    own = np.argwhere(strangers.is_own)
    pairs = [(strangers.calls[call], strangers.references[photo]) for call, photo in own[:: len(own) // _CALLS + 1]]
    wanted = [head for pair in pairs for each in pair for head in each.heads]

    def read(network: Network, width: int | None = None) -> Floats:
        module = cache(lambda: in_half_precision(network, onnx_file(weights, network, size)))
        name = f"{network}-{model_id(weights_file(weights, network, size.of(network)))}-half"
        return read_all(validation, name, lambda heads: module()(heads)[:, :width], wanted)

    half = replace(readings, swap=read(Network.SWAP, 2), driver=unit(read(Network.DRIVER)))
    ratios = [
        [ratios_of(evidence_of(*pair, each)[-1], limits).any_attack for pair in pairs] for each in (readings, half)
    ]
    moves, curve, allowed = np.diff(ratios, axis=0)[0], limits.forgery.genuine, limits.rates.false_alert
    rate = np.mean([curve.rate(curve.score(allowed) - each) for each in moves])
    return (
        f"In half precision, the ratios of {len(pairs)} genuine calls move by {moves.mean():+.2f} on average, with a "
        f"deviation of {moves.std():.2f}. That would make the {allowed:.0%} of false alerts {rate:.2%}."
    )
