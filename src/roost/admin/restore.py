"""Making a data directory from a backup. Everything is unpacked and checked first, then moved."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from roost.admin.backup_file import DATABASE, TREE, Reader, Refused, is_tree, key_beside
from roost.admin.database_copy import copy_to_postgresql, has_rows
from roost.admin.open_runs import after_restore
from roost.db.database import opened
from roost.db.disk_reserve import RESERVE_FILE
from roost.db.migrate import migrate
from roost.features.sandboxes import tarball
from roost.identity import master_key
from roost.security import keys
from roost.settings import Settings
from roost.startup import RESTORING, database_url, only_server
from roost.storage import file_trees
from roost.storage.tables import markers

_NOT_DATA = {"server.lock", RESERVE_FILE, "lost+found", RESTORING}


@dataclass(frozen=True, slots=True)
class Restored:
    made_at: datetime
    ended_runs: int


def restore(settings: Settings, path: Path, *, key_file: Path | None, resume_runs: bool) -> Restored:
    if settings.valkey_url or settings.blob_url or settings.volume_dir:
        raise Refused(
            "A backup is restored as a single server's data directory. Restore it with ROOST_DATABASE_URL, "
            "ROOST_VALKEY_URL, ROOST_BLOB_URL and ROOST_VOLUME_DIR unset, "
            "and then run roost migrate-to-cluster."
        )
    with ExitStack() as stack:
        backup = Reader(path, stack.enter_context(_open(path)))
        unpacked = stack.enter_context(_unpacking_folder(settings))
        for name in (DATABASE, keys.KEY_FILE):  # first, so that a wrong key is refused quickly
            if name in backup.manifest.sha256:
                _unpack(backup, name, unpacked)
        with opened(unpacked / DATABASE) as engine:
            with engine.connect() as connection:
                _check_key(
                    settings, unpacked, key_file, key_beside(path), master_key.key_fingerprint(connection)
                )
            for name in backup.manifest.sha256.keys() - {DATABASE, keys.KEY_FILE}:
                _unpack(backup, name, unpacked)
            migrate(engine)
            with engine.begin() as connection:
                connection.execute(markers.delete())  # the files are all in the data directory now
            ended = after_restore(engine, resume_runs=resume_runs)
        os.sync()
        _install(settings, unpacked)
    return Restored(backup.manifest.created_at, ended)


def _open(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}.") from None


@contextmanager
def _unpacking_folder(settings: Settings) -> Iterator[Path]:
    """The folder to unpack in. It is inside the data directory, which may be a mount point."""
    data, unpacked = settings.data, settings.data / RESTORING
    made = [path for path in (data / "server.lock", data, *data.parents) if not path.exists()]
    try:
        with only_server(settings):
            if any(path.name not in _NOT_DATA for path in data.iterdir()):
                raise Refused(f"{data} is not empty. Restore into a new directory, or move this one away.")
            if settings.database_url:
                with opened(database_url(settings)) as engine, engine.connect() as connection:
                    if has_rows(connection):
                        raise Refused("The PostgreSQL database is not empty. Restore into a new one.")
            _remove(unpacked)  # of a restore that was killed
            unpacked.mkdir(0o700)
            try:
                yield unpacked
                data.chmod(0o700)
            finally:
                _remove(unpacked)
                file_trees.sync(data)
    except BaseException:
        for path in made:
            with suppress(OSError):
                path.rmdir() if path.is_dir() else path.unlink()
        raise


def _unpack(backup: Reader, name: str, unpacked: Path) -> None:
    target = unpacked / name
    target.parent.mkdir(parents=True, exist_ok=True)
    if not is_tree(name):
        target.touch(0o600)
        with target.open("wb") as file:
            backup.extract(name, file)
        return
    with tempfile.TemporaryFile(dir=unpacked) as packed:
        backup.extract(name, packed)
        packed.seek(0)
        (folder := unpacked / name.removesuffix(TREE)).mkdir()
        tarball.unpack(packed, folder, threading.Event())


def _check_key(
    settings: Settings, unpacked: Path, key_file: Path | None, beside: Path, fingerprint: bytes | None
) -> None:
    """Checks the key that the restored server will use."""
    kept = unpacked / keys.KEY_FILE
    if fingerprint is None:
        return
    if settings.secret_key is not None:
        source, secret = "ROOST_SECRET_KEY", settings.secret_key.get_secret_value().strip()
    elif key_file and not key_file.exists():
        raise Refused(f"There is no key file {key_file}.")
    elif key_file or kept.exists():
        source, secret = str(key_file or "the backup"), keys.read_key_file(key_file or kept)
    elif beside.exists():
        source, secret = str(beside), keys.read_key_file(beside)
    else:
        raise Refused(
            f"The master key that this backup's secrets are encrypted under is not beside it, in {beside}. "
            "Give the key in ROOST_SECRET_KEY, or its file with --key-file."
        )
    if keys.MasterKey(secret).fingerprint != fingerprint:
        raise Refused(
            f"The master key in {source} is not the one that this backup's secrets are encrypted under. "
            f"If the key was rotated since, the right one was kept as secret.key.retired-{fingerprint.hex()}."
        )
    kept.unlink(missing_ok=True)
    if settings.secret_key is None:
        kept.touch(0o600)
        kept.write_text(f"{secret}\n", encoding="utf-8")


def _install(settings: Settings, unpacked: Path) -> None:
    if settings.database_url is None:
        with _moved(list(unpacked.iterdir()), settings.data):
            return
    files = [path for path in unpacked.iterdir() if not path.name.startswith(DATABASE)]
    with opened(unpacked / DATABASE) as copy, opened(database_url(settings)) as engine:
        migrate(engine)
        with copy.connect() as source, engine.connect() as target:
            copy_to_postgresql(source, target)
            with _moved(files, settings.data):
                target.commit()


@contextmanager
def _moved(paths: list[Path], into: Path) -> Iterator[None]:
    """Moves them back if the block fails."""
    with ExitStack() as undo:
        for path in paths:
            undo.callback(path.rename(into / path.name).rename, path)
        yield
        undo.pop_all()


def _remove(folder: Path) -> None:
    file_trees.unlock(folder)
    file_trees.remove(folder)
