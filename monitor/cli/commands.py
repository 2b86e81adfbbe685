"""The `unmask` command. Each command imports what it needs when it is called, so that `--help` is instant."""

import asyncio
import os
import sys
from importlib import metadata
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from monitor.cli import store
from monitor.cli.options import Config, Data, IdentityModel, Models, check_output, settings_from
from monitor.cli.terminal import run_command
from monitor.core.errors import InputError

app = Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

app.add_typer(store.app)

Watchlist = Annotated[
    Path | None, Option(metavar="FOLDER", help="One photo a person, named by its file, to trace against.")
]
Json = Annotated[bool, Option("--json", help="Print JSON, and nothing else, on standard output.")]
_UNATTENDED_DEMO_S = 12


@app.command()
def demo(
    port: Annotated[int, Option(help="0 takes a free one.")] = 0,
    seconds: Annotated[
        float | None, Option(min=1, help="By default until Ctrl-C on a terminal, and 12 elsewhere.")
    ] = None,
) -> None:
    """Start the service and play a synthetic meeting into it."""
    from monitor.cli.demo import demo

    asyncio.run(demo(port, seconds or (None if sys.stdout.isatty() else _UNATTENDED_DEMO_S)))


@app.command()
def serve(
    host: Annotated[str | None, Option(help="The address to listen on; 127.0.0.1 by default.")] = None,
    port: Annotated[int | None, Option(help="8080 by default.")] = None,
    cluster: Annotated[
        str | None, Option(metavar="local|HOST:PORT", help="Run the workers on Ray: on this machine, or in a cluster.")
    ] = None,
    data: Data = None,
    config: Config = None,
    identity_model: IdentityModel = None,
    models: Models = None,
) -> None:
    """Watch live calls, and serve the dashboard."""
    from monitor.cli.serve import serve

    flags = {"host": host, "port": port, "cluster": cluster, "data": data, "identity_model": identity_model}
    flags["models"] = models
    asyncio.run(serve(settings_from(config, **flags)))


@app.command()
def node(
    cluster: Annotated[
        str | None, Option(metavar="HOST:PORT", help="The head node to join. Without it, this node is the head node.")
    ] = None,
    node_address: Annotated[
        str | None, Option(metavar="IP", help="This machine's private address. A head node is on 127.0.0.1 by default.")
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="The head node's.")] = 6379,
    cpus: Annotated[int | None, Option(min=0, help="The workers that it runs; by default one a core.")] = None,
    gpus: Annotated[int | None, Option(min=0, help="By default all.")] = None,
    config: Config = None,
) -> None:
    """Give this machine to a cluster."""
    from monitor.cli.serve import run_node

    if config:
        os.environ["UNMASK_CONFIG"] = str(config.resolve())  # its workers read it
    asyncio.run(run_node(settings_from(config, cluster=cluster, node_address=node_address), cluster, port, cpus, gpus))


@app.command()
def enroll(
    name: str,
    files: Annotated[list[Path], Argument(metavar="PHOTO_PDF_OR_VIDEO...")],
    watchlist: Annotated[bool, Option("--watchlist", help="Trace swaps against this person.")] = False,
    data: Data = None,
    config: Config = None,
    identity_model: IdentityModel = None,
    models: Models = None,
) -> None:
    """Store a person's reference pictures. If one is refused, none is stored."""
    from monitor.cli.enroll import enroll

    settings = settings_from(config, data=data, identity_model=identity_model, models=models)
    raise Exit(enroll(name, files, settings, watchlist=watchlist))


