"""Checks of a deployment. They change nothing unless asked to repair, and can run beside a busy server."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from uuid import UUID

import sqlalchemy as sa

from roost.admin import cluster_checks, derived, references
from roost.admin.backup_file import DATABASE
from roost.admin.database_copy import snapshot
from roost.admin.findings import Finding, space
from roost.db.database import begin, opened
from roost.db.faults import FilesFault
from roost.db.migrate import TooNew, revision_of, revisions
from roost.features.sandboxes.bubblewrap import Bubblewrap
from roost.http import console
from roost.identity.master_key import row_name, secret_columns
from roost.log.tables import sessions
from roost.security import keys
from roost.settings import Settings
from roost.startup import RESTORING, database_url
from roost.storage import storage_identity
from roost.storage.deletion_hold import holding
from roost.storage.storage import Storage

RENAMED_BETWEEN = ("blobs", "volumes", "sandboxes", "drafts")

Check = Callable[[], Finding]


def examine(settings: Settings, *, repair: bool) -> Iterator[tuple[str, Finding]]:
    """Every check that applies, by name, in a fixed order. One that needs what has failed is skipped."""
    data = settings.data
    yield "directory", (directory := _run(partial(_directory, data)))
    there = directory.status != "failed"
    yield "permissions", _run(partial(_permissions, data), there)
    yield "space", _run(partial(space, data), there)
    with opened(database_url(settings)) as engine, closing(Storage(settings)) as places:
        yield "database", (database := _run(partial(_database, settings, engine), there))
        yield "migrations", (schema := _run(partial(_migrations, engine), database.status == "ok"))
        readable = schema.status in ("ok", "warning")
        yield "master_key", _run(partial(_master_key, settings, engine), readable)
        reachable = readable
        if settings.blob_url:
            store = _run(partial(cluster_checks.place, "blobs", settings, places, engine), readable)
            reachable = store.status in ("ok", "warning")
            yield "blob_store", store
        if settings.volume_dir:
            yield (
                "volume_mount",
                _run(partial(cluster_checks.place, "volumes", settings, places, engine), readable),
            )
        yield "blobs", _run(partial(_blobs, settings, places, engine), reachable)
        yield "logs", _run(partial(_logs, engine, repair), schema.status == "ok")
        if settings.valkey_url:
            yield "valkey", _run(partial(cluster_checks.valkey, settings.valkey_url.get_secret_value()))
            shared = schema.status == "ok" and settings.database_url is not None
            yield "workers", _run(partial(cluster_checks.workers, settings, engine), shared)
    yield "console", _run(_console)
    yield "sandboxes", _run(partial(_sandboxes, settings))


def _run(check: Check, possible: bool = True) -> Finding:
    if not possible:
        return Finding("skipped", "It depends on a check above.")
    try:
        return check()
    except sa.exc.DBAPIError as error:
        return Finding("failed", f"The database gave an error: {' '.join(str(error.orig).split())}")
    except (OSError, TooNew, keys.MasterKeyError, storage_identity.BadPlace, FilesFault) as error:
        return Finding("failed", str(error))


def _directory(data: Path) -> Finding:
    if not data.is_dir():
        return Finding("failed", f"There is no data directory {data}. Name it with --data.")
    if (data / RESTORING).exists():
        return Finding("failed", f"A restore into {data} has not finished. If it was killed, run it again.")
    if len({(data / name).stat().st_dev for name in RENAMED_BETWEEN if (data / name).exists()}) > 1:
        return Finding("failed", f"These folders must be on one file system: {', '.join(RENAMED_BETWEEN)}.")
    return Finding("ok", str(data.absolute()))


def _permissions(data: Path) -> Finding:
    written = (data, *(data / name for name in (DATABASE, *RENAMED_BETWEEN)))
    if denied := [str(p) for p in written if p.exists() and not os.access(p, os.R_OK | os.W_OK)]:
        return Finding("failed", "This user cannot read and write all of the data.", denied)
    private = (data, data / keys.KEY_FILE)
    if exposed := [p for p in private if p.exists() and p.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)]:
        return Finding(
            "warning", "Other users have access. Close it with chmod go-rwx.", [*map(str, exposed)]
        )
    return Finding("ok", "Only the owner has access.")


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


def _master_key(settings: Settings, engine: sa.Engine) -> Finding:
    columns, count, unreadable = secret_columns(engine), 0, []
    with snapshot(engine) as connection:
        if (fingerprint := references.key_fingerprint(connection)) is None:
            return Finding("ok", "The first start will choose the key.")
        # Loading a key from its file would also finish an interrupted rotation.
        secret = None if settings.secret_key else references.secret_in(settings.data, fingerprint)
        key = keys.MasterKey(secret) if secret else keys.load_master_key(settings, fingerprint)
        for column in columns:
            secrets = sa.select(column.table.c.id, column).where(column.is_not(None))
            for row_id, stored in connection.execute(secrets):
                count += 1
                try:
                    key.decrypt(stored, row=row_name(column.table, row_id))
                except keys.MasterKeyError as error:
                    unreadable.append(str(error))
    if unreadable:
        return Finding("failed", "Some secrets do not decrypt. Replace or delete them.", unreadable)
    return Finding("ok", f"It decrypts every stored secret ({count}).")


def _blobs(settings: Settings, places: Storage, engine: sa.Engine) -> Finding:
    count, faults = 0, {}
    folder = "" if settings.blob_url else "blobs/"
    with holding(settings.data), snapshot(engine) as connection:
        for kind, marker in storage_identity.recorded(connection).items():
            if not (place := storage_identity.Place.of(kind, settings, places)).is_shared:
                place.need(marker)
        connection.scalar(sa.select(sessions.c.id).limit(1))  # the snapshot must begin before the listing
        sizes = dict(references.stored(places.blobs))
        for key, size in references.blobs_of(connection):
            count += 1
            if key not in sizes:
                faults[key] = f"{folder}{key} is missing"
            elif size is not None and sizes[key] != size:
                faults[key] = f"{folder}{key} has {sizes[key]} bytes, and should have {size}"
    if faults:  # other nodes know nothing of the hold, and may have deleted them meanwhile
        with snapshot(engine) as connection:
            faults = {key: faults[key] for key, _ in references.blobs_of(connection) if key in faults}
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
                found = derived.differences(connection, session_id)
            if found and repair:
                _repair(engine, session_id)
        except derived.BrokenLog as error:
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
    """Looks again under the append path's lock, since the log may have grown."""
    with engine.begin() as connection:
        begin(connection)
        for difference in derived.differences(connection, session_id, lock=True):
            connection.execute(difference.repair)


def _console() -> Finding:
    if not (console.DIRECTORY / "index.html").is_file():
        return Finding("warning", "This copy of Roost has no built console. The API works without it.")
    return Finding("ok", "It is built.")


def _sandboxes(settings: Settings) -> Finding:
    if reason := Bubblewrap(settings).unavailable():
        return Finding("warning", reason)
    return Finding("ok", "A trial sandbox started.")
