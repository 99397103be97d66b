"""Bytes that are too large for the log. Each belongs to one session, and goes with it."""

import asyncio
import hashlib
import os
import re
from pathlib import Path
from uuid import UUID

from obstore.store import LocalStore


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
        return await asyncio.to_thread(self._read, _image_key(session_id, sha256))

    async def purge(self, session_id: UUID) -> None:
        await asyncio.to_thread(self._purge, session_id)

    def _put_image(self, session_id: UUID, data: bytes) -> str:
        sha256 = hashlib.sha256(data).hexdigest()
        key = _image_key(session_id, sha256)
        # Writing it again would swap a synced file for one that is not synced yet.
        if self._read(key) != data:
            self._store.put(key, data, use_multipart=False)
        # obstore renames a file into place, but syncs neither it nor the folders that it made.
        for path in (Path(key), *Path(key).parents):
            descriptor = os.open(self._directory / path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        return sha256

    def _read(self, key: str) -> bytes | None:
        try:
            return bytes(self._store.get(key).bytes())
        except FileNotFoundError:
            return None

    def _purge(self, session_id: UUID) -> None:
        for batch in self._store.list(f"sessions/{session_id}"):
            for blob in batch:
                self._store.delete(blob["path"])


def _image_key(session_id: UUID, sha256: str) -> str:
    return f"sessions/{session_id}/images/{sha256}"
