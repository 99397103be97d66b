"""Text that a person saved, or piped in."""

import sys
from pathlib import Path
from typing import BinaryIO

from roost.cli.messages import Exit, Failed
from roost.tools.documents import text
from roost.tools.documents.document import Unreadable
from roost.transcript.escaping import one_line

MAX_BYTES = 8 * 1024 * 1024


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return _read(file, str(path))
    except OSError as error:
        raise Failed(Exit.MISTAKE, f"{path}: {error.strerror}") from None


def standard_input() -> str:
    return _read(sys.stdin.buffer, "Standard input")


def _read(file: BinaryIO, name: str) -> str:
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise Failed(Exit.MISTAKE, f"{name} is larger than {MAX_BYTES // 1024**2} MiB.")
    try:
        found = text.decode(data)
    except Unreadable:
        raise Failed(
            Exit.MISTAKE, f"{name} is not text in an encoding that Roost knows. Save it as UTF-8."
        ) from None
    if not found.is_plain_unicode:
        warning = f"Warning: {name} was read as {found.encoding}. If that is wrong, save it as UTF-8."
        print(one_line(warning), file=sys.stderr)
    return text.with_plain_newlines(found.text)
