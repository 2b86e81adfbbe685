"""The `unmask-train` command. Imports wait for their command, so that `fit` runs where only torch is installed."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from monitor.commands.terminal import out, run_command
from training.recipe import read_recipe

app = Typer(help="Makes Unmask's models.", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

Work = Annotated[Path, Option(metavar="DIR", help="The workspace: aligned heads, checkpoints and trained weights.")]
Weights = Annotated[
    Path, Option(metavar="DIR", help="A folder for the `weights` setting; it starts as the shipped one.")
]
Recipes = Annotated[list[Path], Argument(metavar="RECIPE...")]
Device = Annotated[str | None, Option(help="cpu or cuda; by default cuda where there is one.")]
Workers = Annotated[int | None, Option(min=0, help="Processes that synthesise samples; by default all cores but one.")]


@app.command()
def pack(
    data: Annotated[Path, Argument(help="The folder with dfdc, ff-crops, lfw and cfp.")],
    lists: Annotated[Path, Argument(help="The folder with london, dfdc-people.csv and lfw-reserved.txt.")],
    work: Work,
) -> None:
    """Align the training faces and fetch the starting weights into a new workspace."""
    from training.datasets import public_photos
    from training.packing import prepare
    from training.workspace import Workspace

    out.print(f"{prepare(public_photos(data, lists), Workspace(work))} heads are packed in {work}.")


@app.command()
def fit(recipes: Recipes, work: Work, device: Device = None, workers: Workers = None) -> None:
    """Train each recipe that the workspace does not hold yet. A run that was killed resumes."""
    from training.fit import fit, is_fitted, runs
    from training.loop import Machine
    from training.workspace import Workspace

    usual, workspace = Machine(), Workspace(work)
    machine = Machine(device or usual.device, usual.workers if workers is None else workers)
    for recipe in [read_recipe(file) for file in recipes]:
        if not is_fitted(recipe, workspace):
            fit(recipe, workspace, machine)
        losses = runs(recipe.network, workspace)[-1]["losses"]
        out.print(f"{recipe.network} is trained; its loss went from {losses[0]:.3f} to {losses[-1]:.3f}.")


@app.command()
def make(recipes: Recipes, work: Work, weights: Weights, device: Device = None, workers: Workers = None) -> None:
    """Train, export to int8, calibrate and write the model cards."""
    from training.release import release
    from training.workspace import Workspace

    fit(recipes, work, device, workers)
    release(sorted({read_recipe(file).network for file in recipes}), Workspace(work), weights)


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
