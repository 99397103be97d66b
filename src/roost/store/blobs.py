"""Bytes that are too large for the log. Each belongs to one session or workspace, and goes with it."""

import asyncio
import hashlib
import re
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import BinaryIO
from uuid import UUID

import sqlalchemy as sa
from obstore.store import LocalStore

from roost.protocol.base import now
from roost.protocol.errors import NotFound
from roost.store import trees
from roost.store.blob_tables import discards
from roost.store.database import Database, Tx
from roost.store.drafts import Draft
from roost.store.hold import is_held

UNCONFIRMED_FOR = timedelta(minutes=10)


def session_key(session_id: UUID, *names: object) -> str:
    """`names` are the server's own words and ids, never what a user chose."""
    return "/".join(map(str, ("sessions", session_id, *names)))


def workspace_key(workspace_id: UUID, *names: object) -> str:
    """`names` are the server's own words and ids, never what a user chose."""
    return "/".join(map(str, ("workspaces", workspace_id, *names)))


def confirm(tx: Tx, key: str) -> None:
    """Call in the transaction that records a blob that was just kept."""
    tx.execute(discards.delete().where(discards.c.key == key))


def discard(tx: Tx, key: str, after: timedelta = timedelta()) -> None:
    """Has the blob, or every blob under `key`, removed soon after this commits."""
    confirm(tx, key)
    tx.insert_if_absent(discards, {"key": key, "due_at": now() + after})


class Blobs:
    def __init__(self, directory: Path) -> None:
        self._directory = directory.absolute()
        self._store = LocalStore(self._directory, mkdir=True, automatic_cleanup=True)

    async def put_image(self, session_id: UUID, data: bytes) -> str:
        """Returns the image's SHA-256, once the image would survive a power cut."""
        return await asyncio.to_thread(self._put_image, session_id, data)

    async def image(self, session_id: UUID, sha256: str) -> bytes | None:
        if not re.fullmatch(r"[0-9a-f]{64}", sha256):
            return None
        return await asyncio.to_thread(self._read, image_key(session_id, sha256))

    async def image_sizes(self, session_id: UUID, digests: Sequence[str]) -> list[int]:
        """0 for one that is gone."""

        def size(sha256: str) -> int:
            try:
                return self.path(image_key(session_id, sha256)).stat().st_size
            except FileNotFoundError:
                return 0

        return await asyncio.to_thread(lambda: list(map(size, digests)))

    async def purge(self, session_id: UUID) -> None:
        await asyncio.to_thread(self._remove, session_key(session_id))

    async def keep(self, database: Database, key: str, draft: Draft) -> None:
        """Moves the draft to a new key, durably. Unless `confirm` follows, it is discarded after a while."""
        await database.write(lambda tx: discard(tx, key, UNCONFIRMED_FOR))
        await asyncio.to_thread(self._keep, key, draft)

    def path(self, key: str) -> Path:
        return self._directory / key

    def open(self, key: str) -> BinaryIO:
        try:
            return self.path(key).open("rb")
        except FileNotFoundError:
            raise NotFound("This file has been deleted.") from None

    async def remove_discarded(self, database: Database) -> None:
        due = sa.select(discards.c.key).where(discards.c.due_at <= now()).limit(500)
        keys = await database.read(lambda tx: list(tx.execute(due).scalars()))
        if keys and not is_held(self._directory.parent):
            for key in keys:
                await asyncio.to_thread(self._remove, key)
            await database.write(lambda tx: tx.execute(discards.delete().where(discards.c.key.in_(keys))))

    def _keep(self, key: str, draft: Draft) -> None:
        path = self.path(key)
        draft.sync()
        trees.make(path.parent)
        draft.path.rename(path)
        trees.sync(path.parent)

    def _put_image(self, session_id: UUID, data: bytes) -> str:
        sha256 = hashlib.sha256(data).hexdigest()
        self.put(image_key(session_id, sha256), data)
        return sha256

    def put(self, key: str, data: bytes) -> None:
        """Blocks until the blob would survive a power cut."""
        # Writing it again would swap a synced file for one that is not synced yet.
        if self._read(key) != data:
            self._store.put(key, data, use_multipart=False)
        # obstore renames a file into place, but syncs neither it nor the folders that it made.
        for path in (Path(key), *Path(key).parents):
            trees.sync(self._directory / path)

    def _read(self, key: str) -> bytes | None:
        try:
            return bytes(self._store.get(key).bytes())
        except FileNotFoundError:
            return None

    def _remove(self, key: str) -> None:
        trees.remove(self.path(key))


def image_key(session_id: UUID, sha256: str) -> str:
    return session_key(session_id, "images", sha256)
