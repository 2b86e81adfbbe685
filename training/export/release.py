"""From trained weights to a folder that the service can use: int8 files, calibration and the model card."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from models import networks
from models.catalogue import DETECTOR_STAGES, SHIPPED_WEIGHTS, TRAINING_RECORD, Network, weights_file
from monitor.inference import identity
from monitor.inference.engine import FORGERY_CALIBRATION, IDENTITY_CALIBRATION, Engine
from training.calibration.calibrate import calibrate_forgery, calibrate_identity, pair_up
from training.calibration.validation import observe, observe_recordings
from training.data.packing import listed_photos
from training.data.workspace import Workspace, load_weights
from training.export.card import CARD, write_card
from training.export.graphs import export, export_detector
from training.fit import runs
from training.recipe import Recipe
from training.synthesis import augment

_TYPICAL_HEADS = 256


def _write_json(content: object, file: Path) -> None:
    file.write_text(json.dumps(content, indent=1) + "\n")


def export_trained(name: str, workspace: Workspace, folder: Path) -> None:
    rng, pack = np.random.default_rng(0), workspace.pack
    heads = [pack.head(row) for row in rng.choice(pack.rows("train", forged=False), _TYPICAL_HEADS)]
    heads[::2] = [augment.augment(head, rng) for head in heads[::2]]
    model = Recipe(**runs(name, workspace)[-1]["recipe"]).model
    module = load_weights(networks.build(Network(name), **model), workspace.trained(name))
    export(module, model, np.stack(heads), weights_file(folder, name))


def release(names: Sequence[str], workspace: Workspace, weights: Path) -> None:
    """Networks that are not named keep the weights that `weights` has, or else the shipped ones."""
    # The folder may be in use, so it changes only once everything has worked.
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch)
        for source in (SHIPPED_WEIGHTS, weights):
            for file in [*source.glob("*.onnx"), *source.glob(TRAINING_RECORD)]:
                shutil.copy(file, draft)
        if not all(weights_file(draft, stage).exists() for stage in DETECTOR_STAGES):
            export_detector(draft)
        records = json.loads((draft / TRAINING_RECORD).read_text()) if (draft / TRAINING_RECORD).exists() else {}
        for name in names:
            export_trained(name, workspace, draft)
            records[name] = runs(name, workspace)
        _write_json(records, draft / TRAINING_RECORD)
        validation = observe(listed_photos(workspace, "val"), draft)
        engine = Engine(identity_model="builtin", weights=draft, device="cpu")
        calls = pair_up(validation)
        _write_json(
            asdict(calibrate_identity(validation, calls, engine.identity.model_id)), draft / IDENTITY_CALIBRATION
        )
        # Flicker's two weights are learnt, so training people serve too. Its limit is set with the others.
        recordings = observe_recordings(listed_photos(workspace, "train"), draft) + validation.recordings
        forgery = calibrate_forgery(validation, calls, recordings, engine)
        _write_json(asdict(forgery), draft / FORGERY_CALIBRATION)
        calibrated = Engine(identity_model="builtin", weights=draft, device="cpu")
        write_card(draft / CARD, records, len({each.person for each in validation.real}), calls, calibrated)
        shutil.copytree(draft, weights, dirs_exist_ok=True, copy_function=shutil.copyfile)


def calibrate_slot(folder: Path, workspace: Workspace) -> None:
    model_id = identity.from_folder(folder).model_id
    validation = observe(listed_photos(workspace, "val"), SHIPPED_WEIGHTS, str(folder.absolute()))
    manifest = replace(
        identity.manifest_of(folder), calibration=calibrate_identity(validation, pair_up(validation), model_id)
    )
    _write_json(asdict(manifest), folder / identity.MANIFEST)
