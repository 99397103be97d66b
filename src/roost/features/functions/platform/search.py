"""Finds lines in files. The pattern runs in a child process, which can be killed."""

from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import aclosing
from itertools import chain
from typing import Any

from pydantic import Field

from roost.features.functions.package import Call
from roost.features.functions.platform.native import Arguments, in_file_thread
from roost.features.volumes import paths
from roost.features.volumes.paths import VolumePath
from roost.protocol.errors import NotFound
from roost.tools.documents import formats, subprocess_reader
from roost.tools.documents.text import Unreadable
from roost.tools.failure import Failure
from roost.tools.source import Output

MAX_MATCHES = 200

_LINE_CHARS = 300
_NOTES_CHARS = 600


class Search(Arguments):
    """Finds the lines that hold some text, in text, PDF, Word and Excel files. Gives `path:line: text`."""

    pattern: str = Field(min_length=1, max_length=1000, description="Text, or a Python regular expression.")
    path: str = Field("", description="A file or folder. Leave out to search everywhere.")
    match_case: bool = False


async def search(call: Call, arguments: Search) -> Output:
    roots = await in_file_thread(lambda: paths.starts(call.volume, arguments.path))
    lines: list[str] = []
    notes: list[str] = []
    skipped: list[str] = []
    room, finished = call.room - _NOTES_CHARS, True
    try:
        async with aclosing(_answers(_files(roots), arguments)) as answers:
            async for answer in answers:
                if "invalid" in answer:
                    notes = [f"The pattern was taken as plain text only: {answer['invalid']}."]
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


def _files(roots: list[VolumePath]) -> Iterator[VolumePath]:
    for root in roots:
        inside = (location for location, entry in root.below() if entry.kind == "file")
        yield from inside if root.kind() == "dir" else [root]


async def _answers(files: Iterator[VolumePath], arguments: Search) -> AsyncGenerator[dict[str, Any]]:
    """A file that crashes the child is skipped, and a new child gets the files queued behind it."""
    waiting: deque[VolumePath] = deque()

    def take() -> tuple[str, bytes] | None:
        if location := next(files, None):
            waiting.append(location)
            return str(location), _contents(location)
        return None

    async def contents() -> AsyncIterator[tuple[str, bytes]]:
        while file := await in_file_thread(take):
            yield file

    while True:
        current = None
        try:
            async with aclosing(
                subprocess_reader.answers(contents(), (arguments.pattern, arguments.match_case))
            ) as answers:
                async for answer in answers:
                    if "begun" in answer:
                        current = waiting.popleft()
                    else:
                        yield answer
            return
        except subprocess_reader.Crashed as why:
            if current is None:
                raise
            yield {"name": str(current), "unreadable": str(why)}
            files = chain(list(waiting), files)
            waiting.clear()


def _contents(location: VolumePath) -> bytes:
    try:
        data = location.read()
    except (Failure, NotFound):
        return b"\0"  # the child then reports it, as it does any binary file
    return b"" if formats.kind(data) == "image" else data


def _line(call: Call, match: dict[str, Any]) -> str:
    text, where = call.redactor.text(match["text"]), f"{match['name']}:{match['line']}"
    if len(text) <= _LINE_CHARS:
        return f"{where}: {text}"
    start = max(min(match["at"], len(text)) - _LINE_CHARS // 3, 0)
    return f"{where} (column {match['column']}): …{text[start : start + _LINE_CHARS]}…"
