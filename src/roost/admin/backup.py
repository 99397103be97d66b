"""Writing a deployment to one file, whether or not its server is running."""

import os
import tempfile
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Literal
from uuid import UUID

import sqlalchemy as sa

from roost.admin import blob_references
from roost.admin.backup_file import DATABASE, TREE, Refused, Writer, key_beside, writing
from roost.admin.database_copy import copy_to_file
from roost.app import DELETE_HOOKS
from roost.db.database import Tx, begin, opened
from roost.db.migrate import revision_of, revisions
from roost.db.scrub import scrub
from roost.db.server_lock import exclusive, has_nodes
from roost.features.sandboxes import tarball
from roost.features.sandboxes.tables import sandboxes
from roost.identity import master_key
from roost.log.tables import sessions
from roost.models.embedded.saved_choice import CHOICE_FILE
from roost.sessions.deletion import purging
from roost.settings import Settings
from roost.startup import database_url
from roost.storage import file_trees, storage_identity
from roost.storage.backup_scratch import scratch_for
from roost.storage.deletion_hold import holding
from roost.storage.storage import Storage
from roost.storage.tables import discards


@dataclass(slots=True)
class BackupSummary:
    sessions: int = 0
    key: Literal["beside", "left out", "none yet"] = "none yet"
    warnings: list[str] = field(default_factory=list)


def back_up(settings: Settings, path: Path, *, with_key: bool) -> BackupSummary:
    if settings.database_url is None and not (settings.data / DATABASE).is_file():
        raise Refused(f"{settings.data} holds no Roost database. Name it with --data or --database-url.")
    if os.path.lexists(path):
        raise Refused(f"{path} already exists. Choose another name, or delete it first.")
    if not path.parent.is_dir():
        raise Refused(f"There is no directory {path.parent} to write the backup in.")
    with scratch_for(path, settings.data) as scratch:
        with (
            opened(database_url(settings)) as live,
            _deletions_held(settings, live),
            closing(Storage(settings)) as storage,
        ):
            summary = _write(settings, storage, live, scratch, with_key)
        if summary.key == "beside":  # first, so that there is never a backup without it
            _install_key(scratch / "key", key_beside(path))
        (scratch / "backup").rename(path)
    file_trees.sync(path.parent)
    return summary


def _install_key(new: Path, path: Path) -> None:
    """Replaces the same key, as a nightly job must, but no other, which an earlier backup may need."""
    if os.path.lexists(path) and not (path.is_file() and path.read_bytes() == new.read_bytes()):
        raise Refused(f"{path} already exists, and is not this key. Choose another name, or move it first.")
    new.rename(path)


def _deletions_held(settings: Settings, live: sa.Engine) -> AbstractContextManager[None]:
    """Keeps files from being removed. Only a single server can be asked to wait with that."""
    with live.connect() as connection:
        if has_nodes(connection):
            raise Refused(
                "A cluster is running on this database. Back it up with PostgreSQL's own tools, the bucket's "
                "versioning and snapshots of the mount, or stop every node and run this again."
            )
    if settings.valkey_url and settings.database_url:
        return exclusive(live.url)
    return holding(settings.data)


def _write(
    settings: Settings, storage: Storage, live: sa.Engine, scratch: Path, with_key: bool
) -> BackupSummary:
    with live.connect() as connection:
        if (revision := revision_of(connection)) is None:
            raise Refused("This database is empty, so there is nothing to back up.")
        for kind, marker in storage_identity.recorded(connection).items():
            storage_identity.Location.of(kind, settings, storage).require_marker(marker)
    copy_to_file(live, scratch / DATABASE)
    if revision == revisions()[-1]:
        _finish_deleting(scratch / DATABASE)
    (scratch / "backup").touch(0o600)
    with (scratch / "backup").open("wb") as file:
        with writing(file, revision) as writer:
            with opened(scratch / DATABASE) as copy, copy.connect() as copied:
                files = _FileCopier(settings, storage, live, copied, writer, scratch)
                files.add_all(with_key)
            with (scratch / DATABASE).open("rb") as database:
                writer.add(DATABASE, database)
        file.flush()
        os.fsync(file.fileno())
    return files.summary


