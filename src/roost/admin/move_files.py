"""The files of a single server, copied to a cluster's bucket and mount. Each copy is read back and compared.

What an earlier attempt copied is compared too, and then kept.
"""

import sys
import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from roost.admin import digests, references
from roost.admin.backup_file import Refused
from roost.features.sandboxes import tarball
from roost.storage import file_trees
from roost.storage.blob_store import BlobStore
from roost.storage.staging import Drafts

AT_ONCE = 8
BATCH = 256


def copy_blobs(source: BlobStore, target: BlobStore, owners: Collection[str]) -> dict[str, int]:
    """Returns their sizes by key."""
    wanted = dict(references.stored(source, owners))
    there = dict(references.stored(target))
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


def copy_volumes(source: Path, target: Path, drafts: Drafts, owners: Collection[str], scratch: Path) -> int:
    """Returns how many there are."""
    wanted = {path.name for path in source.glob("*") if path.name in owners}
    for path in target.iterdir():
        if path.name not in wanted and not is_clutter(path.name):
            drafts.destroy(path)
    for name in sorted(wanted):
        if (target / name).exists() and digests.of_tree(target / name) == digests.of_tree(source / name):
            continue
        drafts.destroy(target / name)
        copy = drafts.unused_path()
        with _packed(source / name, scratch, copy):
            copy.rename(target / name)
    file_trees.sync_all(target)
    return len(wanted)


def archive(workspace: Path, target: BlobStore, key: str, scratch: Path) -> int:
    """Returns its size. It is kept even if it is over the limit, since no worker has the files themselves."""
    with _packed(workspace, scratch, scratch / "trial") as packed:
        _put(lambda: packed.open("rb"), target, key)
        return packed.stat().st_size


def is_clutter(name: str) -> bool:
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
        if digests.of_tree(copy) != digests.of_tree(root):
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
    return digests.of_file(original()) == digests.of_file(target.open(key))
