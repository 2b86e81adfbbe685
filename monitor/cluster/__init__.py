"""Workers on Ray. `nodes` and `scaling` can be imported without it."""
