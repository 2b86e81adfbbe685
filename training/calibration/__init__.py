"""Simulates validation calls and fits the limits on them."""
