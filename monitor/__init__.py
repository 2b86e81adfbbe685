"""The service and the `unmask` command."""

import models  # noqa: F401  (turns the dependencies' telemetry off before anything imports them)
