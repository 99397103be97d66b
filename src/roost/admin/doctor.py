"""Checks of a deployment. They change nothing unless asked to repair, and can run beside a busy server."""

import os
import shutil
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Literal
from uuid import UUID

import sqlalchemy as sa

from roost.admin import blob_references, derived_tables
from roost.admin.backup_file import DATABASE
from roost.admin.database_copy import snapshot
from roost.db.database import begin, opened
from roost.db.faults import FilesFault
from roost.db.migrate import TooNew, revision_of, revisions
from roost.features.sandboxes.bubblewrap import Bubblewrap
from roost.http import console
from roost.identity import master_key
from roost.log.tables import sessions
from roost.runtime.cluster.tables import nodes
from roost.security import keys
from roost.security.proxies import Proxies
from roost.settings import MIB, Settings
from roost.startup import RESTORING, database_url
from roost.storage import storage_identity
from roost.storage.deletion_hold import holding
from roost.storage.storage import Storage
from roost.storage.storage_identity import Location
from roost.storage.stored_files import Kind

FILE_FOLDERS = ("blobs", "volumes", "sandboxes", "drafts")  # files move between these by renaming
VALKEY_SECS = 2
LOW_SPACE = 1024 * MIB
NO_SPACE = 64 * MIB

Status = Literal["ok", "repaired", "warning", "failed", "skipped"]


@dataclass(frozen=True, slots=True)
class Finding:
    status: Status
    message: str
    details: Sequence[str] = ()


Check = Callable[[], Finding]


def examine(settings: Settings, *, repair: bool) -> Iterator[tuple[str, Finding]]:
    """Every check that applies, by name, in a fixed order. One that needs what has failed is skipped."""
    data = settings.data
    yield "directory", (directory := _run(partial(_directory, data)))
    there = directory.status != "failed"
    yield "permissions", _run(partial(_permissions, data), there)
    yield "space", _run(partial(_space, data), there)
    with opened(database_url(settings)) as engine, closing(Storage(settings)) as storage:
        yield "database", (database := _run(partial(_database, settings, engine), there))
        yield "migrations", (schema := _run(partial(_migrations, engine), database.status == "ok"))
        readable = schema.status in ("ok", "warning")
        yield "master_key", _run(partial(_master_key, settings, engine), readable)
        reachable = readable
        if settings.blob_url:
            store = _run(partial(_shared_storage, "blobs", settings, storage, engine), readable)
            reachable = store.status in ("ok", "warning")
            yield "blob_store", store
        if settings.volume_dir:
            mount = _run(partial(_shared_storage, "volumes", settings, storage, engine), readable)
            yield "volume_mount", mount
        yield "blobs", _run(partial(_blobs, settings, storage, engine), reachable)
        yield "logs", _run(partial(_logs, engine, repair), schema.status == "ok")
        if settings.valkey_url:
            yield "valkey", _run(partial(_valkey, settings.valkey_url.get_secret_value()))
            shared = schema.status == "ok" and settings.database_url is not None
            yield "workers", _run(partial(_workers, settings, engine), shared)
    yield "proxy", _run(partial(_proxy, settings))
    yield "console", _run(_console)
    yield "sandboxes", _run(partial(_sandboxes, settings))


def _run(check: Check, possible: bool = True) -> Finding:
    if not possible:
        return Finding("skipped", "It depends on a check above.")
    try:
        return check()
    except sa.exc.DBAPIError as error:
        return Finding("failed", f"The database gave an error: {' '.join(str(error.orig).split())}")
    except (OSError, TooNew, keys.MasterKeyError, storage_identity.BadLocation, FilesFault) as error:
        return Finding("failed", str(error))


def _directory(data: Path) -> Finding:
    if not data.is_dir():
        return Finding("failed", f"There is no data directory {data}. Name it with --data.")
    if (data / RESTORING).exists():
        return Finding("failed", f"A restore into {data} has not finished. If it was killed, run it again.")
    if len({(data / name).stat().st_dev for name in FILE_FOLDERS if (data / name).exists()}) > 1:
        return Finding("failed", f"These folders must be on one file system: {', '.join(FILE_FOLDERS)}.")
    return Finding("ok", str(data.absolute()))


