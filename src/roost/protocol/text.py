"""Text from outside: its length is checked before anything else is done with it."""

import re
import unicodedata
from typing import Literal

from roost.protocol.errors import InvalidRequest

# Normalizing a run of combining marks takes quadratic time with the GIL held: 4 s for 64,000 of them.
MAX_NAME_CHARS = 4096
_LONG_HOST = re.compile(r"[^/]*+/[\t\r\n]*+/[^/?#]{1024}")  # `urlsplit` drops tabs and line breaks


def check_length(text: str, what: str) -> None:
    """For a path, a name or the like. `what` begins the error's sentence, as in "A path"."""
    if len(text) > MAX_NAME_CHARS:
        raise InvalidRequest(f"{what} may be at most {MAX_NAME_CHARS} characters.")


def check_host_length(url: str) -> None:
    """Call before parsing a URL, since `urlsplit` and IDNA normalize its host. Raises ValueError."""
    if _LONG_HOST.match(url):
        raise ValueError("the host is too long")


def normalized(form: Literal["NFC", "NFD", "NFKC"], text: str, what: str) -> str:
    check_length(text, what)
    return unicodedata.normalize(form, text)
