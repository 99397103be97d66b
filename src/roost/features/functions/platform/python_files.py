"""The file system that Python code sees. Every method blocks.

Monty's own mounts would follow symlinks, write in place and read only UTF-8.
"""

import os
import posixpath
import shutil
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import PurePosixPath
from typing import Any

from pydantic_monty import NOT_HANDLED, MontyFileHandle, ScanEntry, StatResult

from roost.features.functions.platform.python_text import Coding, as_python_raises
from roost.features.volumes import paths
from roost.features.volumes.paths import CallQuota, VolumePath
from roost.features.volumes.volumes import Volume
from roost.protocol.errors import InvalidRequest, NotFound
from roost.protocol.text import check_length
from roost.storage.staging import StagedFile
from roost.tools.documents.text import STEP, Unreadable, codec, encode
from roost.tools.source import Failure

MAX_OPEN = 32
MAX_ENTRIES = 20_000


@dataclass(slots=True)
class _Writing:
    draft: StagedFile
    closing: ExitStack
    encoding: str | None = None


class Disk:
    """What is written to a file goes to a draft, which takes the file's place when anything could see it."""

    def __init__(self, volume: Volume, allowance: CallQuota) -> None:
        self._volume = volume
        self._allowance = allowance
        self._writing: dict[VolumePath, _Writing] = {}
        self._codings: dict[VolumePath, Coding] = {}
        self._unread: Counter[VolumePath] = Counter()  # opened as text, which Monty reads later, and once
        self.next_coding = Coding()  # named for the `open` that follows

    def answer(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Raises what Python would, or Failure once the allowance is spent."""
        path = args[0]
        try:
            return self._answer(name.removeprefix("Path."), path, args[1:], kwargs)
        except NotFound as error:
            raise FileNotFoundError(str(error)) from None
        except InvalidRequest as error:
            if name in ("Path.exists", "Path.is_file", "Path.is_dir", "Path.is_symlink"):
                return False
            raise PermissionError(str(error)) from None
        except Unreadable as why:
            raise as_python_raises(path, why) from None
        except OSError as error:
            if error.errno:  # the host's own, which may name its paths
                raise OSError(f"{path}: {error.strerror}") from None
            raise

    def save(self, *only: VolumePath) -> None:
        for place in only or list(self._writing):
            if writing := self._writing.pop(place, None):
                with writing.closing:
                    place.area.install(place.path, writing.draft)

    def discard(self) -> None:
        while self._writing:
            self._writing.popitem()[1].closing.close()

    def _answer(self, name: str, path: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        check_length(path, "A path")
        if name in ("resolve", "absolute"):
            return PurePosixPath(posixpath.normpath(path))
        if posixpath.normpath(path) == "/volume":
            return self._about_the_top(name, kwargs)
        place = paths.locate(self._volume, path)
        match name, args:
            case "open", [mode]:
                coding = replace(self.next_coding, encoding=codec(self.next_coding.encoding))
                if mode.startswith("r"):
                    self._need(place, "file")
                    self._unread[place] += "b" not in mode
                else:
                    self._draft(place, keep=mode.startswith("a"))
                self._codings[place] = coding
                return MontyFileHandle(str(place), mode)
            case "write_text" | "write_bytes" | "append_text" | "append_bytes", [content]:
                writing = self._draft(place, keep=name.startswith("append"))
                coding = self._codings.get(place, Coding()) if name == "append_text" else Coding()
                for at in range(0, len(content), STEP):
                    self._add(writing, content[at : at + STEP], coding)
                return writing.encoding  # in which the child may encode the next rows itself
            case "read_bytes", []:
                return self._read(place)
            case "read_text", [] if self._unread[place]:  # Monty sees to the line endings of an open file
                self._unread[place] -= 1
                return self._codings[place].read(self._read(place), newline="")
            case "read_text", []:
                return Coding().read(self._read(place), newline=None)
            case "exists" | "is_file" | "is_dir" | "is_symlink", []:
                kind = "file" if place in self._writing else place.kind()
                return kind is not None if name == "exists" else kind == name.removeprefix("is_")
        self.save()
        return self._about_folders(name, place, args, kwargs)

    def _about_folders(
        self, name: str, place: VolumePath, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        match name:
            case "stat" if place.kind() == "dir":
                return StatResult.dir_stat()
            case "stat":
                self._need(place, "file")
                entry = place.area.stat(place.path)
                return StatResult.file_stat(entry.size, mtime=entry.modified.timestamp())
            case "iterdir":
                return [PurePosixPath(str(place), each.path) for each in self._scan(place, 1) if each.path]
            case "scan":
                return self._scan(place, kwargs["max_depth"])
            case "mkdir" if kind := place.kind():
                if kind != "dir" or not kwargs.get("exist_ok"):
                    raise FileExistsError(f"{place} exists already.")
            case "mkdir":
                self._allowance.spend(files=place.area.new_entries(place.path, folder=True))
                place.area.make_folder(place.path)
            case "unlink":
                if place.kind() != "symlink":
                    self._need(place, "file")
                place.area.delete(place.path)
            case "rmdir":
                self._need(place, "dir")
                if next(place.below(deep=False), None):
                    raise OSError(f"{place} is not empty.")
                place.area.delete(place.path)
            case "rename":
                target = paths.locate(self._volume, str(args[0]))
                self._allowance.spend(files=max(target.area.new_entries(target.path) - 1, 0))
                place.area.move(place.path, target.area, target.path)
            case _:
                return NOT_HANDLED
        return None

    def _about_the_top(self, name: str, kwargs: dict[str, Any]) -> Any:
        match name:
            case "exists" | "is_dir" | "is_file" | "is_symlink":
                return name in ("exists", "is_dir")
            case "iterdir":
                return [PurePosixPath(area.mount) for area in self._volume.areas]
            case "scan":
                self.save()
                depth = kwargs["max_depth"] and kwargs["max_depth"] - 1
                return [ScanEntry("", True, False, False)] + [
                    entry._replace(path=f"{area.name}/{entry.path}".removesuffix("/"))
                    for area in self._volume.areas
                    for entry in self._scan(VolumePath(area, ""), depth)
                ]
        return NOT_HANDLED

    def _scan(self, top: VolumePath, depth: int | None) -> list[ScanEntry]:
        self._need(top, "dir")
        found = [ScanEntry("", True, False, False)]
        for count, (_, entry) in enumerate(islice(top.below(deep=depth != 1), 0 if depth == 0 else None)):
            if count == MAX_ENTRIES:
                raise OSError(f"{top} holds more than {MAX_ENTRIES:,} entries.")
            path = entry.path.removeprefix(top.path).removeprefix("/")
            if depth is None or path.count("/") < depth:
                found.append(ScanEntry(path, *(entry.kind == kind for kind in ("dir", "file", "symlink"))))
        return found

    def _need(self, place: VolumePath, wanted: str) -> None:
        self.save(place)
        match place.kind():
            case None:
                raise FileNotFoundError(paths.not_found_message(self._volume, place))
            case "symlink":
                raise PermissionError(f"{place} is a symlink, and those are never followed.")
            case "dir" if wanted != "dir":
                raise IsADirectoryError(f"{place} is a folder, not a file.")
            case "file" if wanted != "file":
                raise NotADirectoryError(f"{place} is a file, not a folder.")

    def _read(self, place: VolumePath) -> bytes:
        self._need(place, "file")
        try:
            return place.read()
        except Failure as too_large:
            raise OSError(str(too_large)) from None

    def _draft(self, place: VolumePath, *, keep: bool) -> _Writing:
        if writing := self._writing.get(place):
            if not keep:
                writing.draft.file.seek(0)
                writing.draft.file.truncate()
                writing.encoding = None
            return writing
        if (kind := place.kind()) == "dir":
            raise IsADirectoryError(f"{place} is a folder, not a file.")
        self._need(VolumePath(place.area, posixpath.dirname(place.path)), "dir")
        self._allowance.spend(files=kind is None)
        if len(self._writing) == MAX_OPEN:
            self.save(next(iter(self._writing)))
        with ExitStack() as closing:
            draft = closing.enter_context(place.area.drafts.new())
            if keep and kind:
                with place.area.open(place.path) as old:
                    self._allowance.spend(os.fstat(old.fileno()).st_size)
                    shutil.copyfileobj(old, draft.file)
            self._writing[place] = _Writing(draft, closing.pop_all())
        return self._writing[place]

    def _add(self, writing: _Writing, content: str | bytes, coding: Coding) -> None:
        if isinstance(content, str):
            file = writing.draft.file
            encoding, mark = (writing.encoding, "") if writing.encoding else coding.for_adding(file)
            content = encode(mark + content, encoding, coding.errors)
            writing.encoding = encoding
        self._allowance.spend(len(content))
        writing.draft.file.write(content)
