"""Parsed files by their content, so that each is parsed once. It is bounded in bytes and in time."""

import time
from collections import OrderedDict, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from uuid import UUID

from roost.tools.documents.document import Document

MAX_BYTES = 160 * 1024 * 1024  # the longest text fits, with its search form
IDLE_SECS = 3600  # in a cluster, a node may miss the message that a session was deleted
_ENTRY_BYTES = 1000
_ITEM_BYTES = 400  # a section, or a session that has read the file


@dataclass(slots=True)
class Entry:
    parsed: Document | str  # or why it cannot be read
    search_form: bytes | None = None
    sessions: set[UUID] = field(default_factory=set)
    used_at: float = 0
    counted: int = 0  # its share of the cache's size

    @property
    def size(self) -> int:
        size = _ENTRY_BYTES + len(self.search_form or b"") + _ITEM_BYTES * len(self.sessions)
        if isinstance(self.parsed, Document):
            size += len(self.parsed.markdown) + _ITEM_BYTES * sum(map(len, self.parsed[1:]))
        return size


class DocumentCache:
    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self.size = 0
        self._max_bytes = max_bytes
        self._entries: OrderedDict[Hashable, Entry] = OrderedDict()  # the least recently used first
        self._keys: defaultdict[UUID, set[Hashable]] = defaultdict(set)  # by session

    def get(self, key: Hashable) -> Entry | None:
        return self._entries.get(key)

    def keep(self, key: Hashable, entry: Entry, session_id: UUID) -> None:
        """Call it whenever a session uses an entry, and after the entry has grown."""
        if self._entries.get(key) is not entry:
            self._drop(key)
        self._entries[key] = entry
        self._entries.move_to_end(key)
        entry.sessions.add(session_id)
        self._keys[session_id].add(key)
        self.size += entry.size - entry.counted
        entry.counted, entry.used_at = entry.size, time.monotonic()
        while self.size > self._max_bytes:
            self._drop(next(iter(self._entries)))

    def forget(self, session_id: UUID) -> None:
        """Drops all that the session has read. Another session with the same file parses it again."""
        for key in list(self._keys.get(session_id, ())):
            self._drop(key)

    async def drop_idle(self) -> None:
        for key, entry in list(self._entries.items()):
            if time.monotonic() - entry.used_at < IDLE_SECS:
                return
            self._drop(key)

    def _drop(self, key: Hashable) -> None:
        if entry := self._entries.pop(key, None):
            self.size -= entry.counted
            entry.counted = 0
            while entry.sessions:
                self._keys[session_id := entry.sessions.pop()].discard(key)
                if not self._keys[session_id]:
                    del self._keys[session_id]