def _finish_deleting(path: Path) -> None:
    """Removes from the copy what the server has yet to purge, and forks that it has yet to finish."""
    with opened(path) as copy:
        with copy.begin() as connection:
            begin(connection)
            had_any = purging.Purge(DELETE_HOOKS).purge_all(Tx(connection))
        if had_any:
            scrub(copy)


@dataclass(slots=True)
class _FileCopier:
    """Adds the files that the copied database refers to. It may have an earlier release's schema."""

    settings: Settings
    storage: Storage
    live: sa.Engine
    copied: sa.Connection
    writer: Writer
    scratch: Path
    summary: BackupSummary = field(default_factory=BackupSummary)

    def add_all(self, with_key: bool) -> None:
        session_ids = set(map(str, self.copied.scalars(sa.select(sessions.c.id))))
        self.summary.sessions = len(session_ids)
        self._write_key(with_key)
        with suppress(FileNotFoundError), (self.settings.data / CHOICE_FILE).open("rb") as file:
            self.writer.add(CHOICE_FILE, file)
        # These change, so they go first, as soon as possible after the database was copied.
        for session_id in sorted(session_ids):
            self._add_tree(
                f"volumes/{session_id}", self.storage.volumes / session_id, self.settings.max_volume_bytes
            )
        column = sandboxes.c
        # A suspended sandbox's archive has all of its files.
        unsaved = sa.or_(column.status != "suspended", column.problem.is_not(None))
        # A node keeps none there. Any that it finds are from before the move, and older than the archives.
        if not self.settings.valkey_url:
            for row in self.copied.execute(
                sa.select(column.session_id, column.name, column.archive_key).where(unsaved)
            ):
                self._add_workspace(*row)
        needed = {f"blobs/{key}" for key, _ in blob_references.blobs_of(self.copied)}
        discarded = set(map(PurePosixPath, self.copied.scalars(sa.select(discards.c.key))))
        for key, _ in blob_references.stored(self.storage.blobs, blob_references.owners(self.copied)):
            path = PurePosixPath(key)
            if f"blobs/{key}" in needed or discarded.isdisjoint((path, *path.parents)):
                self._add_blob(f"blobs/{key}", key)
        if missing := needed - self.writer.sha256.keys():
            self.summary.warnings.append(
                f"Files that were already missing from the data directory: {len(missing)}. "
                "roost doctor names them."
            )

    def _write_key(self, wanted: bool) -> None:
        if fingerprint := master_key.key_fingerprint(self.copied):
            self.summary.key = "left out"
            wanted = wanted and self.settings.secret_key is None
            if wanted and (secret := master_key.secret_in(self.settings.data, fingerprint)):
                (self.scratch / "key").touch(0o600)
                with (self.scratch / "key").open("w", encoding="utf-8") as file:
                    file.write(f"{secret}\n")
                    file.flush()
                    os.fsync(file.fileno())
                self.summary.key = "beside"

    def _add_blob(self, name: str, key: str) -> None:
        with suppress(FileNotFoundError), self.storage.blobs.open(key) as file:
            self.writer.add(name, file)

    def _add_workspace(self, session_id: UUID, name: str, archive: str | None) -> None:
        folder = f"sandboxes/{session_id}/{name}/workspace"
        if self._add_tree(folder, self.settings.data / folder, self.settings.max_sandbox_disk_bytes):
            return
        # If it was retired meanwhile, its files are in an archive that the copied database does not name.
        with self.live.connect() as connection:
            latest = connection.scalar(
                sa.select(sandboxes.c.archive_key).filter_by(session_id=session_id, name=name)
            )
        if latest and latest != archive:
            self._add_blob(folder + TREE, latest)

    def _add_tree(self, folder: str, root: Path, quota: int) -> bool:
        """False if it is not there, or was taken away as it was read."""
        with suppress(FileNotFoundError):
            before = root.stat()
            with tempfile.TemporaryFile(dir=self.scratch) as packed:
                reasons = tarball.pack_changing(root, packed, max_unpacked=2 * quota, scratch=self.scratch)
                if os.path.samestat(before, root.stat()):
                    packed.seek(0)
                    self.writer.add(folder + TREE, packed)
                    self.summary.warnings += [
                        f"Part of {folder} is left out: {reason}." for reason in reasons
                    ]
                    return True
        return False
