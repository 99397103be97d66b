"""Text that a person saved, or piped in."""

import sys
from pathlib import Path
from typing import BinaryIO

from roost.cli.messages import Exit, Failed
from roost.tools.documents import text
from roost.tools.documents.document import Unreadable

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
        return text.with_plain_newlines(text.decode(data).text)
    except Unreadable:
        raise Failed(
            Exit.MISTAKE, f"{name} is not text in UTF-8, UTF-16 or CP932. Save it as UTF-8."
        ) from None
