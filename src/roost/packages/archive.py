"""A bundle's files: read from an upload, packed again for storage, and unpacked into a directory."""

import gzip
import hashlib
import os
import posixpath
import re
import sys
import tarfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import BinaryIO

from roost.packages.tar import Tar
from roost.packages.zip import Names, Zip, is_zip
from roost.protocol.errors import InvalidRequest
from roost.protocol.packages import PackageFile, TooLarge
from roost.protocol.text import normalized
from roost.protocol.volume import MAX_DEPTH

MAX_PATH_BYTES = 1024
_MAX_NAME_BYTES = 255
# For each file, macOS adds a header, and a `._` file with a header of its own.
_OVERHEAD_PER_FILE = 8 * 1024
_CLUTTER = (".DS_Store", "Icon\r", "Thumbs.db", "desktop.ini")


@dataclass(frozen=True, slots=True)
class File:
    source: Path
    size: int
    sha256: str
    executable: bool


Files = Mapping[str, File]


def read(upload: Path, scratch: Path, zip_names: Names, *, max_files: int, max_bytes: int) -> Files:
    """Reads a zip or a gzipped tar.

    Each file is copied into `scratch` under a number, so no name from the upload reaches the disk.
    """
    files: dict[str, File] = {}
    folders: set[str] = set()
    total = useless = 0
    with upload.open("rb") as packed:
        entries = Zip(packed, zip_names) if is_zip(packed) else Tar(packed, max_files * _OVERHEAD_PER_FILE)
        for entry in entries:
            path = _path(entry.name)
            if is_clutter(path) or (entry.isdir() and (not path or path in folders)):
                if (useless := useless + 1) > 2 * max_files:
                    raise InvalidRequest(
                        f"The bundle holds more than {2 * max_files} entries that add nothing,"
                        " such as repeated folders or macOS's ._ files."
                    )
                continue
            if not entry.isdir():
                _check_plain(entry, path)
                total += entry.size
                _check_room(path, entry.size, len(files) + 1, total, max_files, max_bytes)
                if path in files:
                    raise InvalidRequest(f"The bundle holds {quoted(path)} twice.")
                files[path] = _copy(entries, entry, scratch / str(len(files)))
            folder = path if entry.isdir() else path.rpartition("/")[0]
            if folder.count("/") >= MAX_DEPTH:
                raise InvalidRequest(f"In the bundle, {quoted(path)} is more than {MAX_DEPTH} folders deep.")
            while folder and folder not in folders:
                folders.add(folder)
                folder = folder.rpartition("/")[0]
            if len(folders) > 2 * max_files:
                raise TooLarge(f"The bundle holds more than {2 * max_files} folders.")
    if both := folders & files.keys():
        raise InvalidRequest(f"In the bundle, {quoted(min(both))} is both a file and a folder.")
    return _without_common_folder(files)


def listing(files: Files, under: str = "") -> list[PackageFile]:
    """Sorted by code point, which is the order of UTF-8's bytes too."""
    listed = [
        PackageFile(path=path.removeprefix(under), size=file.size, sha256=file.sha256)
        for path, file in sorted(files.items())
        if path.startswith(under)
    ]
    for file in listed:
        if len(file.path.encode()) > MAX_PATH_BYTES:
            raise _too_long(file.path)
    return listed


def pack(files: Files, target: Path) -> File:
    """The same files give the same bytes."""
    with (
        target.open("wb") as packed,
        gzip.GzipFile("", "wb", 6, packed, mtime=0) as stream,
        tarfile.open(fileobj=stream, mode="w", encoding="utf-8") as tar,
    ):
        for path, file in sorted(files.items()):
            entry = tarfile.TarInfo(path)
            entry.size, entry.mode = file.size, 0o755 if file.executable else 0o644
            with file.source.open("rb") as content:
                tar.addfile(entry, content)
    return File(target, target.stat().st_size, digest(target), executable=False)


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def unpack(packed: BinaryIO, directory: Path) -> None:
    """Only for an archive that `pack` wrote. Closes `packed`."""
    with packed:
        tar, target_of = Tar(packed, max_overhead=sys.maxsize), _path_maker(directory)
        for entry in tar:
            with target_of(_path(entry.name)).open("x+b") as file:
                file.writelines(tar.content())
                file.seek(0)
                # Windows and browsers lose a script's mode.
                os.fchmod(file.fileno(), 0o755 if entry.mode & 0o100 or file.read(2) == b"#!" else 0o644)
    for folder, _, _ in os.walk(directory):
        Path(folder).chmod(0o755)  # a sandbox's user must read them, whatever the umask


