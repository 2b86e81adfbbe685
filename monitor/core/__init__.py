"""Types, errors, names and settings."""
