"""Writes the model card of a folder of weights."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from models.catalogue import CLEANER, COVER, TRAINING_RECORD, Size, model_id, weights_file

CARD = "CARD.md"
_DLIB = "dlib's face ResNet (public domain)"
_DINOV2 = {Size.SMALL: "DINOv2-S", Size.BASE: "Adapters over DINOv2-B", Size.LARGE: "Adapters over DINOv2-L"}
_SOURCES = {
    "celeba": "CelebA (Liu et al.): non-commercial research only",
    "cfp": "Celebrities in Frontal-Profile (Sengupta et al.): non-commercial research only",
    "dfdc": "Deepfake Detection Challenge (Dolhansky et al.), with model-labelled people: non-commercial research only",
    "fairface": "FairFace (Kärkkäinen and Joo), adults only: CC BY 4.0",
    "ff": "FaceForensics++ (Rössler et al.): non-commercial research only",
    "lfw": "Labeled Faces in the Wild (Huang et al.): non-commercial research only. The identity network never sees it",
    "london": "Face Research Lab London Set (DeBruine and Jones, 2017): CC BY 4.0",
    "sharp": "Real and Fake Face (Yonsei University), and faces model-labelled as StyleGAN's: "
    "non-commercial research only",
    "uadfv": "UADFV (Yang, Li and Lyu): non-commercial research only",
}
_LANDMARKS = {
    "dlib": "- Forgeries for training are made with dlib's 68-landmark model (iBUG 300-W): non-commercial use only.",
    "mesh": "- Forgeries for training are made with MediaPipe's face mesh: Apache-2.0.",
}
_TOOLS = (
    "- Rendered faces, where a recipe has them, come from Stability AI's sd-vae-ft-mse: MIT.",
    "- Teachers, where a recipe has them, start from DINOv2 and from Google's SigLIP-B: Apache-2.0.",
)
_LIMITS = """
## Limits

- The limits were fitted on these same calls, and their swaps and morphs come from tools that training used. Expect
  less of other tools; `unmask evaluate` measures that.
- These figures differ from those in docs/figures.md, which come from test calls. Validation pairs are harder: most are
  press photos from other occasions, and a quarter of the references are poor scans. So fewer genuine calls pass here,
  and fewer impostors alert. An impostor who alerts may also be counted under Morph or Swap.
- Error rates are averages over the validation people, who are not a balanced sample of the world. Strangers of the
  same sex, age and ancestry pass for each other more often than the average.
- Not for identifying people in public, nor as the sole ground for a decision about a person.
"""


def write_card(folder: Path, figures: Iterable[str]) -> None:
    """From the folder's files and its training record. `figures` are the lines of the section on validation."""
    records = json.loads((folder / TRAINING_RECORD).read_text())
    runs = [run for each in records.values() for run in each]
    sources = sorted({source for run in runs for source in run["sources"]})
    forging = [run for name, each in records.items() if name not in (CLEANER, COVER) for run in each]
    landmarks = sorted({run.get("landmarks", "dlib") for run in forging})  # the shipped weights' runs name none
    lines = [
        "# Model card",
        "",
        f"Written by `unmask-train make`; `{TRAINING_RECORD}` holds each recipe.",
        "",
        "| File | Id | Starts from | Steps × groups | Trained on |",
        "|---|---|---|---|---|",
        *(_row(folder, stem, each) for stem, each in sorted(records.items())),
        *dict.fromkeys(f"\n{run['note']}" for run in runs if "note" in run),
        "",
        "## Data and licences",
        "",
        *(_LANDMARKS[each] for each in landmarks),
        *_TOOLS,
        *(f"- {_SOURCES.get(each, f'{each}: under its own terms')}." for each in sources),
        "",
        "## Validation figures",
        "",
        *figures,
        _LIMITS,
    ]
    (folder / CARD).write_text("\n".join(lines), encoding="utf-8")


def _row(folder: Path, stem: str, runs: list[dict[str, Any]]) -> str:
    name, _, size = stem.partition("-")
    size, recipes = Size(size or Size.SMALL), [run["recipe"] for run in runs]
    file, members = weights_file(folder, name, size), [each.get("members", {}).get(size, {}) for each in recipes]
    start = f"{_DINOV2[size]} (Apache-2.0)" if members[0] else "Nothing" if name in (CLEANER, COVER) else _DLIB
    lengths = ", then ".join(
        f"{member.get('steps') or recipe['steps']:,} × {recipe['groups']}"
        for recipe, member in zip(recipes, members, strict=True)
    )
    devices = ", ".join(dict.fromkeys(run["device"] for run in runs))
    return f"| {file.name} | `{model_id(file)}` | {start} | {lengths} | {devices} |"
