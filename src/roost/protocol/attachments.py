"""Files that are uploaded to go with a message."""

import re
from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator

from roost.protocol.messages import Attachment

MAX_NAME_BYTES = 200
MAX_PER_MESSAGE = 20


def check_name(name: str) -> str:
    if re.search(r"[/\\\x00-\x1f\x7f]", name) or name in (".", ".."):
        raise ValueError("must be a file's name alone, with no folder, slash or control character")
    if not 1 <= len(name.encode()) <= MAX_NAME_BYTES:
        raise ValueError(f"must be 1 to {MAX_NAME_BYTES} bytes of UTF-8")
    return name


FileName = Annotated[str, AfterValidator(check_name)]


class Upload(Attachment):
    """A message that names it before `expires_at` makes it an attachment, under the same id."""

    expires_at: datetime
