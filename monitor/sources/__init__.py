"""The ways in. Each yields the typed events of `events`, and knows nothing of sessions."""
