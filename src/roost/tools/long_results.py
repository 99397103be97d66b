"""Stores the whole text of a result that was cut, so that the agent or a client can read the rest."""

import asyncio
import re
from uuid import UUID
from weakref import WeakValueDictionary

from roost.protocol.errors import NotFound
from roost.storage.blobs import Blobs, session_key
from roost.storage.file_threads import on_file_thread

READER = "builtin__results__read"  # the tool in `result_reader.py`

# Calls that end together must not each count the same free space. A session's calls all run on one node.
_measuring: WeakValueDictionary[UUID, asyncio.Lock] = WeakValueDictionary()


def key(session_id: UUID, call_id: str) -> str:
    if not re.fullmatch(r"[0-9a-z_]{1,64}", call_id):
        raise NotFound("That is not a call's id.")
    return session_key(session_id, "results", call_id)


async def keep(blobs: Blobs, session_id: UUID, call_id: str, data: bytes, quota: int) -> int:
    """Returns how many of the first bytes of the text the session's quota had room for."""
    async with _measuring.setdefault(session_id, asyncio.Lock()):
        room = quota - sum((await blobs.sizes(session_key(session_id, "results"))).values())
        if len(data) > room:
            data = await asyncio.to_thread(lambda: data[: max(room, 0)].decode(errors="ignore").encode())
        if data:
            await on_file_thread(blobs.store.put, key(session_id, call_id), data)
    return len(data)