def _permissions(data: Path) -> Finding:
    written = (data, *(data / name for name in (DATABASE, *FILE_FOLDERS)))
    if denied := [str(p) for p in written if p.exists() and not os.access(p, os.R_OK | os.W_OK)]:
        return Finding("failed", "This user cannot read and write all of the data.", denied)
    private = (data, data / keys.KEY_FILE)
    if exposed := [p for p in private if p.exists() and p.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)]:
        return Finding(
            "warning", "Other users have access. Close it with chmod go-rwx.", [*map(str, exposed)]
        )
    return Finding("ok", "Only the owner has access.")


def _space(directory: Path) -> Finding:
    free = shutil.disk_usage(directory).free
    if free < LOW_SPACE:
        return Finding("failed" if free < NO_SPACE else "warning", f"Only {free // MIB} MiB are free.")
    return Finding("ok", f"{free / (1024 * MIB):.1f} GiB are free.")


def _database(settings: Settings, engine: sa.Engine) -> Finding:
    if settings.database_url:
        with engine.connect() as connection:
            return Finding("ok", f"PostgreSQL {connection.exec_driver_sql('SHOW server_version').scalar()}")
    if not (settings.data / DATABASE).exists():
        return Finding("failed", f"{settings.data} holds no database. For PostgreSQL, give --database-url.")
    with snapshot(engine) as connection:
        faults = [each for each in connection.scalars(sa.text("PRAGMA integrity_check")) if each != "ok"]
        orphans = {(row.table, row.parent) for row in connection.exec_driver_sql("PRAGMA foreign_key_check")}
    faults += [f"Rows of {table} refer to missing rows of {parent}" for table, parent in sorted(orphans)]
    if faults:
        return Finding("failed", "The database is damaged. Restore a backup.", faults)
    return Finding("ok", "SQLite finds its pages, indexes and references whole.")


def _migrations(engine: sa.Engine) -> Finding:
    with engine.connect() as connection:
        current, latest = revision_of(connection), revisions()[-1]
    if current is None:
        return Finding("failed", "The database is empty. No server has started on it.")
    if current != latest:
        return Finding("warning", f"The next start migrates schema {current} to {latest}. Back up first.")
    return Finding("ok", f"Schema {current} is the latest.")


def key_for(settings: Settings, fingerprint: bytes) -> keys.MasterKey:
    """Changes nothing. Loading a key from its file would also finish an interrupted rotation."""
    secret = None if settings.secret_key else master_key.secret_in(settings.data, fingerprint)
    return keys.MasterKey(secret) if secret else keys.load_master_key(settings, fingerprint)


def _master_key(settings: Settings, engine: sa.Engine) -> Finding:
    columns, count, unreadable = master_key.secret_columns(engine), 0, []
    with snapshot(engine) as connection:
        if (fingerprint := master_key.key_fingerprint(connection)) is None:
            return Finding("ok", "The first start will choose the key.")
        key = key_for(settings, fingerprint)
        for column in columns:
            secrets = sa.select(column.table.c.id, column).where(column.is_not(None))
            for row_id, stored in connection.execute(secrets):
                count += 1
                try:
                    key.decrypt(stored, row=master_key.row_name(column.table, row_id))
                except keys.MasterKeyError as error:
                    unreadable.append(str(error))
    if unreadable:
        return Finding("failed", "Some secrets do not decrypt. Replace or delete them.", unreadable)
    return Finding("ok", f"It decrypts every stored secret ({count}).")


def _blobs(settings: Settings, storage: Storage, engine: sa.Engine) -> Finding:
    count, faults = 0, {}
    folder = "" if settings.blob_url else "blobs/"
    with holding(settings.data), snapshot(engine) as connection:
        for kind, marker in storage_identity.recorded(connection).items():
            if not (location := storage_identity.Location.of(kind, settings, storage)).is_shared:
                location.require_marker(marker)
        connection.scalar(sa.select(sessions.c.id).limit(1))  # the snapshot must begin before the listing
        sizes = dict(blob_references.stored(storage.blobs))
        for key, size in blob_references.blobs_of(connection):
            count += 1
            if key not in sizes:
                faults[key] = f"{folder}{key} is missing"
            elif size is not None and sizes[key] != size:
                faults[key] = f"{folder}{key} has {sizes[key]} bytes, and should have {size}"
    if faults:  # the hold does not stop other nodes, which may have deleted them meanwhile
        with snapshot(engine) as connection:
            faults = {key: faults[key] for key, _ in blob_references.blobs_of(connection) if key in faults}
    if faults:
        return Finding("failed", "Files are lost or damaged. Copy them from a backup.", [*faults.values()])
    return Finding("ok", f"Every file that the database refers to is there ({count}).")


