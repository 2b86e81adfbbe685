"""The networks, their weights, and the picture operations that training and serving share."""

import os

# Both libraries read these once, on import, and every entry point imports this package first.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