def lay_out(files: Files, directory: Path) -> None:
    """Moves the files from where `read` put them."""
    target_of = _path_maker(directory)
    for path, file in files.items():
        file.source.rename(target_of(path))


def _path_maker(directory: Path) -> Callable[[str], Path]:
    """Returns a function that gives a file's path in `directory`, and makes its folder."""

    @cache
    def made(name: str) -> Path:
        (folder := directory / name).mkdir(parents=True, exist_ok=True)
        return folder

    return lambda path: made(posixpath.dirname(path)) / posixpath.basename(path)


def quoted(path: str) -> str:
    shown = path.encode(errors="replace").decode()
    return f'"{shown}"' if len(shown) <= 200 else f'"{shown[:200]}…"'


def _path(name: str) -> str:
    if len(name) > 2 * MAX_PATH_BYTES:  # with room for the folders around the package
        raise _too_long(name)
    parts = [part for part in normalized("NFC", name, "A path").split("/") if part not in ("", ".")]
    if name.startswith("/"):
        cause = "is absolute"
    elif ".." in parts:
        cause = 'has ".." in it'
    elif re.search(r"[\ud800-\udfff]", name):
        cause = "is not UTF-8"
    elif re.search(r"[\x00-\x1f\\]", name) and parts[-1] != "Icon\r":
        cause = "has a backslash or a control character in it"
    elif any(len(part.encode()) > _MAX_NAME_BYTES for part in parts):
        cause = f"has a name of more than {_MAX_NAME_BYTES} bytes in it"
    else:
        return "/".join(parts)
    raise InvalidRequest(f"In the bundle, the path {quoted(name)} {cause}.")


def _too_long(path: str) -> InvalidRequest:
    return InvalidRequest(f"In the bundle, the path {quoted(path)} is longer than {MAX_PATH_BYTES} bytes.")


def is_clutter(path: str) -> bool:
    """What macOS and Windows leave in folders and add to archives."""
    parts = path.split("/")
    return "__MACOSX" in parts or parts[-1] in _CLUTTER or parts[-1].startswith("._")


def _check_plain(entry: tarfile.TarInfo, path: str) -> None:
    if entry.issym() or entry.islnk():
        what = "a link. Put a copy of the file in its place"
    elif entry.type == tarfile.GNUTYPE_SPARSE:
        what = "a sparse file. Pack it without --sparse"
    elif not (entry.isreg() and path):
        what = "neither a file nor a folder"
    else:
        return
    raise InvalidRequest(f"In the bundle, {quoted(entry.name)} is {what}.")


def _check_room(path: str, size: int, count: int, total: int, max_files: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise TooLarge(f"In the bundle, {quoted(path)} is larger than {max_bytes} bytes.")
    if count > max_files:
        raise TooLarge(f"The bundle holds more than {max_files} files.")
    if total > max_bytes:
        raise TooLarge(f"The bundle's files come to more than {max_bytes} bytes.")


def _copy(entries: Tar | Zip, entry: tarfile.TarInfo, target: Path) -> File:
    sha256 = hashlib.sha256()
    with target.open("xb") as copy:
        for chunk in entries.content():
            sha256.update(chunk)
            copy.write(chunk)
    return File(target, entry.size, sha256.hexdigest(), executable=bool(entry.mode & 0o100))


def _without_common_folder(files: Files) -> Files:
    """Removes the folder that all paths start with, as when a folder was packed from its parent."""
    around = posixpath.commonpath([posixpath.dirname(path) for path in files] or [""])
    return {path.removeprefix(f"{around}/"): file for path, file in files.items()}
