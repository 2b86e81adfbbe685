"""From trained weights to a folder that the service can use: int8 files, calibration and the model card."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from models.catalogue import DETECTOR_STAGES, SHIPPED_WEIGHTS, TRAINING_RECORD, weights_file
from monitor.inference import identity
from monitor.inference.engine import FORGERY_CALIBRATION, IDENTITY_CALIBRATION, Engine
from training.calibration.calibrate import calibrate_forgery, calibrate_identity, pair_up
from training.calibration.validation import observe, observe_recordings
from training.data.packing import listed_photos
from training.data.workspace import Workspace
from training.export.card import validation_figures, write_card
from training.export.graphs import export_detector
from training.export.trained import export_trained
from training.fit import runs


def _write_json(content: object, file: Path) -> None:
    file.write_text(json.dumps(content, indent=1) + "\n")


def release(names: Sequence[str], workspace: Workspace, weights: Path) -> None:
    """Networks and sizes that were not trained keep the weights that `weights` has, or else the shipped ones."""
    # The folder may be in use, so it changes only once everything has worked.
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch)
        for source in (SHIPPED_WEIGHTS, weights):
            for file in [*source.glob("*.onnx"), *source.glob("*.safetensors"), *source.glob(TRAINING_RECORD)]:
                shutil.copy(file, draft)
        if not all(weights_file(draft, stage).exists() for stage in DETECTOR_STAGES):
            export_detector(draft)
        records = json.loads((draft / TRAINING_RECORD).read_text()) if (draft / TRAINING_RECORD).exists() else {}
        for name in names:
            records |= {file.stem: runs(name, workspace) for file in export_trained(name, workspace, draft)}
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
        write_card(draft, validation_figures(len({each.person for each in validation.real}), calls, calibrated))
        shutil.copytree(draft, weights, dirs_exist_ok=True, copy_function=shutil.copyfile)


def calibrate_slot(folder: Path, workspace: Workspace) -> None:
    model_id = identity.from_folder(folder).model_id
    validation = observe(listed_photos(workspace, "val"), SHIPPED_WEIGHTS, str(folder.absolute()))
    manifest = replace(
        identity.manifest_of(folder), calibration=calibrate_identity(validation, pair_up(validation), model_id)
    )
    _write_json(asdict(manifest), folder / identity.MANIFEST)
