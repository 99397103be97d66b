"""The `roost` command."""

from roost.cli.commands import main

__all__ = ["main"]
