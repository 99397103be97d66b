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

from roost.features.functions.platform.python_encodings import TextEncoding, as_python_error
from roost.features.volumes import paths
from roost.features.volumes.paths import CallQuota, VolumePath
from roost.features.volumes.volumes import Volume
from roost.protocol.errors import InvalidRequest, NotFound
from roost.protocol.text import check_length
from roost.storage.staging import StagedFile
from roost.tools.documents.document import Unreadable
from roost.tools.documents.text import STEP, codec, encode
from roost.tools.failure import Failure

MAX_OPEN = 32
MAX_ENTRIES = 20_000


@dataclass(slots=True)
class _OpenFile:
    staged: StagedFile
    closing: ExitStack
    encoding: str | None = None


class FileSystem:
    """Writes go to a draft, which replaces the file before anything could read it."""

    def __init__(self, volume: Volume, quota: CallQuota) -> None:
        self._volume = volume
        self._quota = quota
        self._writing: dict[VolumePath, _OpenFile] = {}
        self._encodings: dict[VolumePath, TextEncoding] = {}
        self._unread: Counter[VolumePath] = Counter()  # files opened as text. Monty reads each later, once
        self.next_encoding = TextEncoding()  # for the next `open`

    def answer(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Handles one file call. Raises what Python would, or Failure once the write quota is used up."""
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
            raise as_python_error(path, why) from None
        except OSError as error:
            if error.errno:  # from the host, so it may name the host's paths
                raise OSError(f"{path}: {error.strerror}") from None
            raise

    def save(self, *only: VolumePath) -> None:
        for location in only or list(self._writing):
            if writing := self._writing.pop(location, None):
                with writing.closing:
                    location.area.install(location.path, writing.staged)

    def discard(self) -> None:
        while self._writing:
            self._writing.popitem()[1].closing.close()

    def _answer(self, name: str, path: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        check_length(path, "A path")
        if name in ("resolve", "absolute"):
            return PurePosixPath(posixpath.normpath(path))
        if posixpath.normpath(path) == "/volume":
            return self._answer_for_root(name, kwargs)
        location = paths.locate(self._volume, path)
        match name, args:
            case "open", [mode]:
                coding = replace(self.next_encoding, encoding=codec(self.next_encoding.encoding))
                if mode.startswith("r"):
                    self._require(location, "file")
                    self._unread[location] += "b" not in mode
                else:
                    self._staged(location, keep=mode.startswith("a"))
                self._encodings[location] = coding
                return MontyFileHandle(str(location), mode)
            case "write_text" | "write_bytes" | "append_text" | "append_bytes", [content]:
                writing = self._staged(location, keep=name.startswith("append"))
                coding = (
                    self._encodings.get(location, TextEncoding()) if name == "append_text" else TextEncoding()
                )
                for at in range(0, len(content), STEP):
                    self._add(writing, content[at : at + STEP], coding)
                return writing.encoding  # the child may encode the next rows in it
            case "read_bytes", []:
                return self._read(location)
            case "read_text", [] if self._unread[location]:  # Monty converts an open file's line endings
                self._unread[location] -= 1
                return self._encodings[location].read(self._read(location), newline="")
            case "read_text", []:
                return TextEncoding().read(self._read(location), newline=None)
            case "exists" | "is_file" | "is_dir" | "is_symlink", []:
                kind = "file" if location in self._writing else location.kind()
                return kind is not None if name == "exists" else kind == name.removeprefix("is_")
        self.save()
        return self._answer_for_folders(name, location, args, kwargs)

    def _answer_for_folders(
        self, name: str, location: VolumePath, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        match name:
            case "stat" if location.kind() == "dir":
                return StatResult.dir_stat()
            case "stat":
                self._require(location, "file")
                entry = location.area.stat(location.path)
                return StatResult.file_stat(entry.size, mtime=entry.modified.timestamp())
            case "iterdir":
                return [
                    PurePosixPath(str(location), each.path) for each in self._scan(location, 1) if each.path
                ]
            case "scan":
                return self._scan(location, kwargs["max_depth"])
            case "mkdir" if kind := location.kind():
                if kind != "dir" or not kwargs.get("exist_ok"):
                    raise FileExistsError(f"{location} exists already.")
            case "mkdir":
                self._quota.spend(files=location.area.new_entries(location.path, folder=True))
                location.area.make_folder(location.path)
            case "unlink":
                if location.kind() != "symlink":
                    self._require(location, "file")
                location.area.delete(location.path)
            case "rmdir":
                self._require(location, "dir")
                if next(location.below(deep=False), None):
                    raise OSError(f"{location} is not empty.")
                location.area.delete(location.path)
            case "rename":
                target = paths.locate(self._volume, str(args[0]))
                self._quota.spend(files=max(target.area.new_entries(target.path) - 1, 0))
                location.area.move(location.path, target.area, target.path)
            case _:
                return NOT_HANDLED
        return None

    def _answer_for_root(self, name: str, kwargs: dict[str, Any]) -> Any:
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
        self._require(top, "dir")
        found = [ScanEntry("", True, False, False)]
        for count, (_, entry) in enumerate(islice(top.below(deep=depth != 1), 0 if depth == 0 else None)):
            if count == MAX_ENTRIES:
                raise OSError(f"{top} holds more than {MAX_ENTRIES:,} entries.")
            path = entry.path.removeprefix(top.path).removeprefix("/")
            if depth is None or path.count("/") < depth:
                found.append(ScanEntry(path, *(entry.kind == kind for kind in ("dir", "file", "symlink"))))
        return found

    def _require(self, location: VolumePath, wanted: str) -> None:
        self.save(location)
        match location.kind():
            case None:
                raise FileNotFoundError(paths.not_found_message(self._volume, location))
            case "symlink":
                raise PermissionError(f"{location} is a symlink, and those are never followed.")
            case "dir" if wanted != "dir":
                raise IsADirectoryError(f"{location} is a folder, not a file.")
            case "file" if wanted != "file":
                raise NotADirectoryError(f"{location} is a file, not a folder.")

    def _read(self, location: VolumePath) -> bytes:
        self._require(location, "file")
        try:
            return location.read()
        except Failure as too_large:
            raise OSError(str(too_large)) from None

    def _staged(self, location: VolumePath, *, keep: bool) -> _OpenFile:
        if writing := self._writing.get(location):
            if not keep:
                writing.staged.file.seek(0)
                writing.staged.file.truncate()
                writing.encoding = None
            return writing
        if (kind := location.kind()) == "dir":
            raise IsADirectoryError(f"{location} is a folder, not a file.")
        self._require(VolumePath(location.area, posixpath.dirname(location.path)), "dir")
        self._quota.spend(files=kind is None)
        if len(self._writing) == MAX_OPEN:
            self.save(next(iter(self._writing)))
        with ExitStack() as closing:
            staged = closing.enter_context(location.area.staging.new())
            if keep and kind:
                with location.area.open(location.path) as old:
                    self._quota.spend(os.fstat(old.fileno()).st_size)
                    shutil.copyfileobj(old, staged.file)
            self._writing[location] = _OpenFile(staged, closing.pop_all())
        return self._writing[location]

    def _add(self, writing: _OpenFile, content: str | bytes, coding: TextEncoding) -> None:
        if isinstance(content, str):
            file = writing.staged.file
            encoding, mark = (writing.encoding, "") if writing.encoding else coding.for_appending(file)
            content = encode(mark + content, encoding, coding.errors)
            writing.encoding = encoding
        self._quota.spend(len(content))
        writing.staged.file.write(content)
