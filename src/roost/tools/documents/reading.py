"""Shows a file to a model: as an image, or as one page of its text."""

import asyncio
import hashlib
from collections.abc import AsyncIterator
from contextlib import aclosing

from pydantic import BaseModel, Field

from roost.security.redaction import Redactor
from roost.tools import results
from roost.tools.documents import formats, subprocess_reader
from roost.tools.documents.formats import MAX_BYTES
from roost.tools.documents.text import STEP, Unreadable
from roost.tools.failure import Failure
from roost.tools.source import Output, Scope

_NOTE_CHARS = 200
_CACHED_DOCUMENTS = 4

# Recent documents' text by digest, oldest first, so that each page does not parse the document again.
_texts: dict[bytes, str] = {}


class Paging(BaseModel):
    """The arguments that every tool which reads a file has, beside the one that names it."""

    offset: int = Field(1, ge=0, description="The first line to show. Lines count from 1.")
    limit: int = Field(2000, ge=1, description="The most lines to show.")
    column: int = Field(1, ge=0, description="Where to start in the first line, if it is very long.")
    encoding: str = Field("", max_length=40, description="Leave out, unless the text cannot be read.")


def check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise Failure(f"{name} is too large to read: {size:,} bytes, and the limit is {MAX_BYTES:,}.")


async def read(name: str, data: bytes, paging: Paging, scope: Scope, max_chars: int) -> Output:
    """`max_chars` is the setting for a result's size. Raises Failure."""
    return await show(name, data, paging, results.room(scope, max_chars), scope.keyring.redactor)


async def show(name: str, data: bytes, paging: Paging, room: int, redactor: Redactor) -> Output:
    check_size(name, len(data))
    if formats.kind(data) == "image":
        return Output([f"{name} is an image.", data])
    try:
        text = await text_of(data, paging.encoding)
    except Unreadable as why:
        raise Failure(f"{name} cannot be read. {why}") from None
    room = max(room - _NOTE_CHARS, _NOTE_CHARS)
    # Redact before cutting the page, since the cut could split a secret.
    return Output([await asyncio.to_thread(lambda: _page(redactor.text(text), paging, room))])


async def text_of(data: bytes, encoding: str | None = None) -> str:
    """The text of a text file or a document, with `\\n` for every line ending. Raises Unreadable."""
    if formats.kind(data) not in ("pdf", "office"):
        return await asyncio.to_thread(formats.plain_text, data, encoding)

    digest = await asyncio.to_thread(lambda: hashlib.sha256(data).digest())
    _texts[digest] = text = _texts.pop(digest, None) or await _parsed(data)
    if len(_texts) > _CACHED_DOCUMENTS:
        del _texts[next(iter(_texts))]
    return text


async def _parsed(data: bytes) -> str:
    async def one_file() -> AsyncIterator[tuple[str, bytes]]:
        yield "", data

    async with aclosing(subprocess_reader.answers(one_file())) as answers:
        answer = await anext(answers)
    if "unreadable" in answer:
        raise Unreadable(answer["unreadable"])
    return str(answer["text"])


def _page(text: str, paging: Paging, room: int) -> str:
    if not text or text.isspace():
        return "[The file is empty.]"
    breaks = sum(text.count("\n", at, at + STEP) for at in range(0, len(text), STEP))
    first, total = max(paging.offset, 1), breaks + (not text.endswith("\n"))
    if first > total:
        raise Failure(f"The file ends at line {total}, so offset {first} is past its end.")
    line_start = _after_lines(text, 0, first - 1)
    start = min(line_start + max(paging.column - 1, 0), _after_lines(text, line_start, 1) - 1)
    window = text[start : start + room]
    page = window[: _after_lines(window, 0, paging.limit)]
    if start + len(page) == len(text):
        return page
    if "\n" not in page:
        column = start + len(page) - line_start + 1
        return f"{page}\n[Line {first} of {total} goes on. Read again with offset={first}, column={column}.]"
    page = page[: page.rindex("\n") + 1]
    following = first + page.count("\n")
    return f"{page}[Lines {first}-{following - 1} of {total}. For more, read again with offset={following}.]"


def _after_lines(text: str, position: int, count: int) -> int:
    for _ in range(count):
        if not (position := text.find("\n", position) + 1):
            return len(text)
    return position
