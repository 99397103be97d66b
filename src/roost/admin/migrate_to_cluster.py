"""Moving a stopped single server to a cluster's database, bucket and mount.

The work is done on a copy of its database. Files go first. The rows follow in one transaction, so until the
end the target has only the marker of an unfinished move, on which no node starts.
"""

import shutil
import tempfile
import uuid
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import sqlalchemy as sa

from roost.admin import blob_references, database_copy, migrate_files
from roost.admin.backup_file import DATABASE, Refused
from roost.db.database import Tx, begin, opened
from roost.db.migrate import migrate, revision_of
from roost.db.server_lock import InUse, exclusive
from roost.features.sandboxes import records
from roost.features.sandboxes.tables import sandboxes
from roost.identity import master_key
from roost.protocol.base import new_id
from roost.security import keys
from roost.settings import MIB, Settings
from roost.startup import RESTORING, alone, database_url
from roost.storage import storage_identity
from roost.storage.blobs import UNCONFIRMED_FOR, discard, session_key
from roost.storage.storage import Storage
from roost.storage.storage_identity import Location
from roost.storage.stored_files import Kind
from roost.storage.tables import markers

NOTICE = "The sandbox was stopped when the server moved to other machines."

Report = Callable[[str], None]


def move(source: Settings, target: Settings, report: Report) -> None:
    """Calls `report` with a line for each step that is done."""
    if source.database_url is None and not (source.data / DATABASE).is_file():
        raise Refused(
            f"{source.data} holds no Roost database. Name it with --data, "
            "and a single server's PostgreSQL database with --from-database-url."
        )
    if not source.data.is_dir():
        raise Refused(f"There is no data directory {source.data}. Name it with --data.")
    if (source.data / RESTORING).exists():
        raise Refused(f"A restore into {source.data} has not finished. Run roost restore again.")
    for mount in filter(None, (target.volume_dir, target.blob_dir)):
        if mount.resolve().is_relative_to(source.data.resolve()):
            raise Refused(f"{mount} is inside the data directory. Name a mount that all nodes share.")
    with ExitStack() as stack:
        stack.enter_context(alone(source))
        try:
            stack.enter_context(exclusive(database_url(target)))
        except InUse:
            raise Refused(
                "ROOST_DATABASE_URL is in use. It must name a new database, with no node on it."
            ) from None
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="roost-move-")))
        already_shared = _copy_database(source, scratch / DATABASE)
        copy = stack.enter_context(opened(scratch / DATABASE))
        migrate(copy)
        database = stack.enter_context(opened(database_url(target)))
        storage = stack.enter_context(closing(Storage(target)))
        _Move(source, target, copy, database, storage, already_shared, scratch, report).perform()


def _copy_database(source: Settings, path: Path) -> dict[Kind, uuid.UUID]:
    """Returns the markers of the files that are not in the data directory."""
    if source.database_url is None:
        # Not through SQLite, which would write what a crash left in the log to the original.
        for suffix in ("", "-wal"):
            if (file := source.data / f"{DATABASE}{suffix}").exists():
                shutil.copyfile(file, f"{path}{suffix}")
    with opened(database_url(source) if source.database_url else path) as engine:
        with engine.connect() as original:
            if revision_of(original) is None:
                raise Refused("The server's database is empty, so there is nothing to move.")
            already_shared = storage_identity.recorded(original)
        if source.database_url:
            database_copy.copy_to_file(engine, path)
            with opened(path) as copy, copy.connect() as copied, engine.connect() as original:
                _compare(original, copied)
    return already_shared


def _compare(postgresql: sa.Connection, sqlite: sa.Connection) -> list[int]:
    """Returns how many rows each table has."""
    tallies = database_copy.tallies(postgresql, sqlite)
    if differing := [table for table, (one, other) in tallies.items() if one != other]:
        raise Refused(f"The copies of these tables differ from the originals: {', '.join(differing)}.")
    return [tally.rows for tally, _ in tallies.values()]


