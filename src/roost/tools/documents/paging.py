"""Cuts one page from a text, and says how to get the next."""

import codecs
from typing import NamedTuple

from pydantic import BaseModel, Field

from roost.security.redaction import Redactor
from roost.tools.documents.text import STEP
from roost.tools.failure import Failure


class Paging(BaseModel):
    """The arguments that every tool which reads a file has, beside the one that names it."""

    offset: int = Field(1, ge=0, description="The first line to show. Lines count from 1.")
    limit: int = Field(2000, ge=1, description="The most lines to show.")
    column: int = Field(1, ge=0, description="Where to start in the first line, if it is very long.")
    encoding: str = Field("", max_length=40, description="Leave out, unless the text looks wrong.")
    page: int = Field(0, ge=0, le=1_000_000, description="Shows this page of a PDF as a picture instead.")


class Page(NamedTuple):
    text: str
    lines: range  # those of which it shows anything


def cut(data: bytes, paging: Paging, room: int, redactor: Redactor) -> Page:
    """Slow. It redacts first, since a cut could split a secret."""
    steps = (data[at : at + STEP] for at in range(0, len(data), STEP))
    text = redactor.text("".join(codecs.iterdecode(steps, "utf-8")))
    if not text or text.isspace():
        return Page("[The file has no text.]" if data else "[The file is empty.]", range(0))
    breaks = sum(text.count("\n", at, at + STEP) for at in range(0, len(text), STEP))
    first, total = max(paging.offset, 1), breaks + (not text.endswith("\n"))
    if first > total:
        raise Failure(f"The file ends at line {total}, so offset {first} is past its end.")
    line_start = _after_lines(text, 0, first - 1)
    start = min(line_start + max(paging.column - 1, 0), _after_lines(text, line_start, 1) - 1)
    window = text[start : start + room]
    page = window[: _after_lines(window, 0, paging.limit)]
    if start + len(page) == len(text):
        return Page(page, range(first, total + 1))
    if "\n" not in page:
        column = start + len(page) - line_start + 1
        more = f"[Line {first} of {total} goes on. Read again with offset={first}, column={column}.]"
        return Page(f"{page}\n{more}", range(first, first + 1))
    page = page[: page.rindex("\n") + 1]
    following = first + page.count("\n")
    more = f"[Lines {first}-{following - 1} of {total}. For more, read again with offset={following}.]"
    return Page(page + more, range(first, following))


def _after_lines(text: str, position: int, count: int) -> int:
    while position < len(text) and (in_step := text.count("\n", position, position + STEP)) < count:
        position, count = position + STEP, count - in_step
    for _ in range(count):
        if not (position := text.find("\n", position) + 1):
            return len(text)
    return position
