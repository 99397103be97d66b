"""The folder in which a backup is put together. It has a copy of the database, and the master key."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from roost.storage.deletion_hold import holding, is_held

_PREFIX = ".roost-backup-"


@contextmanager
def scratch_for(backup: Path, data: Path) -> Iterator[Path]:
    """Makes it on the backup's file system. In the data directory it goes on top, for `remove_abandoned`."""
    parent = backup.parent
    with ExitStack() as stack:
        if parent.resolve().is_relative_to(data.resolve()):
            stack.enter_context(holding(data))
            if _can_move(data, parent):
                parent = data
        yield Path(stack.enter_context(tempfile.TemporaryDirectory(dir=parent, prefix=_PREFIX)))


def remove_abandoned(data: Path) -> None:
    """Removes the folders of killed backups, whose copies would outlive later deletions."""
    # Listed first. A running backup took its hold before it made its folder.
    if (found := list(data.glob(f"{_PREFIX}*"))) and not is_held(data):
        for folder in found:
            shutil.rmtree(folder, ignore_errors=True)


def _can_move(source: Path, target: Path) -> bool:
    """Tries a rename, since two mounts of one file system have the same device and still refuse one."""
    with tempfile.TemporaryDirectory(dir=source, prefix=_PREFIX) as trial:
        try:
            Path(trial).rename(target / Path(trial).name).rename(trial)
        except OSError:
            return False
    return True
