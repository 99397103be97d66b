"""Checks that a server was given the bucket and the mount that hold its database's files.

A node that is given another bucket, or whose mount is missing, would write files that no other node can find.
So the first node writes a marker file in each, the database records its name, and later nodes look for it.
"""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import sqlalchemy as sa

from roost.db.database import Database, Tx
from roost.db.faults import FilesFault
from roost.settings import Settings
from roost.storage.blob_folder import Folder
from roost.storage.blob_store import BlobStore
from roost.storage.file_threads import on_file_thread
from roost.storage.storage import Storage
from roost.storage.stored_files import Kind, StoredFiles
from roost.storage.tables import markers

FOLDER = ".roost"
MOVING = "moving"  # in place of a kind, until `roost migrate-to-cluster` has finished

_PROBE = f"{FOLDER}/trial-"

SETTINGS: dict[Kind, str] = {"blobs": "ROOST_BLOB_URL", "volumes": "ROOST_VOLUME_DIR"}


class BadLocation(Exception):
    """The message is for the administrator."""


@dataclass(frozen=True, slots=True)
class Location:
    """Where the blobs are, or where the volumes are."""

    kind: Kind
    store: BlobStore
    is_shared: bool  # or else it is in the data directory

    @classmethod
    def of(cls, kind: Kind, settings: Settings, storage: Storage) -> "Location":
        with explained(kind):
            if kind == "blobs":
                return cls(kind, storage.blobs, settings.blob_url is not None)
            return cls(kind, Folder(storage.volumes, storage.volume_staging), settings.volume_dir is not None)

    def probe(self) -> None:
        """Writes, reads and removes a file, to check that the server is allowed to."""
        folder = f"{_PROBE}{uuid.uuid4()}"
        with explained(self.kind):
            self.store.put(f"{folder}/file", b"trial")
            self.store.read(f"{folder}/file")
            self.store.remove(folder)

    def write_marker(self, marker: uuid.UUID) -> None:
        with explained(self.kind):
            self.store.put(f"{FOLDER}/{marker}", b"Roost knows its files by this one. Keep it with them.\n")

    def has_marker(self, marker: uuid.UUID) -> bool:
        with explained(self.kind):
            return self.store.size(f"{FOLDER}/{marker}") is not None

    def require_marker(self, marker: uuid.UUID) -> None:
        if self.has_marker(marker):
            return
        setting = SETTINGS[self.kind]
        if not self.is_shared:
            raise BadLocation(f"This database's {self.kind} are not in the data directory. Set {setting}.")
        raise BadLocation(
            f"{setting} is not where this database's {self.kind} are: {self.store.name} has no file "
            f"{FOLDER}/{marker}. Give every node the same place, and see that a mount is mounted."
        )


@contextmanager
def explained(kind: Kind) -> Iterator[None]:
    """Turns a storage error into a message that names the setting."""
    try:
        yield
    except FilesFault as fault:
        raise BadLocation(f"{SETTINGS[kind]} cannot be used. {fault}") from None
    except OSError as error:
        raise BadLocation(f"{SETTINGS[kind]} cannot be used: {error}.") from None


def is_probe(key: str) -> bool:
    return key.startswith(_PROBE)


def recorded(connection: sa.Connection) -> dict[Kind, uuid.UUID]:
    if MOVING in (found := _rows(connection)):
        raise BadLocation("A move into this database has not finished. Run roost migrate-to-cluster again.")
    return {kind: found[kind] for kind in SETTINGS if kind in found}


def of_unfinished_move(connection: sa.Connection) -> uuid.UUID | None:
    return _rows(connection).get(MOVING)


def _rows(connection: sa.Connection) -> dict[str, uuid.UUID]:
    if not sa.inspect(connection).has_table(markers.name):  # an earlier release's database
        return {}
    return {row.kind: row.marker for row in connection.execute(markers.select())}


async def check(
    settings: Settings, database: Database, storage: Storage, stored_files: Sequence[StoredFiles]
) -> None:
    known = await database.read(lambda tx: recorded(tx.connection))
    for kind in SETTINGS:
        location = await on_file_thread(Location.of, kind, settings, storage)
        if location.is_shared:
            await on_file_thread(location.probe)
        if location.is_shared or kind in known:
            await on_file_thread(
                location.require_marker, known.get(kind) or await _adopt(database, location, stored_files)
            )


async def _adopt(database: Database, location: Location, stored_files: Sequence[StoredFiles]) -> uuid.UUID:
    """Marks a location on its first use. If several nodes start together, the first marker recorded wins."""
    of_kind = [each for each in stored_files if each.kind == location.kind]
    expected = await database.read(
        lambda tx: [folder for each in of_kind for folder in each.sample_folders(tx.connection)]
    )
    with explained(location.kind):
        found = await on_file_thread(lambda: any(any(location.store.sizes(folder)) for folder in expected))
    if expected and not found:
        raise BadLocation(
            f"This database already has {location.kind}, and they are not in {location.store.name}. "
            f"Move them with roost migrate-to-cluster, or unset {SETTINGS[location.kind]}."
        )
    own = uuid.uuid4()
    await on_file_thread(location.write_marker, own)

    def record(tx: Tx) -> uuid.UUID:
        tx.insert_if_absent(markers, {"kind": location.kind, "marker": own})
        return recorded(tx.connection)[location.kind]

    if (marker := await database.write(record)) != own:
        with explained(location.kind):
            await on_file_thread(location.store.remove, f"{FOLDER}/{own}")
    return marker
