"""Finds lines in files. The pattern runs in a child process, where it can be ended."""

from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing
from typing import Any

from pydantic import Field

from roost.protocol.errors import NotFound
from roost.tools.documents import apart, formats
from roost.tools.documents.text import Unreadable
from roost.tools.functions.package import Call
from roost.tools.functions.platform import places
from roost.tools.functions.platform.native import Arguments, on_disk
from roost.tools.functions.platform.places import Place
from roost.tools.source import Failure, Output

MAX_MATCHES = 200

_LINE_CHARS = 300
_NOTES_CHARS = 600


class Search(Arguments):
    """Finds the lines that hold some text, in text, PDF, Word and Excel files. Gives `path:line: text`."""

    pattern: str = Field(min_length=1, max_length=1000, description="Text, or a Python regular expression.")
    path: str = Field("", description="A file or folder. Leave out to search everywhere.")
    match_case: bool = False


async def search(call: Call, asked: Search) -> Output:
    tops = await on_disk(lambda: places.starts(call.volume, asked.path))
    lines: list[str] = []
    notes: list[str] = []
    skipped: list[str] = []
    room, finished = call.room - _NOTES_CHARS, True

    async def files() -> AsyncIterator[tuple[str, bytes]]:
        found = _contents(tops, skipped)
        while file := await on_disk(lambda: next(found, None)):
            yield file

    try:
        async with aclosing(apart.answers(files(), (asked.pattern, asked.match_case))) as answers:
            async for answer in answers:
                if "invalid" in answer:
                    notes.append(f"The pattern was taken as plain text only: {answer['invalid']}.")
                elif "unreadable" in answer:
                    skipped.append(answer["name"])
                elif len(lines) < MAX_MATCHES and (not lines or room > 0):
                    lines.append(_line(call, answer))
                    room -= len(lines[-1]) + 1
                else:
                    notes.append("There are more matches. Narrow the pattern or the path.")
                    break
    except Unreadable as why:
        notes.append(f"The search was not finished. {why} Simplify the pattern, or narrow the path.")
        finished = False
    if skipped:
        more = f" and {len(skipped) - 3} more" if len(skipped) > 3 else ""
        notes.append(f"Not searched, being too large or not text: {', '.join(skipped[:3])}{more}.")
    none = ["No line matches."] if finished else []
    return Output([*(lines or none), *(f"[{note}]" for note in notes)], is_error=not (finished or lines))


def _contents(tops: list[Place], skipped: list[str]) -> Iterator[tuple[str, bytes]]:
    for top in tops:
        inside = (place for place, entry in top.below() if entry.kind == "file")
        for place in inside if top.kind() == "dir" else [top]:
            try:
                data = place.read()
            except (Failure, NotFound):
                skipped.append(str(place))
            else:
                if formats.kind(data) != "image":
                    yield str(place), data


def _line(call: Call, match: dict[str, Any]) -> str:
    text, where = call.redactor.text(match["text"]), f"{match['name']}:{match['line']}"
    if len(text) <= _LINE_CHARS:
        return f"{where}: {text}"
    start = max(min(match["at"], len(text)) - _LINE_CHARS // 3, 0)
    return f"{where} (column {match['column']}): …{text[start : start + _LINE_CHARS]}…"
