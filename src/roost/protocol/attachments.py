"""Files that are uploaded to go with a message."""

import posixpath
import re
from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator

from roost.protocol.messages import Attachment
from roost.protocol.text import check_length

MAX_NAME_BYTES = 200
MAX_PER_MESSAGE = 20
MAX_PER_SESSION = 10_000

_BARRED = re.compile(r"[/\\\x00-\x1f\x7f]")


def check_name(name: str) -> str:
    if not 1 <= len(name.encode()) <= MAX_NAME_BYTES:
        raise ValueError(f"must be 1 to {MAX_NAME_BYTES} bytes of UTF-8")
    if _BARRED.search(name) or name in (".", ".."):
        raise ValueError("must be a file's name alone, with no folder, slash or control character")
    return name


def fitted_name(name: str) -> str:
    """With no barred character, and cut to the limit before its extension."""
    check_length(name, "A file's name")
    stem, extension = posixpath.splitext(_BARRED.sub("_", name).encode(errors="replace"))
    if len(extension) > MAX_NAME_BYTES // 2:
        stem, extension = stem + extension, b""
    return stem[: MAX_NAME_BYTES - len(extension)].decode(errors="ignore") + extension.decode()


FileName = Annotated[str, AfterValidator(check_name)]


class Upload(Attachment):
    """A message that names it before `expires_at` makes it an attachment, under the same id."""

    expires_at: datetime
