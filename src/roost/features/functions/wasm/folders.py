"""Keeps a guest's folders within the bound on depth.

WASI's paths are relative to a descriptor, so this follows which folder each descriptor stands for.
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
class Place:
    root: Path
    names: tuple[str, ...]

    def is_folder(self) -> bool:
        return file_trees.is_folder(self.root, self.names)


class Folders:
    def __init__(self, mounts: Sequence[Mount]) -> None:
        self._open = {fd: Place(mount.directory, ()) for fd, mount in enumerate(mounts, _FIRST_MOUNT)}

    def place(self, fd: int, path: str) -> Place | None:
        """None for a path that WASI refuses too."""
        names = posixpath.normpath(path).split("/")
        if fd not in self._open or names[0] in ("", "..") or "\0" in path:
            return None
        folder = self._open[fd]
        return folder if names == ["."] else replace(folder, names=(*folder.names, *names))

    def opened(self, fd: int, place: Place) -> None:
        self._open[fd] = place

    def renumbered(self, fd: int, new_fd: int) -> None:
        if place := self._open.pop(fd, None):
            self._open[new_fd] = place

    def moved(self, source: Place, target: Place) -> None:
        depth = len(source.names)
        for fd, place in self._open.items():
            if place.root == source.root and place.names[:depth] == source.names:
                self._open[fd] = Place(target.root, target.names + place.names[depth:])


def may_make(place: Place) -> bool:
    return len(place.names) <= MAX_DEPTH or place.is_folder()


def may_move(source: Place, target: Place) -> bool:
    return fits_depth(source.root, source.names, len(target.names))
