"""From trained weights to a folder that the service can use: int8 files, calibration and the model card."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from models.catalogue import DETECTOR_STAGES, SHIPPED_WEIGHTS, TRAINING_RECORD, Size, weights_file
from monitor.inference.engine import calibration_file
from training.calibration.fitting import calibrate_weights, write_json
from training.data.workspace import Workspace
from training.export.card import write_card
from training.export.graphs import export_detector
from training.export.trained import export_trained
from training.fit import runs


def release(names: Sequence[str], workspace: Workspace, weights: Path, sizes: Sequence[Size]) -> None:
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
        write_json(records, draft / TRAINING_RECORD)
        write_card(draft, list(calibrate_weights(workspace, draft, sizes)))
        for stale in (calibration_file(weights, each) for each in Size):
            stale.unlink(missing_ok=True)
        shutil.copytree(draft, weights, dirs_exist_ok=True, copy_function=shutil.copyfile)
