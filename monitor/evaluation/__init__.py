"""Figures from labelled calls, and benchmarks."""