@app.command()
def replay(
    given: Annotated[list[Path] | None, Argument(metavar="VIDEO_PHOTO_OR_FOLDER...")] = None,
    reference: Annotated[
        list[Path] | None, Option(metavar="PHOTO", help="The claimed person; may be repeated.")
    ] = None,
    batch: Annotated[Path | None, Option(metavar="CALLS.csv", help="Calls to replay: id, clip, reference.")] = None,
    gallery: Annotated[
        bool, Option("--gallery", help="A view of many people: look for everyone enrolled, and for each --reference.")
    ] = False,
    claim: Annotated[
        list[str] | None, Option(metavar="FACE=NAME", help="With --gallery, whom a face claims to be; may be repeated.")
    ] = None,
    data: Data = None,
    watchlist: Watchlist = None,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Also write a self-contained report.")] = None,
    video: Annotated[Path | None, Option(metavar="FILE.mp4", help="Also write the frames with their verdicts.")] = None,
    require_verified: Annotated[bool, Option("--require-verified", help="Exit 1 unless all are verified.")] = False,
    as_json: Json = False,
    config: Config = None,
    identity_model: IdentityModel = None,
    models: Models = None,
) -> None:
    """Check recordings, stills or a batch. Exits 0 with no alert, 1 with an alert, 2 on bad input."""
    from monitor.cli.replay import Outputs, clips_in, replay_batch, replay_gallery, replay_many, replay_one

    settings, outputs = (
        settings_from(config, data=data, identity_model=identity_model, models=models),
        Outputs(report, video, as_json, require_verified),
    )
    clips = clips_in(given or [])
    clip = clips[0] if len(clips) == 1 else None
    check_output(report, *clips, batch, video, *reference or [])
    check_output(video, *clips, *reference or [])
    if (claim or data) and not gallery:
        raise InputError("--claim and --data are for a --gallery. Name one person's photo with --reference.")
    if clip and gallery and not batch:
        raise Exit(replay_gallery(clip, reference or [], claim or [], watchlist, settings, outputs))
    if clip and not batch:
        raise Exit(replay_one(clip, reference or [], watchlist, settings, outputs))
    if clips and not (batch or video or gallery):
        raise Exit(replay_many(clips, reference or [], watchlist, settings, outputs))
    if batch and not (clips or reference or video or gallery):
        raise Exit(replay_batch(batch, watchlist, settings, outputs))
    raise InputError("Name either recordings, with any --reference, or a --batch file. --gallery and --video take one.")


@app.command()
def receipt(
    file: Annotated[Path, Argument(metavar="RECEIPT")],
    key: Annotated[Path, Option(metavar="FILE.pem", help="The service's public key, from /api/receipt-key.")],
) -> None:
    """Check a receipt or an incident's signed export offline. Exits 2 if it is not valid, and 1 if not approved."""
    from monitor.cli.receipt import check_receipt

    raise Exit(check_receipt(file, key))


@app.command()
def evaluate(
    calls: Annotated[Path, Argument(metavar="CALLS.csv", help="A batch with a truth column.")],
    watchlist: Watchlist = None,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Also write figures, a plot and the mistakes.")
    ] = None,
    trade_off: Annotated[bool, Option("--trade-off", help="Also say what each error-rate setting would give.")] = False,
    as_json: Json = False,
    config: Config = None,
    identity_model: IdentityModel = None,
    models: Models = None,
) -> None:
    """Measure the error rates on labelled calls."""
    from monitor.cli.evaluate import evaluate

    settings = settings_from(config, identity_model=identity_model, models=models)
    evaluate(calls, watchlist, report, settings, as_json=as_json, with_trade_off=trade_off)


@app.command()
def calibrate(
    calls: Annotated[Path, Argument(metavar="CALLS.csv", help="Genuine calls: id, clip, reference, claimed.")],
    config: Config = None,
    identity_model: IdentityModel = None,
    models: Models = None,
) -> None:
    """Refit the alert limits on your own genuine calls, and print the setting that applies them."""
    from monitor.cli.calibrate import calibrate

    calibrate(calls, settings_from(config, identity_model=identity_model, models=models))


@app.command()
def bench(
    parts: Annotated[
        list[str] | None, Argument(metavar="PART...", help="See docs/commands.md. Most by default.")
    ] = None,
    size: Annotated[int | None, Option(min=10, help="The joins, watchlist entries, alerts or participants.")] = None,
    call: Annotated[
        tuple[Path, Path] | None, Option(metavar="VIDEO PHOTO", help="Measure on this call and reference.")
    ] = None,
    seconds: Annotated[float, Option(min=1, help="The length of the call.")] = 60,
    baseline: Annotated[Path | None, Option(metavar="FOLDER", help="YuNet and SFace; downloaded otherwise.")] = None,
    database: Annotated[str | None, Option(metavar="URL", help="An empty PostgreSQL database, for `crowd`.")] = None,
    as_json: Json = False,
    config: Config = None,
    identity_model: IdentityModel = None,
    models: Models = None,
) -> None:
    """Measure the cost of analysis, live streams and replay, beside OpenCV's and facenet-pytorch's."""
    from monitor.cli.bench import bench

    settings = settings_from(config, identity_model=identity_model or "builtin", models=models)
    bench(parts or [], size, call, seconds, baseline, database, settings, as_json=as_json)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"unmask {metadata.version('unmask')}")
        raise Exit


@app.callback()
def options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version, and exit.")] = False,
) -> None:
    """A real-time monitor against video-call fraud."""


def main() -> None:
    run_command(app)
