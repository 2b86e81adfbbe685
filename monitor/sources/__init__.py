"""The ways in. Each yields pictures with their time."""