def _logs(engine: sa.Engine, repair: bool) -> Finding:
    with engine.connect() as connection:
        session_ids = connection.scalars(sa.select(sessions.c.id).order_by(sessions.c.id)).all()
    broken, wrong = [], []
    for session_id in session_ids:
        try:
            with snapshot(engine) as connection:
                found = derived_tables.differences(connection, session_id)
            if found and repair:
                _repair(engine, session_id)
        except derived_tables.BrokenLog as error:
            broken.append(f"Session {session_id}: {error}")
        else:
            wrong += [f"Session {session_id}: {each.what}{' (repaired)' * repair}" for each in found]
    if broken:
        return Finding("failed", "Logs are damaged. Restore a backup, or delete them.", broken + wrong)
    if wrong and repair:
        return Finding("repaired", "Derived tables were made to agree with the logs.", wrong)
    if wrong:
        return Finding("failed", "Derived tables disagree with the logs. Run again with --repair.", wrong)
    return Finding("ok", f"Derived tables agree with every session's log ({len(session_ids)}).")


def _repair(engine: sa.Engine, session_id: UUID) -> None:
    """Compares again under the append path's lock, since the log may have grown."""
    with engine.begin() as connection:
        begin(connection)
        for difference in derived_tables.differences(connection, session_id, lock=True):
            connection.execute(difference.repair)


def _shared_storage(kind: Kind, settings: Settings, storage: Storage, engine: sa.Engine) -> Finding:
    with engine.connect() as connection:
        marker = storage_identity.recorded(connection).get(kind)
    found = Location.of(kind, settings, storage)
    if marker:
        found.require_marker(marker)
    if found.is_shared:
        found.probe()
    if mount := settings.blob_dir if kind == "blobs" else settings.volume_dir:
        if (room := _space(mount)).status != "ok":
            return room
        if mount.stat().st_mode & stat.S_IRWXO:
            return Finding("warning", "Other users have access. Close it with chmod o-rwx.", [str(mount)])
    return Finding("ok", f"{found.store.name} can be written, read and cleared.")


def _valkey(url: str) -> Finding:
    """Valkey's errors name the host and never the password, so they can be shown."""
    try:
        from valkey import Valkey, ValkeyError  # needs the extra "cluster"
    except ImportError:
        return Finding("failed", 'A cluster needs more packages. Install Roost with the extra "cluster".')
    try:
        with Valkey.from_url(url, socket_connect_timeout=VALKEY_SECS, socket_timeout=VALKEY_SECS) as server:
            server.publish("roost:doctor", "")
    except (ValueError, TypeError):
        return Finding("failed", "ROOST_VALKEY_URL must look like redis://:PASSWORD@HOST:6379.")
    except ValkeyError as error:
        return Finding("failed", "Live output is late until Valkey can be used.", [str(error)])
    return Finding("ok", "It answers, and lets this user publish.")


def _workers(settings: Settings, engine: sa.Engine) -> Finding:
    alive = nodes.c.alive_at > sa.func.clock_timestamp() - timedelta(seconds=settings.node_lease_secs)
    with engine.connect() as connection:
        names = connection.scalars(sa.select(nodes.c.name).where(alive).order_by(nodes.c.name)).all()
    if not names:
        return Finding("warning", "No worker is running, so no run goes on.")
    return Finding("ok", f"Running: {len(names)}", names)


def _proxy(settings: Settings) -> Finding:
    try:
        return Finding("ok", Proxies.from_environment(trusted=settings.trust_outbound_proxy).summary())
    except ValueError as error:
        return Finding("failed", str(error))


def _console() -> Finding:
    if not (console.DIRECTORY / "index.html").is_file():
        return Finding("warning", "This copy of Roost has no built console. The API works without it.")
    return Finding("ok", "It is built.")


def _sandboxes(settings: Settings) -> Finding:
    if reason := Bubblewrap(settings).unavailable():
        return Finding("warning", reason)
    return Finding("ok", "A trial sandbox started.")
