"""Results go to standard output; progress, warnings and errors to standard error."""

import io
import logging
import sys
from collections.abc import Callable

from rich.console import Console
from rich.progress import Progress

from monitor.core.errors import InputError
from monitor.core.names import printable

BAD_INPUT, CRASH = 2, 3
# Names come from users, so nothing in them is markup.
out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def progress() -> Progress:
    return Progress(console=err, transient=True, disable=not err.is_terminal, redirect_stdout=sys.stdout.isatty())


def run_command(app: Callable[[], object]) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a name that the encoding cannot hold is escaped
    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    try:
        app()
    except InputError as error:
        err.print(printable(str(error)))
        sys.exit(BAD_INPUT)
    except Exception:
        logging.exception("Unmask failed.")
        sys.exit(CRASH)  # Python's own 1 would read as "alert"
