"""The `unmask-train` command. Imports wait for their command, so that `fit` runs where only torch is installed."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from models.catalogue import SHIPPED_WEIGHTS, Network
from monitor.commands.terminal import out, run_command
from monitor.errors import InputError
from training.recipe import read_recipe

app = Typer(help="Makes Unmask's models.", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

Work = Annotated[Path, Option(metavar="DIR", help="The workspace: aligned heads, checkpoints and trained weights.")]
Weights = Annotated[
    Path, Option(metavar="DIR", help="A folder for the `weights` setting; it starts as the shipped one.")
]
Recipes = Annotated[list[Path], Argument(metavar="RECIPE...")]
Own = Annotated[
    list[Path] | None,
    Option(metavar="DIR", help="Your photos and recordings, as real/PERSON/* and, if any, swapped/TOOL/PERSON/*."),
]
Public = Annotated[
    tuple[Path, Path] | None, Option(metavar="DATA LISTS", help="The public research sets; see docs/training.md.")
]
Swaps = Annotated[int, Option(min=1, help="Of DFDC. More than one pays only in a GPU's run.")]
Device = Annotated[str | None, Option(help="cpu or cuda; by default cuda where there is one.")]
Workers = Annotated[int | None, Option(min=0, help="Processes that synthesise samples; by default all cores but one.")]


@app.command()
def pack(work: Work, own: Own = None, public: Public = None, swaps_per_original: Swaps = 1) -> None:
    """Align the training faces and fetch the starting weights into a new workspace."""
    from training.datasets import public_photos
    from training.folders import own_photos
    from training.packing import prepare
    from training.workspace import Workspace

    if not own and not public:
        raise InputError("There is nothing to pack. Name --own, --public or both.")
    photos = [photo for folder in own or [] for photo in own_photos(folder)]
    photos += public_photos(*public, swaps_per_original) if public else []
    out.print(f"{prepare(photos, Workspace(work))} heads are packed in {work}.")


@app.command()
def fit(recipes: Recipes, work: Work, device: Device = None, workers: Workers = None) -> None:
    """Train each recipe that the workspace does not hold yet. A run that was killed resumes."""
    from training.fit import fit, run_of
    from training.loop import Machine
    from training.workspace import Workspace

    usual, workspace = Machine(), Workspace(work)
    machine = Machine(device or usual.device, usual.workers if workers is None else workers)
    for recipe in [read_recipe(file) for file in recipes]:
        while not (run := run_of(recipe, workspace)):
            fit(recipe, workspace, machine)
        losses = run["losses"]
        out.print(f"{recipe.network} is trained; its loss went from {losses[0]:.3f} to {losses[-1]:.3f}.")


@app.command()
def make(
    recipes: Recipes,
    work: Work,
    weights: Weights,
    own: Own = None,
    public: Public = None,
    device: Device = None,
    workers: Workers = None,
) -> None:
    """Pack if the workspace is new, train, export to int8, calibrate and write the model card."""
    from training.release import release
    from training.workspace import Workspace

    trained = {read_recipe(file).network for file in recipes}
    if not Workspace(work).is_packed:
        pack(work, own, public)
    elif own or public:
        out.print(f"{work} is packed already, and its pack is used. To read the files afresh, name a new --work.")
    fit(recipes, work, device, workers)
    release(sorted(trained & set(Network)), Workspace(work), weights)


@app.command()
def calibrate(
    work: Work,
    identity_model: Annotated[Path, Option(metavar="FOLDER", help="An ONNX face model with its manifest, or SFace.")],
) -> None:
    """Calibrate an outside identity model on the validation people, into its folder's manifest."""
    from training.release import calibrate_slot
    from training.workspace import Workspace

    calibrate_slot(identity_model, Workspace(work))


@app.command()
def evaluate(
    work: Work,
    report: Annotated[Path, Option(metavar="FILE.html", help="Gets the tables and the ROC plots.")],
    weights: Weights = SHIPPED_WEIGHTS,
    calls: Annotated[Path | None, Option(metavar="CALLS.csv", help="Labelled calls, as for `unmask evaluate`.")] = None,
) -> None:
    """Measure swap detection on the workspace's test people: by method, by quality and by stated group."""
    from monitor.commands.evaluate import check_report_path
    from training.evaluation import evaluate_swaps
    from training.report import console_table, write_report
    from training.workspace import Workspace

    check_report_path(report)
    sections = evaluate_swaps(Workspace(work), weights, calls)
    out.print(*map(console_table, sections))
    write_report(report, sections)


@app.command()
def lfw(
    folder: Annotated[Path, Argument(help="The folder with pairs.txt and photos.")],
    identity_model: Annotated[str, Option(metavar="builtin|sface|FOLDER")] = "builtin",
) -> None:
    """Measure the identity model's ten-fold accuracy on LFW, through the path that the service runs."""
    from training.lfw import ten_fold_accuracy

    mean, deviation = ten_fold_accuracy(folder, identity_model)
    out.print(f"LFW ten-fold accuracy: {mean:.2%} ± {deviation:.2%}")


def main() -> None:
    run_command(app)


if __name__ == "__main__":
    main()
