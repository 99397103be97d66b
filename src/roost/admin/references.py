"""What a database needs from outside itself: its blobs and its master key."""

from collections.abc import Collection, Iterator
from pathlib import Path
from uuid import UUID

import orjson
import sqlalchemy as sa

from roost.app import STORED_FILES
from roost.identity.tables import master_keys, workspaces
from roost.log.tables import events, sessions
from roost.protocol.errors import NotFound
from roost.security import keys
from roost.storage.blob_store import BlobStore
from roost.storage.blobs import image_key
from roost.tools.builtin import long_results


def owners(connection: sa.Connection) -> set[str]:
    """The ids of the sessions and workspaces. Any other's files are waiting to be removed."""
    return {
        str(each) for table in (sessions, workspaces) for each in connection.scalars(sa.select(table.c.id))
    }


def stored(store: BlobStore, owners: Collection[str] | None = None) -> Iterator[tuple[str, int]]:
    """The key and the size of each blob that is there, or of each that belongs to one of `owners`."""
    for top in ("sessions", "workspaces"):
        for key, size in store.sizes(top):
            names = key.split("/")
            is_blob = len(names) > 2 and not names[-1].startswith(".") and "#" not in key  # nor a stray draft
            if is_blob and (owners is None or names[1] in owners):
                yield key, size


def blobs_of(connection: sa.Connection) -> Iterator[tuple[str, int | None]]:
    """Yields each blob that a feature's rows or a log refers to: its key, and its size if recorded."""
    for files in STORED_FILES:
        if files.kind == "blobs":
            yield from files.listed(connection)
    shown = sa.select(events.c.session_id, events.c.body).where(
        events.c.type.in_(("message_user", "tool_result")),
        sa.exists().where(sessions.c.id == events.c.session_id),  # or else it is being purged or copied
    )
    for session_id, body in connection.execute(shown.execution_options(yield_per=200)):
        yield from _named_in(session_id, body)


def _named_in(session_id: UUID, body: bytes) -> list[tuple[str, int | None]]:
    """An event's images, and the whole of a result that was cut."""
    if b'"sha256"' not in body and b'"kept"' not in body:
        return []
    try:
        event = orjson.loads(body)
        named: list[tuple[str, int | None]] = [
            (image_key(session_id, block["data"]["sha256"]), None)
            for block in event.get("message", event)["content"]
            if block["type"] == "image"
        ]
        if kept := event.get("kept"):
            named.append((long_results.key(session_id, event["call_id"]), kept["bytes"]))
    except (ValueError, KeyError, NotFound):
        return []  # the check of the logs reports it
    return named


def key_fingerprint(connection: sa.Connection) -> bytes | None:
    """None until a server has started on it."""
    fingerprint: bytes | None = connection.scalar(
        sa.select(master_keys.c.fingerprint).filter_by(slot="current")
    )
    return fingerprint


def secret_in(data: Path, fingerprint: bytes) -> str | None:
    """The key, if it is in the data directory. An interrupted rotation leaves it under another name."""
    for path in (data / keys.KEY_FILE, data / keys.NEXT_KEY_FILE):
        if path.exists() and keys.MasterKey(secret := keys.read_key_file(path)).fingerprint == fingerprint:
            return secret
    return None
