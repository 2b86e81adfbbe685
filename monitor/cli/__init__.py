"""The `unmask` command: `commands` declares each one, and imports the module that does its work when it is called."""

from monitor.cli.commands import main

__all__ = ["main"]
