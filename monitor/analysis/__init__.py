"""Sampling, tracking, rolling evidence and verdicts. Nothing here does I/O or reads a clock."""
