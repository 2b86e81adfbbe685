"""Writes the model card of a folder of weights."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from monitor.core.verdicts import Verdict
from monitor.decision.policy import decide
from monitor.evaluation.statistics import auc, equal_error_rate
from monitor.inference.engine import Engine
from training.calibration.calibrate import Calls

CARD = "CARD.md"
_DLIB = "dlib's face ResNet (public domain)"
_STARTS = {"identity": _DLIB, "morph": _DLIB, "tracer": _DLIB, "swap": "DINOv2-S (Apache-2.0)"}
_SOURCES = {
    "cfp": "Celebrities in Frontal-Profile (Sengupta et al.): non-commercial research only",
    "dfdc": "Deepfake Detection Challenge (Dolhansky et al.), with model-labelled people: non-commercial research only",
    "ff": "FaceForensics++ (Rössler et al.): non-commercial research only",
    "lfw": "Labeled Faces in the Wild (Huang et al.): non-commercial research only. The identity network never sees it",
    "london": "Face Research Lab London Set (DeBruine and Jones, 2017): CC BY 4.0",
}
_TOOLS = (
    "- Forgeries for training are made with dlib's 68-landmark model (iBUG 300-W): non-commercial use only.",
    "- Rendered faces, where a recipe has them, come from Stability AI's sd-vae-ft-mse: MIT.",
)
_LIMITS = """
## Limits

- The limits were fitted on these same calls, and their swaps and morphs come from tools that training used. Expect
  less of other tools; `unmask evaluate` measures that.
- Error rates are averages over the validation people, who are not a balanced sample of the world. Strangers of the
  same sex, age and ancestry pass for each other more often than the average.
- Not for identifying people in public, nor as the sole ground for a decision about a person.
"""


def write_card(file: Path, records: dict[str, Any], people: int, calls: Calls, engine: Engine) -> None:
    ids = {"identity": engine.identity.model_id, **engine.forgery_models}
    lines = ["# Model card", "", "Written by `unmask-train make`; `training.json` holds each recipe.", ""]
    lines += ["| Network | Id | Starts from | Steps × groups | Trained on |", "|---|---|---|---|---|"]
    for name, runs in sorted(records.items()):
        lengths = ", then ".join(f"{run['recipe']['steps']:,} × {run['recipe']['groups']}" for run in runs)
        devices = ", ".join(dict.fromkeys(run["device"] for run in runs))
        lines.append(f"| {name} | `{ids[name]}` | {_STARTS[name]} | {lengths} | {devices} |")
    sources = sorted({source for runs in records.values() for run in runs for source in run["sources"]})
    lines += [
        "",
        "## Data and licences",
        "",
        *_TOOLS,
        *(f"- {_SOURCES.get(each, f'{each}: under its own terms')}." for each in sources),
    ]
    lines += ["", "## Validation figures", ""]
    lines += [
        f"{people} people kept out of training, at the default error rates.",
        "",
    ]
    file.write_text("\n".join([*lines, *_figures(calls, engine), _LIMITS]), encoding="utf-8")


def _figures(calls: Calls, engine: Engine) -> Iterator[str]:
    decisions = {kind: [decide(each, engine.limits) for each in group] for kind, group in vars(calls).items()}
    yield f"| Calls | Count | {' | '.join(Verdict)} |"
    yield "|---" * (len(Verdict) + 2) + "|"
    for kind, group in decisions.items():
        counts = Counter(each.verdict for each in group)
        shares = " | ".join(f"{counts[each] / len(group):.1%}" for each in Verdict)
        yield f"| {kind.replace('_', ' ')} | {len(group)} | {shares} |"

    def scores(kind: str, name: str) -> Any:
        return np.array([getattr(each.scores, name) for each in decisions[kind]])

    yield ""
    yield f"Swap AUC from the picture alone: {auc(scores('unclaimed_swaps', 'swap'), scores('unclaimed', 'swap')):.1%}."
    yield f"Morph D-EER: {equal_error_rate(scores('morphs', 'morph'), scores('genuine', 'morph')):.1%}."
