"""The `unmask-train` command: data, synthesis, training, export and calibration."""

import models  # noqa: F401  (turns the dependencies' telemetry off before anything imports them)
