"""Calibrates a folder of weights, or an outside identity model, on a workspace's validation people."""

import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from models.catalogue import Network, Size
from monitor.core.errors import InputError
from monitor.core.rates import ErrorRates
from monitor.decision.calibration import Limits
from monitor.inference import identity
from monitor.inference.engine import calibration_file, forgery_models
from monitor.inference.larger import onnx_file
from training.calibration.calibrate import calibrate_forgery, calibrate_identity, calibrate_watch
from training.calibration.calls import pair_up
from training.calibration.outcomes import group_table, outcome_table
from training.calibration.precision import half_precision_note
from training.calibration.readings import read_heads, read_identities, samples_for
from training.calibration.validation import ValidationSet, stage
from training.data.packing import listed_photos
from training.data.workspace import Workspace
from training.tracing.calibration import calibrate_tracer

log = logging.getLogger(__name__)


def write_json(content: object, file: Path) -> None:
    file.write_text(json.dumps(content, indent=1) + "\n")


def staged(workspace: Workspace, split: str) -> ValidationSet:
    return stage(listed_photos(workspace, split), workspace.folder / f"calls-{split}")


def _can_be_had(folder: Path, size: Size) -> bool:
    try:
        return all(onnx_file(folder, each, size) for each in (Network.SWAP, Network.DRIVER))
    except InputError as error:
        log.warning("%s The %s networks are not calibrated, so this folder cannot serve with them.", error, size)
        return False


def calibrate_weights(workspace: Workspace, folder: Path, sizes: Sequence[Size]) -> Iterator[str]:
    """Writes the calibrations into `folder`, and yields the lines of the model card's figures."""
    validation, model = staged(workspace, "val"), identity.builtin(folder)
    samples, identities = validation.samples, read_identities(validation, model)
    own = calibrate_identity(samples, identities, model.model_id)
    write_json(asdict(own), folder / identity.IDENTITY_CALIBRATION)
    watch = calibrate_watch(samples, read_heads(validation, folder, Size.SMALL, identities))
    yield f"{len({each.person for each in samples}):,} people kept out of training, at the default error rates."
    for size in (each for each in Size if each in (Size.SMALL, *sizes) and _can_be_had(folder, each)):
        read, readings = samples_for(validation, size), read_heads(validation, folder, size, identities)
        calls = pair_up(read, readings)
        forgery = calibrate_forgery(read, readings, calls, own, watch, forgery_models(folder, size))
        write_json(asdict(forgery), calibration_file(folder, size))
        calibrate_tracer(validation, readings.driver, folder, size)
        limits = Limits(own, own, forgery, ErrorRates())
        yield from ("", f"### `{size}`", "", *outcome_table(calls, limits), "", *group_table(calls, limits))
        yield from ("", half_precision_note(validation, read, readings, folder, size, limits))


def calibrate_slot(folder: Path, workspace: Workspace) -> None:
    validation, model = staged(workspace, "val"), identity.from_folder(folder)
    calibration = calibrate_identity(validation.samples, read_identities(validation, model), model.model_id)
    write_json(asdict(replace(identity.manifest_of(folder), calibration=calibration)), folder / identity.MANIFEST)
