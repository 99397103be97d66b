"""Bytes that are too large for the log. Each belongs to a session or workspace, and is deleted with it."""

import hashlib
import re
import threading
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import BinaryIO
from uuid import UUID

from roost.db.database import Database, Tx
from roost.db.due_rows import Due
from roost.db.faults import FilesFault
from roost.protocol.base import now
from roost.protocol.errors import NotFound
from roost.storage.blob_store import BlobStore
from roost.storage.deletion_hold import is_held
from roost.storage.file_threads import on_file_thread
from roost.storage.staging import StagedFile
from roost.storage.tables import discards

UNCONFIRMED_FOR = timedelta(hours=2)
CLOCKS_DIFFER_BY = timedelta(minutes=5)

_DELETED = "This file has been deleted."
_DISCARDED = Due(discards.c.due_at, discards.c.key)


def session_key(session_id: UUID, *names: object) -> str:
    """`names` are the server's own words and ids, never what a user chose."""
    return "/".join(map(str, ("sessions", session_id, *names)))


def workspace_key(workspace_id: UUID, *names: object) -> str:
    """`names` are the server's own words and ids, never what a user chose."""
    return "/".join(map(str, ("workspaces", workspace_id, *names)))


def owner_of(key: str) -> UUID:
    """The session or workspace that a blob belongs to."""
    return UUID(key.split("/")[1])


def is_of_session(key: str) -> bool:
    return key.startswith("sessions/")


def confirm(tx: Tx, key: str) -> None:
    """Call in the transaction that records a blob from `Blobs.keep`, or else it is discarded."""
    in_time = discards.delete().where(discards.c.key == key, discards.c.due_at > now() + CLOCKS_DIFFER_BY)
    if not tx.execute(in_time).rowcount:  # the sweep may be removing it
        raise FilesFault("Storing the file took too long, so it was not kept.")


def discard(tx: Tx, key: str, after: timedelta = timedelta()) -> None:
    """Schedules the removal of the blob, or of every blob under `key`, for after this commits."""
    tx.execute(discards.delete().where(discards.c.key == key))
    tx.insert_if_absent(discards, {"key": key, "due_at": now() + after})


class Blobs:
    def __init__(self, store: BlobStore, data: Path) -> None:
        self.store = store
        self._data = data

    async def put_image(self, session_id: UUID, data: bytes) -> str:
        """Returns the image's SHA-256, once the image would survive a power cut."""
        sha256 = await on_file_thread(lambda: hashlib.sha256(data).hexdigest())
        await on_file_thread(self.store.put, image_key(session_id, sha256), data)
        return sha256

    async def image(self, session_id: UUID, sha256: str) -> bytes | None:
        if not re.fullmatch(r"[0-9a-f]{64}", sha256):
            return None
        try:
            return await on_file_thread(self.store.read, image_key(session_id, sha256))
        except FileNotFoundError:
            return None

    async def image_sizes(self, session_id: UUID, digests: Sequence[str]) -> list[int]:
        """The size is 0 for an image that is gone."""
        sizes = await self.sizes(session_key(session_id, "images"))
        return [sizes.get(image_key(session_id, sha256), 0) for sha256 in digests]

    async def sizes(self, folder: str) -> dict[str, int]:
        return await on_file_thread(lambda: dict(self.store.sizes(folder)))

    async def purge(self, session_id: UUID) -> None:
        await on_file_thread(self.store.remove, session_key(session_id))

    async def keep(self, database: Database, key: str, staged: StagedFile) -> None:
        """Stores the file under a new key, durably. Unless `confirm` follows, it is discarded in a while."""
        await database.write(lambda tx: discard(tx, key, UNCONFIRMED_FOR))
        given_up = threading.Event()

        def take() -> None:
            self.store.take(key, staged)
            if given_up.is_set():  # its caller has discarded it, and the sweep may have run already
                self.store.remove(key)

        try:
            await on_file_thread(take)
        finally:
            given_up.set()

    async def open(self, key: str) -> BinaryIO:
        """Reading it may wait for the network, so do that `on_file_thread`."""
        try:
            return await on_file_thread(self.store.open, key)
        except FileNotFoundError:
            raise NotFound(_DELETED) from None

    async def read(self, key: str) -> bytes:
        try:
            return await on_file_thread(self.store.read, key)
        except FileNotFoundError:
            raise NotFound(_DELETED) from None

    async def remove_discarded(self, database: Database) -> None:
        keys = [key for (key,) in await database.read(_DISCARDED)]
        if keys and not is_held(self._data):
            for key in keys:
                await on_file_thread(self.store.remove, key)
            await database.write(lambda tx: tx.execute(discards.delete().where(discards.c.key.in_(keys))))


def image_key(session_id: UUID, sha256: str) -> str:
    return session_key(session_id, "images", sha256)
