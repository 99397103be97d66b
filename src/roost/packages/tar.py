"""Reads an untrusted gzipped tar in bounded time and memory.

`tarfile` would read a header of any size, parse one in quadratic time, and treat a damaged one as the end.
"""

import tarfile
import zlib
from collections.abc import Iterator
from tarfile import BLOCKSIZE, TarInfo
from typing import BinaryIO

from roost.protocol.errors import InvalidRequest

_CHUNK_BYTES = 64 * 1024
_MAX_HEADER_BYTES = 64 * 1024
_MAX_HEADER_RECORDS = 64
_MAX_HEADERS_IN_A_ROW = 8
_EXTENSIONS = (tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK)
_GZIP = 16 + zlib.MAX_WBITS
_HOW = "Zip the folder, or pack it with `tar -czf bundle.tar.gz FOLDER`."
_DAMAGED = "The bundle is damaged: what its gzip holds is not a whole tar archive."


class Tar:
    def __init__(self, packed: BinaryIO, max_overhead: int) -> None:
        """`max_overhead` bounds the unpacked bytes that are not taken with `content`."""
        _check_format(packed)
        self._packed = packed
        self._inflater = zlib.decompressobj(_GZIP)
        self._overhead_left = max_overhead
        self._unread = 0

    def __iter__(self) -> Iterator[TarInfo]:
        extended: dict[bytes, bytes] = {}
        in_a_row = 0
        while any(block := self._overhead(BLOCKSIZE)):
            try:
                entry = TarInfo.frombuf(block, "utf-8", "surrogateescape")
            except (tarfile.HeaderError, ValueError):
                raise InvalidRequest(f"{_DAMAGED} {_HOW}") from None
            if entry.type in _EXTENSIONS:
                if (in_a_row := in_a_row + 1) > _MAX_HEADERS_IN_A_ROW:
                    raise InvalidRequest(
                        f"The bundle has more than {_MAX_HEADERS_IN_A_ROW} extended tar headers in a row."
                    )
                extended |= self._extension(entry)
            else:
                _extend(entry, extended)
                extended, in_a_row = {}, 0
                self._unread = 0 if entry.isdir() else entry.size
                yield entry
                self._skip(self._unread + (0 if entry.isdir() else -entry.size % BLOCKSIZE))
        # Read to the end, where gzip verifies its checksum.
        while block := self._overhead(_CHUNK_BYTES):
            if block.strip(b"\0"):
                raise InvalidRequest("The bundle is damaged: there is more after the end of its tar archive.")

    def content(self) -> Iterator[bytes]:
        """Yields the current entry's bytes."""
        while self._unread:
            if not (chunk := self._read(min(self._unread, _CHUNK_BYTES))):
                raise InvalidRequest(_DAMAGED)
            self._unread -= len(chunk)
            yield chunk

    def _extension(self, header: TarInfo) -> dict[bytes, bytes]:
        if not 0 <= header.size <= _MAX_HEADER_BYTES:
            raise InvalidRequest(f"The bundle has a tar header of more than {_MAX_HEADER_BYTES} bytes.")
        data = self._overhead(header.size)
        self._skip(header.size - len(data) + -header.size % BLOCKSIZE)
        if header.type == tarfile.GNUTYPE_LONGNAME:
            return {b"path": data.rstrip(b"\0")}
        return _records(data) if header.type == tarfile.XHDTYPE else {}

    def _skip(self, size: int) -> None:
        while size:
            if not (chunk := self._overhead(min(size, _CHUNK_BYTES))):
                raise InvalidRequest(_DAMAGED)
            size -= len(chunk)

    def _overhead(self, size: int) -> bytes:
        data = self._read(size)
        self._spend(len(data))
        return data

    def _spend(self, size: int) -> None:
        self._overhead_left -= size
        if self._overhead_left < 0:
            raise InvalidRequest(
                "The bundle expands to far more than its files: headers, padding or the like."
            )

    def _read(self, size: int) -> bytes:
        """Less than `size` only at the end."""
        data = b""
        while len(data) < size:
            if self._inflater.eof:  # gzip files may be joined, and padded with zeros
                if not (
                    packed := self._inflater.unused_data.lstrip(b"\0") or self._packed.read(_CHUNK_BYTES)
                ):
                    break
                self._spend(BLOCKSIZE)
                if packed.strip(b"\0"):
                    self._inflater = zlib.decompressobj(_GZIP)
                else:
                    continue
            else:
                packed = self._inflater.unconsumed_tail or self._packed.read(_CHUNK_BYTES)
            try:
                more = self._inflater.decompress(packed, size - len(data))
            except zlib.error:
                raise InvalidRequest("The bundle is damaged: its gzip data does not unpack.") from None
            if not (packed or more or self._inflater.eof):
                raise InvalidRequest("The bundle is cut short: its gzip data ends too soon.")
            data += more
        return data


def _check_format(packed: BinaryIO) -> None:
    start = packed.read(BLOCKSIZE)
    packed.seek(0)
    if start.startswith(b"\x1f\x8b"):
        return
    if not start:
        what = "is empty"
    elif start[257:262] == b"ustar":
        what = "is a tar that is not gzipped"
    else:
        what = "is neither"
    raise InvalidRequest(f"A bundle must be a zip or a gzipped tar, but this {what}. {_HOW}")


def _records(data: bytes) -> dict[bytes, bytes]:
    """A PAX header is records of the form "LENGTH key=value\\n"."""
    records: dict[bytes, bytes] = {}
    for _ in range(_MAX_HEADER_RECORDS):
        if not data:
            return records
        digits = data[:8].partition(b" ")[0]
        if not digits.isdigit() or not len(digits) < int(digits) <= len(data):
            raise InvalidRequest(_DAMAGED)
        key, _equals, value = data[len(digits) + 1 : int(digits) - 1].partition(b"=")
        if key in (b"path", b"size"):
            records[key] = value
        elif key.startswith(b"GNU.sparse."):
            records[b"sparse"] = value
        data = data[int(digits) :]
    raise InvalidRequest(f"The bundle has a tar header of {_MAX_HEADER_RECORDS} records or more.")


def _extend(entry: TarInfo, extended: dict[bytes, bytes]) -> None:
    if path := extended.get(b"path"):
        entry.name = path.decode("utf-8", "surrogateescape")
    if size := extended.get(b"size"):
        entry.size = int(size) if size.isdigit() and len(size) < 20 else -1
    if b"sparse" in extended:
        entry.type = tarfile.GNUTYPE_SPARSE
    if entry.size < 0:
        raise InvalidRequest(_DAMAGED)
