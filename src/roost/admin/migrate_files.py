"""The files of a single server, copied to a cluster's bucket and mount. Each copy is read back and compared.

What an earlier attempt copied is compared too, and then kept.
"""

import hashlib
import os
import stat
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from roost.admin import blob_references
from roost.admin.backup_file import Refused
from roost.features.sandboxes import tarball
from roost.settings import MIB
from roost.storage import file_trees
from roost.storage.blob_store import BlobStore
from roost.storage.staging import StagingArea

AT_ONCE = 8
BATCH = 256


def copy_blobs(source: BlobStore, target: BlobStore, owners: Collection[str]) -> dict[str, int]:
    """Copies the blobs of `owners`, removes any others from the target, and returns the sizes by key."""
    wanted = dict(blob_references.stored(source, owners))
    there = dict(blob_references.stored(target))
    for key in there.keys() - wanted.keys():
        target.remove(key)

    def copy(key: str) -> None:
        if there.get(key) != wanted[key] or not _same(lambda: source.open(key), target, key):
            _put(lambda: source.open(key), target, key)

    keys, threads = iter(wanted), ThreadPoolExecutor(AT_ONCE)
    try:
        while batch := list(islice(keys, BATCH)):
            list(threads.map(copy, batch))
    finally:
        threads.shutdown(cancel_futures=True)
    return wanted


def copy_volumes(
    source: Path, target: Path, staging: StagingArea, owners: Collection[str], scratch: Path
) -> int:
    """Copies the volumes of `owners`, removes any others from the target, and returns their number."""
    wanted = {path.name for path in source.glob("*") if path.name in owners}
    for path in target.iterdir():
        if path.name not in wanted and not is_system_entry(path.name):
            staging.destroy(path)
    for name in sorted(wanted):
        if (target / name).exists() and _tree_digest(target / name) == _tree_digest(source / name):
            continue
        staging.destroy(target / name)
        copy = staging.unused_path()
        with _packed(source / name, scratch, copy):
            copy.rename(target / name)
    file_trees.sync_all(target)
    return len(wanted)


def archive(workspace: Path, target: BlobStore, key: str, scratch: Path) -> int:
    """Archives a sandbox's files and returns the size. No limit applies, since no worker has the files."""
    with _packed(workspace, scratch, scratch / "trial") as packed:
        _put(lambda: packed.open("rb"), target, key)
        return packed.stat().st_size


def is_system_entry(name: str) -> bool:
    """File servers keep folders of their own at a mount's top, such as .snapshot."""
    return name.startswith(".") or name == "lost+found"


@contextmanager
def _packed(root: Path, scratch: Path, copy: Path) -> Iterator[Path]:
    """An archive of `root`, which has been unpacked as `copy` and found the same."""
    packed, never = scratch / "tree.tar.gz", threading.Event()
    try:
        with packed.open("w+b") as file:
            try:
                tarball.pack(root, file, max_packed=sys.maxsize, max_unpacked=sys.maxsize, interrupt=never)
            except (PermissionError, ValueError) as error:
                raise Refused(f"{root} cannot be copied: {error}. Mend that, and run this again.") from None
            file.seek(0)
            copy.mkdir()
            tarball.unpack(file, copy, never)
        if _tree_digest(copy) != _tree_digest(root):
            raise Refused(
                f"The copy of {root} differs from it. Does the mount keep permissions and symlinks?"
            )
        yield packed
    finally:
        packed.unlink(missing_ok=True)
        file_trees.unlock(copy)
        file_trees.remove(copy)


def _put(original: Callable[[], BinaryIO], target: BlobStore, key: str) -> None:
    with original() as file:
        target.put_file(key, file)
    if not _same(original, target, key):
        raise Refused(f"The copy of {key} in {target.name} differs from the original. Run this again.")


def _same(original: Callable[[], BinaryIO], target: BlobStore, key: str) -> bool:
    return _file_digest(original()) == _file_digest(target.open(key))


def _file_digest(file: BinaryIO) -> bytes:
    """Also closes the file."""
    digest = hashlib.sha256()
    with file:
        while piece := file.read(MIB):
            digest.update(piece)
    return digest.digest()


def _tree_digest(root: Path) -> bytes:
    """Covers names, permissions, contents and links, but not sockets and pipes."""
    digest = hashlib.sha256()
    for names, status in file_trees.walk(root):
        with ExitStack() as stack:
            stack.callback(os.close, folder := file_trees.enter(root, names[:-1]))
            match stat.S_IFMT(status.st_mode):
                case stat.S_IFREG:
                    file = os.fdopen(os.open(names[-1], os.O_RDONLY | os.O_NOFOLLOW, dir_fd=folder), "rb")
                    about: object = "file", status.st_mode & tarball.MODE, _file_digest(file)
                case stat.S_IFDIR:
                    about = "folder", status.st_mode & tarball.MODE
                case stat.S_IFLNK:
                    about = "link", os.readlink(names[-1], dir_fd=folder)
                case _:
                    continue
        digest.update(ascii((names, about)).encode())
    return digest.digest()