@dataclass(frozen=True, slots=True)
class _Move:
    source: Settings
    target: Settings
    copy: sa.Engine
    database: sa.Engine
    storage: Storage
    already_shared: dict[Kind, uuid.UUID]
    scratch: Path
    report: Report

    def perform(self) -> None:
        with self.copy.connect() as copied:
            fingerprint, owners = master_key.key_fingerprint(copied), blob_references.owners(copied)
        self._check_key(fingerprint)
        marker = self._claim_target(fingerprint)
        own = Storage(self.source)
        if "blobs" not in self.already_shared:
            sizes = migrate_files.copy_blobs(own.blobs, self.storage.blobs, owners)
            self.report(f"Blobs copied and compared: {len(sizes)} ({sum(sizes.values()) / MIB:.1f} MiB)")
            with self.copy.connect() as copied:
                if lost := {key for key, _ in blob_references.blobs_of(copied)} - sizes.keys():
                    self.report(
                        f"Warning: files that were already missing: {len(lost)}. roost doctor names them."
                    )
        if "volumes" not in self.already_shared:
            mount, staging = self.storage.volumes, self.storage.volume_staging
            count = migrate_files.copy_volumes(own.volumes, mount, staging, owners, self.scratch)
            self.report(f"Volumes copied and compared: {count}")
        self.report(f"Sandboxes archived and compared: {self._retire_sandboxes()}")
        rows = self._copy_rows(dict.fromkeys(storage_identity.SETTINGS, marker) | self.already_shared)
        self.report(f"Rows copied and compared: {sum(rows)}, in {len(rows)} tables")

    def _check_key(self, fingerprint: bytes | None) -> None:
        if fingerprint is None:
            return
        kept, given = master_key.secret_in(self.source.data, fingerprint), self.target.secret_key
        file = self.source.data / keys.KEY_FILE
        if given and keys.MasterKey(given.get_secret_value().strip()).fingerprint != fingerprint:
            raise Refused(
                "ROOST_SECRET_KEY is not the key that this server's secrets are encrypted under. The cluster "
                f"needs that same key{f', which is in {file}' if kept else ''}. You can rotate it afterwards."
            )
        if not (given or kept):
            raise Refused(f"The master key is not in {file}. Give it in ROOST_SECRET_KEY.")

    def _claim_target(self, fingerprint: bytes | None) -> uuid.UUID:
        """Refuses a target that holds anything but an earlier attempt. Returns the attempts' marker."""
        with self.database.connect() as connection:
            if database_copy.has_rows(connection, besides=markers.name):
                same = revision_of(connection) and master_key.key_fingerprint(connection) == fingerprint
                raise Refused(
                    "The database in ROOST_DATABASE_URL is not empty. "
                    + ("It has this server's key, so an earlier move may have finished. " if same else "")
                    + "A move needs a new database, on which no node has started."
                )
            earlier = storage_identity.of_unfinished_move(connection)
        filled = []
        for kind in storage_identity.SETTINGS:
            location = Location.of(kind, self.target, self.storage)
            if kind in self.already_shared:
                location.require_marker(self.already_shared[kind])
            elif (earlier and location.has_marker(earlier)) or self._is_empty(location):
                filled.append(location)
            else:
                raise Refused(
                    f"{location.store.name} is not empty. Give {storage_identity.SETTINGS[kind]} a new place."
                )
            location.probe()
        blob_dir, volume_dir = self.target.blob_dir, self.target.volume_dir
        # Copying the volumes clears their mount of all else.
        if filled and blob_dir and volume_dir and blob_dir.samefile(volume_dir):
            raise Refused("ROOST_BLOB_URL names ROOST_VOLUME_DIR. Give each a directory of its own.")
        marker = earlier or uuid.uuid4()
        migrate(self.database)
        with self.database.begin() as connection:
            Tx(connection).insert_if_absent(markers, {"kind": storage_identity.MOVING, "marker": marker})
        for location in filled:
            location.write_marker(marker)
        return marker

    def _is_empty(self, location: Location) -> bool:
        mount = self.target.blob_dir if location.kind == "blobs" else self.target.volume_dir
        with storage_identity.explained(location.kind):
            if mount and not all(migrate_files.is_system_entry(path.name) for path in mount.iterdir()):
                return False
            return all(
                storage_identity.is_probe(key)
                for key, _ in location.store.sizes(storage_identity.FOLDER if mount else "")
            )

    def _retire_sandboxes(self) -> int:
        """Returns how many needed a new archive."""
        count = 0
        with self.copy.begin() as connection:
            begin(connection)
            tx = Tx(connection)
            stranded = {entry.key: entry for entry in records.mark_abandoned(tx, NOTICE)}
            for session_id, name in tx.execute(sa.select(sandboxes.c.session_id, sandboxes.c.name)).all():
                key = session_id, name
                entry = stranded.get(key) or records.find(tx, key)
                assert entry
                workspace = self.source.data / "sandboxes" / str(session_id) / name / "workspace"
                # Its archive was synced and its directory was not, so only the archive is safe to use.
                saved = entry.status == "suspended" and entry.archive_key and not entry.problem
                if workspace.is_dir() and not saved:
                    blob = session_key(session_id, "archives", new_id())
                    size = migrate_files.archive(workspace, self.storage.blobs, blob, self.scratch)
                    discard(tx, blob, UNCONFIRMED_FOR)
                    records.note_archive(tx, key, blob, size, timedelta())
                    count += 1
                elif key not in stranded and entry.changes is None:
                    continue
                records.change(tx, key, status="archived", changes=None, problem=None)
        return count

    def _copy_rows(self, kept: dict[Kind, uuid.UUID]) -> list[int]:
        with self.copy.connect() as copied, self.database.begin() as connection:
            database_copy.copy_to_postgresql(copied, connection)
            rows = _compare(connection, copied)
            connection.execute(markers.delete())
            for kind, marker in kept.items():
                connection.execute(markers.insert().values(kind=kind, marker=marker))
            connection.exec_driver_sql("ANALYZE")  # or the first queries would be planned for empty tables
        return rows
