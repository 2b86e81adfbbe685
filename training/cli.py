"""The `unmask-train` command. Imports wait for their command, so that `fit` runs where only torch is installed."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from models.catalogue import CLEANER, COVER, SHIPPED_WEIGHTS, Network, Size
from monitor.cli.terminal import out, run_command
from monitor.core.errors import InputError, needs_extra
from training.liveness.parts import Part
from training.recipe import read_recipe

if TYPE_CHECKING:
    from monitor.inference.engine import Engine
    from training.loop import Machine
    from training.report import Section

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
Swaps = Annotated[int, Option(min=1, help="How many of DFDC's swaps of each training video are packed.")]
Device = Annotated[str | None, Option(help="cpu or cuda; by default cuda where there is one.")]
Workers = Annotated[int | None, Option(min=0, help="Processes that synthesise samples; by default all cores but one.")]
Sizes = Annotated[list[Size] | None, Option(help="A size to calibrate beside small; may be repeated. By default all.")]
Models = Annotated[Size, Option(help="The size of the swap and driver networks.")]
Report = Annotated[Path, Option(metavar="FILE.html", help="Gets the tables and the plots.")]
Calls = Annotated[Path | None, Option(metavar="CALLS.csv", help="Labelled calls, as for `unmask evaluate`.")]


def _machine(device: str | None, workers: int | None) -> "Machine":
    from training.loop import Machine

    usual = Machine()
    return Machine(device or usual.device, usual.workers if workers is None else workers)


@app.command()
def pack(work: Work, own: Own = None, public: Public = None, swaps_per_original: Swaps = 6) -> None:
    """Align the training faces into a new workspace."""
    from training.data.datasets import public_photos
    from training.data.folders import own_photos
    from training.data.packing import prepare
    from training.data.workspace import Workspace

    if not own and not public:
        raise InputError("There is nothing to pack. Name --own, --public or both.")
    photos = [photo for folder in own or [] for photo in own_photos(folder)]
    photos += public_photos(*public, swaps_per_original) if public else []
    out.print(f"{prepare(photos, Workspace(work))} heads are packed in {work}.")


@app.command()
def render(
    work: Work,
    faces: Annotated[int, Option(min=1, help="How many are redrawn.")] = 3000,
    renderer: Annotated[
        str, Option(metavar="NAME_OR_FOLDER", help="A diffusers autoencoder.")
    ] = "stabilityai/sd-vae-ft-mse",
    device: Device = None,
) -> None:
    """Redraw packed faces with a large autoencoder, for the recipes that have `rendered` in their mix."""
    from training.data.workspace import Workspace
    from training.synthesis.rendering import render

    render(Workspace(work), faces, renderer, _machine(device, None))


@app.command()
def fit(recipes: Recipes, work: Work, device: Device = None, workers: Workers = None) -> None:
    """Train each recipe that the workspace does not hold yet. A run that was killed resumes."""
    from training.data.workspace import Workspace
    from training.fit import fit, run_of

    workspace, machine = Workspace(work), _machine(device, workers)
    # The generator makes samples for the others, wherever the shell's order of names puts it.
    for recipe in sorted(map(read_recipe, recipes), key=lambda each: each.network != "generator"):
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
    models: Sizes = None,
) -> None:
    """Pack if the workspace is new, train, export to int8, calibrate and write the model card."""
    from training.data.workspace import Workspace
    from training.export.release import release

    read = [read_recipe(file) for file in recipes]
    if not Workspace(work).is_packed:
        pack(work, own, public)
    elif own or public:
        out.print(f"{work} is packed already, and its pack is used. To read the files afresh, name a new --work.")
    renders = max((each.renders for each in read if each.mix.get("rendered")), default=0)
    if renders and not Workspace(work).renders("train").exists():
        render(work, renders, device=device)
    fit(recipes, work, device, workers)
    release(
        sorted({each.network for each in read} & {*Network, CLEANER, COVER}),
        Workspace(work),
        weights,
        models or list(Size),
    )


@app.command()
def calibrate(
    work: Work,
    identity_model: Annotated[
        Path | None, Option(metavar="FOLDER", help="An ONNX face model with its manifest, or SFace.")
    ] = None,
    weights: Annotated[Path | None, Option(metavar="DIR", help="A folder for the `weights` setting.")] = None,
    models: Sizes = None,
) -> None:
    """Fit the limits on the validation people: of an outside identity model, or of a folder of weights."""
    from training.calibration.fitting import calibrate_slot
    from training.data.workspace import Workspace
    from training.export.release import release

    if identity_model and not weights:
        calibrate_slot(identity_model, Workspace(work))
    elif weights and not identity_model:
        release([], Workspace(work), weights, models or list(Size))
    else:
        raise InputError("Name either --identity-model or --weights.")


def _publish(report: Path, title: str, measure: Callable[[], Sequence["Section"]]) -> None:
    from monitor.cli.options import check_output
    from training.report import console_table, write_report

    check_output(report)
    sections = [each for each in measure() if each.rows or each.plot]
    out.print(*(console_table(each) for each in sections if each.rows))
    write_report(report, title, sections)


@app.command()
def evaluate(
    work: Work, report: Report, weights: Weights = SHIPPED_WEIGHTS, calls: Calls = None, models: Models = Size.SMALL
) -> None:
    """Measure swap detection on the workspace's test people: by method, by quality and by stated group."""
    from training.data.workspace import Workspace
    from training.swap.evaluation import evaluate_swaps

    _publish(report, "Swap detection on test people", lambda: evaluate_swaps(Workspace(work), weights, calls, models))


