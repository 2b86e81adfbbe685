"""The service, the `unmask` command, and the library that docs/library.md describes."""

from importlib import import_module
from typing import TYPE_CHECKING

import models  # noqa: F401  (turns the dependencies' telemetry off before anything imports them)

__all__ = ["AlertReport", "Analyzer", "Call", "CallReport", "FaceReport", "InputError", "Scores", "Update", "Verdict"]

if TYPE_CHECKING:
    from monitor.core.errors import InputError
    from monitor.core.verdicts import Scores, Verdict
    from monitor.library import Analyzer, Call, Update
    from monitor.pipeline.call_reports import AlertReport, CallReport, FaceReport
else:

    def __getattr__(name: str) -> object:
        """The networks' libraries take a second to import, which `unmask --help` must not wait for."""
        if name not in __all__:
            raise AttributeError(f"module 'monitor' has no attribute {name!r}")
        return getattr(import_module("monitor.pipeline.call_reports" if "Report" in name else "monitor.library"), name)
