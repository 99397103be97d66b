"""Reads an untrusted zip in bounded time and memory, with the same interface as `Tar`."""

import io
import stat
import struct
import tarfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from tarfile import TarInfo
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from roost.protocol.errors import InvalidRequest
from roost.protocol.packages import TooLarge

# Decodes the members' names. It is passed in, because text is decoded in a layer above this one.
Names = Callable[[ZipFile], Mapping[ZipInfo, str]]

_SIGNATURES = (b"PK\3\4", b"PK\5\6", b"PK\7\x08")  # a member, an empty zip, and a zip that may be split
_CHUNK_BYTES = 64 * 1024
_MAX_DIRECTORY_BYTES = 4 * 1024 * 1024
_ENCRYPTED = 0x1
_DOS_FOLDER = 0x10
_CUT_SHORT = "The zip is cut short or damaged: its list of files cannot be read. Download or zip it again."
_DAMAGED = "The zip is damaged: a file in it does not unpack. Download or zip it again."


def is_zip(packed: BinaryIO) -> bool:
    start = packed.read(4)
    packed.seek(0)
    return start in _SIGNATURES


class Zip:
    def __init__(self, packed: BinaryIO, names: Names) -> None:
        size = packed.seek(0, io.SEEK_END)
        with _refusing(_CUT_SHORT):
            self._zip = ZipFile(_LimitedReads(packed))
        members = self._zip.infolist()
        # In a zip that is cut short, `zipfile` may find the end of a zip inside it, such as a .docx.
        if members and min(member.header_offset for member in members) > len(_SIGNATURES[0]):
            raise InvalidRequest(_CUT_SHORT)
        # Members that overlap would have the same bytes inflated again for each of them.
        if sum(member.compress_size for member in members) > size:
            raise InvalidRequest(_DAMAGED)
        if any(member.flag_bits & _ENCRYPTED for member in members):
            raise InvalidRequest("The zip is locked with a password. Zip the folder again without one.")
        # `zipfile` puts no bound on what one read of bzip2 or LZMA expands to.
        if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
            raise InvalidRequest(
                "The zip uses a compression method other than Deflate. Zip the folder again with Deflate."
            )
        self._names = names(self._zip)
        self._current = ZipInfo()

    def __iter__(self) -> Iterator[TarInfo]:
        for member in self._zip.infolist():
            if (name := self._names[member]) != "/":  # some programs list the top folder under this name
                self._current = member
                yield _entry(member, name)

    def content(self) -> Iterator[bytes]:
        """Yields the current entry's bytes, and never more than its stated size."""
        unread = self._current.file_size
        with _refusing(_DAMAGED), self._zip.open(self._current) as file:
            while chunk := file.read(_CHUNK_BYTES):
                unread -= len(chunk)
                yield chunk
        if unread:
            raise InvalidRequest(_DAMAGED)


class _LimitedReads:
    """`ZipFile` takes the whole list of members in one read, and builds an object for each of them."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.tell, self.seekable = file.tell, file.seekable

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        return self._file.seek(offset, whence)

    def read(self, size: int = -1, /) -> bytes:
        if size > _MAX_DIRECTORY_BYTES:
            raise TooLarge(f"The zip's list of files is larger than {_MAX_DIRECTORY_BYTES} bytes.")
        return self._file.read(size)


def _entry(member: ZipInfo, name: str) -> TarInfo:
    entry, mode = TarInfo(name), member.external_attr >> 16  # zero in a zip from Windows
    entry.size, entry.mode = member.file_size, stat.S_IMODE(mode)
    is_marked_as_folder = stat.S_ISDIR(mode) or member.external_attr & _DOS_FOLDER
    if stat.S_ISLNK(mode):
        entry.type = tarfile.SYMTYPE
    elif name.endswith("/") or (is_marked_as_folder and not member.file_size):
        entry.type = tarfile.DIRTYPE
    return entry


@contextmanager
def _refusing(message: str) -> Iterator[None]:
    """`zipfile` raises all of these for damaged input. A seek to a negative offset is an OSError."""
    try:
        yield
    except (
        BadZipFile,
        EOFError,
        NotImplementedError,
        OSError,
        OverflowError,
        ValueError,
        struct.error,
        zlib.error,
    ):
        raise InvalidRequest(message) from None
