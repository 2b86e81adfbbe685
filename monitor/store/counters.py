"""The names of the counters that several kinds of record bump."""

REVISION = "alerts"
"""Every change to an alert."""
REVOCATIONS = "revocations"
"""The end of any token, and a change to one."""
