"""The child process that reads documents and runs search patterns, under limits of time and memory.

A file arrives on stdin as a line of JSON, `[name, size]`, and then its bytes. An answer is a line of JSON.
"""

import json
import re
import resource
import sys
from collections.abc import Iterator
from io import StringIO

from roost.tools.documents import formats
from roost.tools.documents.text import Unreadable

MAX_MEMORY = 512 * 1024 * 1024
MAX_SECS = 30

_NEAR_CHARS = 20_000  # far more than is shown, so that a secret beside a match is whole when it is redacted


def _files() -> Iterator[tuple[str, bytes]]:
    while header := sys.stdin.buffer.readline():
        name, size = json.loads(header)
        yield name, sys.stdin.buffer.read(size)


def _answer(**fields: object) -> None:
    print(json.dumps(fields), flush=True)


def _patterns(pattern: str, match_case: bool) -> list[re.Pattern[str]]:
    """Also matches it as plain text, since a model that looks for `price (USD)` seldom escapes it."""
    flags = 0 if match_case else re.IGNORECASE
    patterns = [re.compile(re.escape(pattern), flags)]
    try:
        patterns.append(re.compile(pattern, flags))
    except (re.error, OverflowError, RecursionError) as error:
        _answer(invalid=str(error))
    return patterns


def _search(name: str, text: str, patterns: list[re.Pattern[str]]) -> None:
    for number, line in enumerate(StringIO(text), 1):
        line = line.removesuffix("\n")
        for pattern in patterns:
            if found := pattern.search(line):
                start = max(found.start() - _NEAR_CHARS, 0)
                near = line[start : found.start() + _NEAR_CHARS]
                _answer(name=name, line=number, column=found.start() + 1, text=near, at=found.start() - start)
                break


def main(search: str | None = None) -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_SECS + 5, MAX_SECS + 5))  # in case the server dies first
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":  # macOS does not enforce this limit
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    patterns = _patterns(*json.loads(search)) if search else []
    for name, data in _files():
        if patterns:
            _answer(begun=name)
        try:
            is_document = formats.kind(data) in ("pdf", "office")
            text = formats.document_text(data) if is_document else formats.plain_text(data)
        except Unreadable as why:
            _answer(name=name, unreadable=str(why))
            continue
        if patterns:
            _search(name, text, patterns)
        else:
            _answer(name=name, text=text)


if __name__ == "__main__":
    main(*sys.argv[1:])
