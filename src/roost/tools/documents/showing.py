"""Shows a file to a model: as an image, or as a page of its text with what a reader should know of it."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from uuid import UUID

from roost.security.redaction import Redactor
from roost.tools import results
from roost.tools.documents import kinds, paging
from roost.tools.documents.document import Document, File, Section, Unreadable
from roost.tools.documents.kinds import MAX_BYTES, Kind
from roost.tools.documents.paging import Paging
from roost.tools.documents.reader import Documents, Reader
from roost.tools.failure import Failure
from roost.tools.source import Output, Scope

SCANS_AT_ONCE = 4
_NOTE_CHARS = 200
_MAX_NOTE_CHARS = 1000
_WITH_PAGES: Sequence[Kind] = ("pdf", "tiff")
_SOURCE_NOTE = '[This is what a browser shows. For the source, read again with encoding="auto".]'


def check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise Failure(f"{name} is too large to read: {size:,} bytes, and the limit is {MAX_BYTES:,}.")


@dataclass(frozen=True, slots=True)
class Viewer:
    """Shows files to the model of one session."""

    documents: Documents
    workspace_id: UUID
    session_id: UUID
    redactor: Redactor
    room: int  # for a result, in characters
    can_see: bool

    @classmethod
    def of(cls, documents: Documents, scope: Scope, max_chars: int) -> "Viewer":
        """`max_chars` is the setting for a result's size."""
        room, redactor = results.room(scope, max_chars), scope.keyring.redactor
        return cls(documents, scope.workspace_id, scope.session_id, redactor, room, scope.can_see)

    def reader(self) -> aclosing[Reader]:
        return aclosing(Reader(self.documents, self.workspace_id, self.session_id))

    async def show(self, name: str, data: bytes, asked: Paging) -> Output:
        """Raises Failure."""
        check_size(name, len(data))
        kind, file = kinds.kind_of(name, data), File(name, data)
        if asked.encoding and kind in ("text", "html", "mail", "rtf"):
            kind, file = "text", File(name, data, None if asked.encoding == "auto" else asked.encoding)
        elif kind == "zip" and asked.encoding not in ("", "auto"):  # for its members' names
            file = File(name, data, asked.encoding)
        if kind == "image":
            return Output([f"{name} is an image.", data])
        try:
            async with self.reader() as reader:
                if asked.page and kind in _WITH_PAGES:
                    return Output(await self._picture(reader, kind, file, asked.page))
                return Output(await self._text(reader, kind, file, asked))
        except Unreadable as why:
            raise Failure(f"{name} cannot be read. {why}") from None

    async def whole(self, file: File) -> list[str | bytes]:
        """All of a file that a tool has returned, which the model cannot ask for again. Never fails."""
        kind = kinds.kind_of(file.name, file.data)
        if kind == "image":
            return [file.data]
        try:
            async with self.reader() as reader:
                document = await reader.read(kind, file)
                text = await asyncio.to_thread(document.markdown.decode)
                pictures = await self._scans(reader, kind, file, document.sections)
        except Unreadable as why:
            return [f"[It was left out, since it cannot be read. {why}]"]
        return [*_notes(document), text.removesuffix("\n") or "[It has no text.]", *pictures]

    async def _text(self, reader: Reader, kind: Kind, file: File, asked: Paging) -> list[str | bytes]:
        document = await reader.read(kind, file)
        notes = [_bounded(self.redactor.text(note)) for note in _notes(document)]
        if kind == "html":
            notes.append(_SOURCE_NOTE)
        if asked.page:
            notes.append("[Only a PDF's pages can be shown as pictures, so this is the text.]")
        if asked.offset > 1 and (locator := document.locator_of(asked.offset)):
            notes.append(f"[Line {asked.offset} is in {locator}.]")

        scans = [each for each in document.sections if each.is_scan and each.line >= asked.offset]
        if self.can_see and len(scans) > SCANS_AT_ONCE:  # so that reading on shows the next ones
            lines = scans[SCANS_AT_ONCE].line - max(asked.offset, 1)
            asked = asked.model_copy(update={"limit": min(asked.limit, lines)})
        room = self.room - sum(map(len, notes)) - _NOTE_CHARS * (2 if scans else 1)
        page = await asyncio.to_thread(
            paging.cut, document.markdown, asked, max(room, _NOTE_CHARS), self.redactor
        )
        shown = [each for each in scans if each.line in page.lines]
        return [*notes, page.text, *await self._scans(reader, kind, file, shown)]

    async def _scans(
        self, reader: Reader, kind: Kind, file: File, sections: Sequence[Section]
    ) -> list[str | bytes]:
        pages = [int(each.locator.name) for each in sections if each.is_scan and each.locator]
        if pages and not self.can_see:
            return ["[Scanned pages are left out. This model cannot see images.]"]
        pieces: list[str | bytes] = []
        for page in pages[:SCANS_AT_ONCE]:
            try:
                pieces += await self._picture(reader, kind, file, page)
            except Unreadable as why:
                pieces.append(f"[Page {page} cannot be shown. {why}]")
        if len(pages) > SCANS_AT_ONCE:
            pieces.append(f"[Only the first {SCANS_AT_ONCE} of {len(pages):,} scanned pages are shown.]")
        return pieces

    async def _picture(self, reader: Reader, kind: Kind, file: File, page: int) -> list[str | bytes]:
        if self.redactor:
            markdown = (await reader.read(kind, file)).markdown
            if await asyncio.to_thread(lambda: self.redactor.finds(markdown.decode())):
                raise Unreadable("It holds a secret, which a picture would show. Read its text.")
        return [f"[Page {page}, as a picture:]", await reader.child.render(kind, file.data, page)]


def _notes(document: Document) -> Iterator[str]:
    if document.notes:
        yield f"[{' '.join(document.notes)}]"
    if document.left_out:
        yield f"[Left out of this text: {'; '.join(document.left_out)}.]"


def _bounded(note: str) -> str:
    return note if len(note) <= _MAX_NOTE_CHARS else f"{note[:_MAX_NOTE_CHARS]}… and more.]"
