"""Keeps a guest's folders within the limit on depth.

WASI's paths are relative to a descriptor, so this tracks the folder of each descriptor.
"""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from roost.features.functions.wasm.run import Mount
from roost.features.volumes.area import fits_depth
from roost.protocol.volume import MAX_DEPTH
from roost.storage import file_trees

_FIRST_MOUNT = 3  # after the standard streams


@dataclass(frozen=True, slots=True)
class HostPath:
    root: Path
    names: tuple[str, ...]

    def is_folder(self) -> bool:
        return file_trees.is_folder(self.root, self.names)


class OpenFolders:
    def __init__(self, mounts: Sequence[Mount]) -> None:
        self._open = {fd: HostPath(mount.directory, ()) for fd, mount in enumerate(mounts, _FIRST_MOUNT)}

    def resolve(self, fd: int, path: str) -> HostPath | None:
        """None for a path that WASI refuses too."""
        names = posixpath.normpath(path).split("/")
        if fd not in self._open or names[0] in ("", "..") or "\0" in path:
            return None
        folder = self._open[fd]
        return folder if names == ["."] else replace(folder, names=(*folder.names, *names))

    def opened(self, fd: int, location: HostPath) -> None:
        self._open[fd] = location

    def renumbered(self, fd: int, new_fd: int) -> None:
        if location := self._open.pop(fd, None):
            self._open[new_fd] = location

    def moved(self, source: HostPath, target: HostPath) -> None:
        depth = len(source.names)
        for fd, location in self._open.items():
            if location.root == source.root and location.names[:depth] == source.names:
                self._open[fd] = HostPath(target.root, target.names + location.names[depth:])


def may_make(location: HostPath) -> bool:
    return len(location.names) <= MAX_DEPTH or location.is_folder()


def may_move(source: HostPath, target: HostPath) -> bool:
    return fits_depth(source.root, source.names, len(target.names))
