"""The options that several commands take. Importing this is quick."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from monitor.core.errors import InputError

if TYPE_CHECKING:
    from monitor.core.settings import Settings
    from monitor.inference.engine import Engine
    from monitor.store.store import Store

Config = Annotated[Path | None, Option(metavar="FILE", envvar="UNMASK_CONFIG", help="Settings, as TOML.")]
Data = Annotated[Path | None, Option(metavar="DIR", help="Where people and alerts are stored.")]
IdentityModel = Annotated[
    str | None,
    Option(metavar="builtin|sface|FOLDER", help="By default SFace, or the built-in model where SFace cannot be had."),
]
Models = Annotated[
    str | None,
    Option(metavar="auto|small|base|large", help="The swap and driver networks. By default base, and large on CUDA."),
]


def settings_from(config: Path | None, **flags: object) -> "Settings":
    from monitor.core.settings import load_settings

    return load_settings(config, **flags)


def stored(settings: "Settings") -> "closing[Store]":
    from monitor.store.store import Store

    return closing(Store(settings))


@contextmanager
def opened(settings: "Settings") -> Iterator[tuple["Store", "Engine"]]:
    from monitor.inference.engine import Engine

    engine = Engine.from_settings(settings)
    with stored(settings) as store:
        yield store, engine


def check_output(file: Path | None, *inputs: Path | None) -> None:
    """Refuses before the long run, and not after it."""
    if file and (file.is_dir() or not file.parent.is_dir()):
        raise InputError(f"{file}: nothing can be written there. Name a file in a folder that exists.")
    if file and any(each and each.resolve() == file.resolve() for each in inputs):
        raise InputError(f"{file}: the command reads or writes it already. Name another file.")
