"""Which blobs a database refers to, and which of them a store has."""

from collections.abc import Collection, Iterator
from uuid import UUID

import orjson
import sqlalchemy as sa

from roost.app import STORED_FILES
from roost.identity.tables import workspaces
from roost.log.tables import events, sessions
from roost.protocol.errors import NotFound
from roost.storage.blob_store import BlobStore
from roost.storage.blobs import image_key
from roost.tools import long_results


def owners(connection: sa.Connection) -> set[str]:
    """The ids of all sessions and workspaces. Files under any other id are waiting to be removed."""
    return {
        str(each) for table in (sessions, workspaces) for each in connection.scalars(sa.select(table.c.id))
    }


def stored(store: BlobStore, owners: Collection[str] | None = None) -> Iterator[tuple[str, int]]:
    """The key and the size of each blob that is there, or of each that belongs to one of `owners`."""
    for top in ("sessions", "workspaces"):
        for key, size in store.sizes(top):
            names = key.split("/")
            is_blob = len(names) > 2 and not names[-1].startswith(".") and "#" not in key  # nor half-written
            if is_blob and (owners is None or names[1] in owners):
                yield key, size


def blobs_of(connection: sa.Connection) -> Iterator[tuple[str, int | None]]:
    """Yields each blob that a feature's rows or a log refers to: its key, and its size if recorded."""
    for files in STORED_FILES:
        if files.kind == "blobs":
            yield from files.listed(connection)
    with_files = sa.select(events.c.session_id, events.c.body).where(
        events.c.type.in_(("message_user", "tool_result")),
        sa.exists().where(sessions.c.id == events.c.session_id),  # or else it is being purged or copied
    )
    for session_id, body in connection.execute(with_files.execution_options(yield_per=200)):
        yield from _named_in(session_id, body)


def _named_in(session_id: UUID, body: bytes) -> list[tuple[str, int | None]]:
    """The blobs of an event's images, and of the full text of a result that was cut."""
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
