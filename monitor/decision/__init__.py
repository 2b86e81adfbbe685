"""From the networks' readings to verdicts. Nothing here does I/O or reads a clock."""
