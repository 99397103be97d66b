"""Ties a database to the places that have its files.

A node that is given another bucket, or whose mount is missing, would write files that no other node can find.
So the first node leaves a marker in each place, the database records its name, and later nodes look for it.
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

_TRIAL = f"{FOLDER}/trial-"

SETTINGS: dict[Kind, str] = {"blobs": "ROOST_BLOB_URL", "volumes": "ROOST_VOLUME_DIR"}


class BadPlace(Exception):
    """The message is for the administrator."""


@dataclass(frozen=True, slots=True)
class Place:
    kind: Kind
    store: BlobStore
    is_shared: bool  # or else it is in the data directory

    @classmethod
    def of(cls, kind: Kind, settings: Settings, places: Storage) -> "Place":
        with explained(kind):
            if kind == "blobs":
                return cls(kind, places.blobs, settings.blob_url is not None)
            return cls(kind, Folder(places.volumes, places.volume_drafts), settings.volume_dir is not None)

    def try_out(self) -> None:
        """Does each thing that a server needs to be allowed."""
        folder = f"{_TRIAL}{uuid.uuid4()}"
        with explained(self.kind):
            self.store.put(f"{folder}/file", b"trial")
            self.store.read(f"{folder}/file")
            self.store.remove(folder)

    def mark(self, marker: uuid.UUID) -> None:
        with explained(self.kind):
            self.store.put(f"{FOLDER}/{marker}", b"Roost knows its files by this one. Keep it with them.\n")

    def has(self, marker: uuid.UUID) -> bool:
        with explained(self.kind):
            return self.store.size(f"{FOLDER}/{marker}") is not None

    def need(self, marker: uuid.UUID) -> None:
        if self.has(marker):
            return
        setting = SETTINGS[self.kind]
        if not self.is_shared:
            raise BadPlace(f"This database's {self.kind} are not in the data directory. Set {setting}.")
        raise BadPlace(
            f"{setting} is not where this database's {self.kind} are: {self.store.name} has no file "
            f"{FOLDER}/{marker}. Give every node the same place, and see that a mount is mounted."
        )


@contextmanager
def explained(kind: Kind) -> Iterator[None]:
    try:
        yield
    except FilesFault as fault:
        raise BadPlace(f"{SETTINGS[kind]} cannot be used. {fault}") from None
    except OSError as error:
        raise BadPlace(f"{SETTINGS[kind]} cannot be used: {error}.") from None


def is_trial(key: str) -> bool:
    return key.startswith(_TRIAL)


def recorded(connection: sa.Connection) -> dict[Kind, uuid.UUID]:
    if MOVING in (found := _rows(connection)):
        raise BadPlace("A move into this database has not finished. Run roost migrate-to-cluster again.")
    return {kind: found[kind] for kind in SETTINGS if kind in found}


def of_unfinished_move(connection: sa.Connection) -> uuid.UUID | None:
    return _rows(connection).get(MOVING)


def _rows(connection: sa.Connection) -> dict[str, uuid.UUID]:
    if not sa.inspect(connection).has_table(markers.name):  # an earlier release's
        return {}
    return {row.kind: row.marker for row in connection.execute(markers.select())}


async def check(
    settings: Settings, database: Database, places: Storage, stored_files: Sequence[StoredFiles]
) -> None:
    known = await database.read(lambda tx: recorded(tx.connection))
    for kind in SETTINGS:
        place = await on_file_thread(Place.of, kind, settings, places)
        if place.is_shared:
            await on_file_thread(place.try_out)
        if place.is_shared or kind in known:
            await on_file_thread(place.need, known.get(kind) or await _adopt(database, place, stored_files))


async def _adopt(database: Database, place: Place, stored_files: Sequence[StoredFiles]) -> uuid.UUID:
    """Of nodes that start together, one's marker counts."""
    of_kind = [each for each in stored_files if each.kind == place.kind]
    expected = await database.read(
        lambda tx: [folder for each in of_kind for folder in each.sample_folders(tx.connection)]
    )
    with explained(place.kind):
        found = await on_file_thread(lambda: any(any(place.store.sizes(folder)) for folder in expected))
    if expected and not found:
        raise BadPlace(
            f"This database already has {place.kind}, and they are not in {place.store.name}. "
            f"Move them with roost migrate-to-cluster, or unset {SETTINGS[place.kind]}."
        )
    own = uuid.uuid4()
    await on_file_thread(place.mark, own)

    def record(tx: Tx) -> uuid.UUID:
        tx.insert_if_absent(markers, {"kind": place.kind, "marker": own})
        return recorded(tx.connection)[place.kind]

    if (marker := await database.write(record)) != own:
        with explained(place.kind):
            await on_file_thread(place.store.remove, f"{FOLDER}/{own}")
    return marker
