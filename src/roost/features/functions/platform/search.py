"""Finds lines in the volume's files."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, field

from pydantic import Field

from roost.features.functions.package import Call
from roost.features.functions.platform.native import Arguments, in_file_thread
from roost.features.volumes import paths
from roost.features.volumes.paths import VolumePath
from roost.protocol.errors import NotFound
from roost.security.redaction import MARK, Redactor
from roost.tools.documents import kinds
from roost.tools.documents.document import Document, File, Unreadable
from roost.tools.documents.matching import Match, Pattern
from roost.tools.documents.reader import Documents, Reader
from roost.tools.failure import Failure
from roost.tools.source import Output

MAX_MATCHES = 200
SHARE_OF_TIME = 0.9  # of the call's limit, after which the search gives what it has found

_LINE_CHARS = 300
_NOTES_CHARS = 1200
_NAMED_FILES = 3
_READ_AT_ONCE = 50
_READ_AT_ONCE_BYTES = 2 * 1024 * 1024


class Search(Arguments):
    """Finds the lines that hold some text, in any file that `read` reads. Gives `path:line: text`."""

    pattern: str = Field(min_length=1, max_length=1000, description="Text, or a Python regular expression.")
    path: str = Field("", description="A file or folder. Leave out to search everywhere.")
    match_case: bool = False


async def search(documents: Documents, call: Call, arguments: Search) -> Output:
    roots = await in_file_thread(lambda: paths.starts(call.volume, arguments.path))
    async with call.viewer(documents).reader() as reader:
        run = _Run(call, reader, Pattern(arguments.pattern, arguments.match_case), call.room - _NOTES_CHARS)
        try:
            async with asyncio.timeout(call.clock.secs_left * SHARE_OF_TIME):
                await run.through(_files(roots))
        except TimeoutError:
            run.notes.append(
                f"Time ran out at {run.current}, so it and the later files were not searched."
                " The same search will get further, unless its pattern is what is slow."
            )
            return Output([*run.lines, *run.all_notes()], is_error=not run.lines)
    return Output([*(run.lines or ["No line matches."]), *run.all_notes()])


@dataclass(slots=True)
class _Run:
    call: Call
    reader: Reader
    pattern: Pattern
    room: int
    current: str = "the first file"
    lines: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    partly_read: list[str] = field(default_factory=list)

    async def through(self, files: Iterator[VolumePath]) -> None:
        try:
            await self.reader.child.check(self.pattern)
        except Unreadable as why:
            self.notes.append(f"The pattern was taken as plain text only: {why}.")
        while batch := await in_file_thread(lambda: _next_batch(files)):
            for self.current, data in batch:
                for line in await self._lines_of(self.current, data):
                    if len(self.lines) == MAX_MATCHES or (self.lines and self.room <= 0):
                        self.notes.append("There are more matches. Narrow the pattern or the path.")
                        return
                    self.lines.append(line)
                    self.room -= len(line) + 1

    def all_notes(self) -> Iterator[str]:
        yield from (f"[{note}]" for note in self.notes)
        if self.unreadable:
            yield f"[Not searched, being images, too large or unreadable: {_some(self.unreadable)}.]"
        if self.partly_read:
            yield f"[These have scans or other parts that were not searched: {_some(self.partly_read)}.]"

    async def _lines_of(self, name: str, data: bytes | None) -> list[str]:
        if data is None or (kind := kinds.kind_of(name, data)) == "image":
            self.unreadable.append(name)
            return []
        file, most = File(name, data), MAX_MATCHES + 1 - len(self.lines)
        try:
            document, matches = await self.reader.search(kind, file, self.pattern, most)
            if kind == "html" and not matches:  # whoever writes a page looks for its tags too
                name = f"{name} (source)"
                document, matches = await self.reader.search("text", file, self.pattern, most)
        except Unreadable:
            self.unreadable.append(self.current)
            return []
        if not document.is_whole:
            self.partly_read.append(self.current)
        if self.call.redactor and matches:
            return await in_file_thread(lambda: [self._line(name, document, each) for each in matches])
        return [self._line(name, document, each) for each in matches]

    def _line(self, name: str, document: Document, match: Match) -> str:
        text, locator = (
            _redacted(match, self.call.redactor).replace("\n", " "),
            document.locator_of(match.line),
        )
        where = [str(locator)] if locator else []
        if len(text) > _LINE_CHARS:
            start = max(min(match.at, len(text)) - _LINE_CHARS // 3, 0)
            text, where = f"…{text[start : start + _LINE_CHARS]}…", [*where, f"column {match.column}"]
        place = f" ({', '.join(where)})" if where else ""
        return f"{name}:{match.line}{place}: {text}"


def _redacted(match: Match, redactor: Redactor) -> str:
    """A secret may run over several lines. No part of it would be found in one of them alone."""
    before, near, after = map(redactor.text, (match.before, match.near, match.after))
    is_split = redactor.text(match.before + match.near + match.after) != before + near + after
    return MARK if is_split else near


def _files(roots: list[VolumePath]) -> Iterator[VolumePath]:
    for root in roots:
        inside = (location for location, entry in root.below() if entry.kind == "file")
        yield from inside if root.kind() == "dir" else [root]


def _next_batch(files: Iterator[VolumePath]) -> list[tuple[str, bytes | None]]:
    """Names and contents. A file that is too large or gone has None."""
    batch: list[tuple[str, bytes | None]] = []
    size = 0
    while len(batch) < _READ_AT_ONCE and size < _READ_AT_ONCE_BYTES and (location := next(files, None)):
        try:
            batch.append((str(location), data := location.read()))
            size += len(data)
        except (Failure, NotFound):
            batch.append((str(location), None))
    return batch


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _NAMED_FILES:,} more" if len(names) > _NAMED_FILES else ""
    return ", ".join(names[:_NAMED_FILES]) + more
