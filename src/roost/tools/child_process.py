"""How Roost starts one of its own modules as a program that works on untrusted input."""

import os
import sys
from types import ModuleType


def command(module: ModuleType) -> list[str]:
    return [sys.executable, "-P", "-m", module.__name__]


def environment() -> dict[str, str]:
    """Without Roost's settings, which hold secrets."""
    return {name: value for name, value in os.environ.items() if name.startswith(("PYTHON", "HOME"))}
