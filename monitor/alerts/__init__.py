"""Alerts: stored first, then pushed."""
