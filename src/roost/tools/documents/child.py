"""The program that reads documents and runs patterns, where running away harms nothing.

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


def _files() -> Iterator[tuple[str, bytes]]:
    while header := sys.stdin.buffer.readline():
        name, size = json.loads(header)
        yield name, sys.stdin.buffer.read(size)


def _answer(**fields: object) -> None:
    print(json.dumps(fields), flush=True)


def _search(name: str, text: str, pattern: re.Pattern[str]) -> None:
    for number, line in enumerate(StringIO(text), 1):
        if found := pattern.search(line := line.removesuffix("\n")):
            _answer(name=name, line=number, column=found.start(), text=line)


def main(pattern: str | None = None) -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_SECS, MAX_SECS))  # in case the server dies first
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    for name, data in _files():
        try:
            is_document = formats.kind(data) in ("pdf", "office")
            text = formats.document_text(data) if is_document else formats.plain_text(data)
        except Unreadable as why:
            _answer(name=name, unreadable=str(why))
            continue
        if pattern is None:
            _answer(name=name, text=text)
        else:
            _search(name, text, re.compile(json.loads(pattern)))


if __name__ == "__main__":
    main(*sys.argv[1:])
