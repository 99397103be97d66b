"""The command line's errors and exit codes, and `tell` for its progress."""

from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from roost.transcript.escaping import one_line


def tell(message: str) -> None:
    print(message, flush=True)


class CommandError(Exception):
    """The command could not do its work."""

    exit_code = 1


class BadSetting(CommandError):
    """A flag or a variable has a value that cannot be used."""

    exit_code = 2


class Exit(IntEnum):
    """Scripts depend on these, and docs/reference/commands.md lists them."""

    FAILED = 1
    MISTAKE = 2
    NOT_ALLOWED = 3
    NOT_FOUND = 4
    CONFLICT = 5
    UNREACHABLE = 6
    RUN_FAILED = 7
    WAITING = 8
    DIFFERS = 9


class Failed(CommandError):
    def __init__(self, exit_code: Exit, message: str) -> None:
        super().__init__(message)
        self.exit_code = exit_code


class Mistake(NamedTuple):
    file: Path
    line: int
    message: str


class Mistakes(CommandError):
    """Mistakes in a file, each printed as `file:line: message` so that an editor can jump to it."""

    exit_code = Exit.MISTAKE

    def __init__(self, *found: Mistake) -> None:
        self.found = sorted(set(found))
        lines = [one_line(f"{file}:{line}: {message}") for file, line, message in self.found]
        super().__init__("\n".join(lines if len(lines) == 1 else [f"{len(lines)} mistakes.", *lines]))