@app.command()
def trace(
    work: Work,
    report: Report,
    weights: Weights = SHIPPED_WEIGHTS,
    calls: Calls = None,
    models: Annotated[Size | None, Option(help="The networks' size; by default that of the `models` setting.")] = None,
    brief: Annotated[bool, Option("--brief", help="Only the rankings and the limit.")] = False,
) -> None:
    """Measure tracing on the workspace's test people, as the FaceTracer paper does and as an investigator needs."""
    from training.data.workspace import Workspace
    from training.tracing.evaluation import evaluate_tracing

    measure = partial(evaluate_tracing, Workspace(work), weights, calls, models, brief=brief)
    _publish(report, "Tracing on test people", measure)


@app.command()
def ablate(
    recipe: Annotated[Path, Argument(help="A tracer's recipe.")],
    work: Work,
    report: Report,
    steps: Annotated[int, Option(min=1, help="Of each run.")] = 200,
    only: Annotated[str, Option(metavar="WORD", help="Run the variants that have this in their names.")] = "",
    device: Device = None,
    workers: Workers = None,
) -> None:
    """Compare variants of FaceTracer's networks with the driver network, in short runs."""
    from training.data.workspace import Workspace
    from training.tracing.ablations import ablate

    short, machine = replace(read_recipe(recipe), steps=steps), _machine(device, workers)
    _publish(
        report, "The tracer's variants on validation people", lambda: [ablate(short, Workspace(work), machine, only)]
    )


@app.command()
def morph(
    work: Work,
    report: Report,
    weights: Weights = SHIPPED_WEIGHTS,
    calls: Annotated[list[Path] | None, Option(metavar="CALLS.csv", help="Labelled calls; may be repeated.")] = None,
    models: Models = Size.SMALL,
    facemorpher: Annotated[
        Path | None, Option(metavar="FOLDER", help="That package's own folder, to morph London's photos with it too.")
    ] = None,
) -> None:
    """Measure morph detection on the workspace's test people, beside the paper's baselines."""
    from training.data.workspace import Workspace
    from training.morph.evaluation import evaluate_morphs

    _publish(
        report,
        "Morph detection on test people",
        lambda: evaluate_morphs(Workspace(work), weights, calls or [], models, facemorpher),
    )


def _engine(weights: Path, size: Size) -> "Engine":
    from monitor.inference.engine import Engine

    return Engine(identity_model="builtin", models=size, weights=weights, device="cpu")


