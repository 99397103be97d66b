"""The one reader of files, for attachments, the volume, skills and MCP results."""

import asyncio
import hashlib
from collections.abc import Hashable
from io import BytesIO
from uuid import UUID
from weakref import WeakValueDictionary

from roost.tools.documents import text
from roost.tools.documents.cache import DocumentCache, Entry
from roost.tools.documents.child_client import ChildClient, Interrupted
from roost.tools.documents.document import Document, File, Unreadable
from roost.tools.documents.kinds import Kind
from roost.tools.documents.matching import Match, Pattern

CHILDREN = 4
CHILDREN_OF_A_SESSION = 2  # so that its slow files or patterns do not keep all others waiting
_HASHED_ON_THE_LOOP_BYTES = 64 * 1024


class Documents:
    """What all sessions share."""

    def __init__(self) -> None:
        self.cache = DocumentCache()
        self.slots = asyncio.Semaphore(CHILDREN)
        self.shares: WeakValueDictionary[UUID, asyncio.Semaphore] = WeakValueDictionary()
        self.parsing: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()


class Reader:
    """Reads files for one tool call, with one child process at most. Its methods raise `Unreadable`."""

    def __init__(self, shared: Documents, workspace_id: UUID, session_id: UUID) -> None:
        share = shared.shares.setdefault(session_id, asyncio.Semaphore(CHILDREN_OF_A_SESSION))
        self.child = ChildClient(share, shared.slots)
        self._shared = shared
        self._workspace_id = workspace_id
        self._session_id = session_id

    async def read(self, kind: Kind, file: File) -> Document:
        return _document(await self._entry(await self._key(kind, file), kind, file))

    async def search(
        self, kind: Kind, file: File, pattern: Pattern, most: int
    ) -> tuple[Document, list[Match]]:
        key = await self._key(kind, file)
        document = _document(entry := await self._entry(key, kind, file))
        if pattern.match_case:
            form = await self.child.search_form(document.markdown, match_case=True)
        elif entry.search_form is not None:
            form = entry.search_form
        else:
            form = entry.search_form = await self.child.search_form(document.markdown, match_case=False)
            self._shared.cache.keep(key, entry, self._session_id)
        return document, await self.child.find(document.markdown, form, pattern, kind, most)

    async def aclose(self) -> None:
        await self.child.aclose()

    async def _key(self, kind: Kind, file: File) -> Hashable:
        """Workspaces share nothing, or the time of a read would show that another has the same file."""
        is_small = len(file.data) <= _HASHED_ON_THE_LOOP_BYTES
        digest = hashlib.sha256(file.data) if is_small else await asyncio.to_thread(hashlib.sha256, file.data)
        return self._workspace_id, digest.digest(), kind, file.encoding, file.url

    async def _entry(self, key: Hashable, kind: Kind, file: File) -> Entry:
        lock = self._shared.parsing.setdefault(key, own := asyncio.Lock())
        if lock is not own:
            await self.child.aclose()  # the call that has the lock, or gets it next, may need a slot
        async with lock:
            entry = self._shared.cache.get(key) or Entry(await self._parse(kind, file))
            self._shared.cache.keep(key, entry, self._session_id)
            return entry

    async def _parse(self, kind: Kind, file: File) -> Document | str:
        try:
            return await (asyncio.to_thread(_plain, file) if kind == "text" else self.child.parse(kind, file))
        except Interrupted:
            raise
        except Unreadable as why:
            return str(why)


def _document(entry: Entry) -> Document:
    if isinstance(entry.parsed, str):
        raise Unreadable(entry.parsed)
    return entry.parsed


def _plain(file: File) -> Document:
    content, notes = text.read(file)
    encoded = BytesIO()
    for at in range(0, len(content), text.STEP):
        encoded.write(content[at : at + text.STEP].encode(errors="replace"))
    return Document(encoded.getvalue(), notes=tuple(note.text for note in notes))
