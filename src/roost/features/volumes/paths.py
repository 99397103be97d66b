"""Paths in a volume as models write them, and what a call may write there."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from urllib.parse import unquote

from roost.features.volumes.area import Area, split
from roost.features.volumes.volumes import Change, Volume
from roost.protocol.errors import Forbidden, NotFound
from roost.protocol.text import check_length, normalized
from roost.protocol.volume import VolumeEntry
from roost.settings import Settings
from roost.tools.documents import kinds, showing
from roost.tools.failure import Failure

_ENTRIES_FOR_A_HINT = 2000


@dataclass(frozen=True, slots=True)
class VolumePath:
    """A path in one area of a volume. Its methods block."""

    area: Area
    path: str  # empty for the area itself

    def __str__(self) -> str:
        return f"{self.area.mount}/{self.path}".removesuffix("/")

    def kind(self) -> str | None:
        try:
            return self.area.stat(self.path).kind if self.path else "dir"
        except NotFound:
            return None

    def file(self) -> str:
        if not self.path:
            raise Failure(f"{self} is a folder. Name a file in it, such as {self}/notes.txt.")
        return self.path

    def read(self) -> bytes:
        with self.area.open(self.file()) as file:
            showing.check_size(str(self), self.area.stat(self.path).size)
            return file.read(kinds.MAX_BYTES + 1)

    def below(self, *, deep: bool = True, after: str = "") -> Iterator[tuple["VolumePath", VolumeEntry]]:
        for entry in self.area.entries(self.path, deep=deep, after=after):
            yield VolumePath(self.area, entry.path), entry


def locate(volume: Volume, written: str) -> VolumePath:
    """`/volume/tmp/a`, `/tmp/a`, `tmp/a` and `a` are one file."""
    check_length(written, "A path")
    path = unquote(written.removeprefix("volume://")) if written.startswith("volume://") else written
    match posixpath.normpath(path).lstrip("/").split("/"):
        case ["volume", *_] as names:
            names = ["", *names]
        case [first, *_] as names if any(area.name == first for area in volume.areas):
            names = ["", "volume", *names]
        case names:
            names = ["", *names] if path.startswith("/") else ["", "volume", "tmp", *names]
    target = VolumePath(*volume.locate("/".join(names)))
    if target.path:
        split(target.path)  # a name is short, so that normalizing it is quick
    # macOS saves が as two code points, which a model will write as one.
    decomposed = VolumePath(target.area, normalized("NFD", target.path, "A path"))
    return decomposed if decomposed != target and not target.kind() and decomposed.kind() else target


def existing(volume: Volume, written: str) -> VolumePath:
    target = locate(volume, written)
    if not target.kind():
        raise Failure(not_found_message(volume, target))
    return target


def starts(volume: Volume, written: str) -> list[VolumePath]:
    """Where a listing or a search begins: with no path, in every area."""
    if written.strip("/") in ("", ".", "volume"):
        return [VolumePath(area, "") for area in volume.areas]
    return [existing(volume, written)]


def not_found_message(volume: Volume, target: VolumePath) -> str:
    def stem(path: str) -> str:
        return normalized("NFKC", posixpath.splitext(posixpath.basename(path))[0], "A name").casefold()

    seen = islice(chain.from_iterable(top.below() for top in starts(volume, "")), _ENTRIES_FOR_A_HINT)
    wanted = stem(target.path)
    alike = [str(other) for other, _ in seen if stem(other.path) == wanted]
    hint = f"Did you mean {' or '.join(alike[:3])}?" if alike else "List the files to see what there is."
    return f"There is nothing at {target}. {hint}"


@dataclass(slots=True)
class CallQuota:
    """Limits what one tool call writes: by the limits of a call, and by the volume's quota."""

    settings: Settings
    change: Change

    def spend(self, size: int = 0, *, files: int = 0) -> None:
        """Call before the write. `files` is how many files and folders it makes."""
        written = self.change.written
        if written.bytes + size > (most := self.settings.max_function_write_bytes):
            raise Failure(f"A call may write at most {most:,} bytes.")
        if written.entries + files > (most := self.settings.max_function_files):
            raise Failure(f"A call may make at most {most:,} files and folders.")
        try:
            self.change.spend(size, files)
        except Forbidden as full:
            raise Failure(str(full)) from None