@app.command()
def documents(work: Work, report: Report, weights: Weights = SHIPPED_WEIGHTS, models: Models = Size.SMALL) -> None:
    """Measure references that are printed on mock identity documents, on London's test people or else your own."""
    from training.data.packing import listed_photos
    from training.data.workspace import Workspace
    from training.documents.evaluation import evaluate_documents

    photos = listed_photos(Workspace(work), "test")
    photos = [each for each in photos if each.source == "london"] or photos
    _publish(report, "Documents of test people", lambda: evaluate_documents(photos, _engine(weights, models)))


@app.command()
def cover(work: Work, report: Report, weights: Weights = SHIPPED_WEIGHTS, models: Models = Size.SMALL) -> None:
    """Measure false alerts of validation people with glasses, and under drawn masks."""
    from training.cover.evaluation import evaluate_cover
    from training.data.packing import listed_photos
    from training.data.workspace import Workspace

    photos = listed_photos(Workspace(work), "val")
    _publish(report, "Glasses and masks", lambda: evaluate_cover(photos, _engine(weights, models)))


@app.command()
def over_time(
    calls: Annotated[Path, Argument(metavar="CALLS.csv", help="Labelled calls with `driver` and `method` columns.")],
    report: Report,
    method: Annotated[str, Option(help="The swaps that are switched on.")] = "Deepfakes",
    weights: Weights = SHIPPED_WEIGHTS,
    models: Models = Size.SMALL,
) -> None:
    """Measure how soon a swap in the middle of a call alerts, and frozen or repeated footage."""
    from monitor.pipeline.replay import Replayer
    from training.swap.over_time import evaluate_over_time

    _publish(report, "Over time", lambda: evaluate_over_time(calls, method, Replayer(_engine(weights, models), 5, 1)))


@app.command()
def lfw(
    folder: Annotated[Path, Argument(help="The folder with pairs.txt and photos.")],
    identity_model: Annotated[str, Option(metavar="builtin|sface|FOLDER")] = "builtin",
) -> None:
    """Measure the identity model's ten-fold accuracy on LFW, through the path that the service runs."""
    from training.identity.lfw import ten_fold_accuracy

    mean, deviation = ten_fold_accuracy(folder, identity_model)
    out.print(f"LFW ten-fold accuracy: {mean:.2%} ± {deviation:.2%}")


@app.command()
def liveness(
    parts: Annotated[list[Part], Argument(help="What to measure; see docs/liveness.md.")],
    public: Annotated[tuple[Path, Path], Option(metavar="DATA LISTS", help="The public research sets.")],
    portrait: Annotated[
        list[Path] | None, Option(metavar="PHOTO", help="Also render this head; may be repeated.")
    ] = None,
    models: Models = Size.SMALL,
) -> None:
    """Measure passive liveness, the challenge, and the pose and mouth measures that it rests on."""
    from training.liveness import challenges, measures, passive, turns
    from training.liveness.material import Material

    figures: dict[Part, Callable[[Material], Iterable[str]]] = {
        Part.MEASURES: measures.measures,
        Part.PHOTOS: passive.photos,
        Part.TALKERS: passive.talkers,
        Part.LISTENERS: passive.listeners,
        Part.CALLS: passive.calls,
        Part.OBEYING: challenges.obeying,
        Part.CYCLING: challenges.cycling,
        Part.RECORDINGS: challenges.recordings,
        Part.TURNS: partial(turns.turns, size=models),
    }
    if missing := next((each for each in public if not each.is_dir()), None):
        raise InputError(f"{missing}: there is no such folder.")
    material = Material(*public, portrait or [])
    for part in parts:
        for line in figures[part](material):
            out.print(line)


def _run() -> None:
    try:
        app()
    except ModuleNotFoundError as error:
        raise InputError(f"unmask-train lacks {error.name}: {needs_extra('train')}") from error


def main() -> None:
    run_command(_run)


if __name__ == "__main__":
    main()
