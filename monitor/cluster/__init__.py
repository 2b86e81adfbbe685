"""Workers on Ray. `models`, `nodes` and `scaling` can be imported without it."""
