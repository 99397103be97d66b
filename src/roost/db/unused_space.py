"""Zeroing the unused space in the pages of an SQLite file.

`secure_delete` zeroes a row where it is when it is deleted. But when SQLite moves rows between pages, it
can leave copies in the unused middle of a page, and those stay. Its own remedy is VACUUM, which stops all
writes for as long as it takes to copy the database. SQLite never reads that space, so it is zeroed here.
The layout is that of https://www.sqlite.org/fileformat.html#b_tree_pages.

No byte that has a meaning changes. So a reader in any process, a page that it has cached and a write that a
crash cuts short are all as valid as before. A page is read again under the write lock before it is zeroed.
"""

import os
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

# By a page's first byte, which is its type. Other pages begin with a page's number, or are all zeros.
_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}
_MOST_PAGES = 2 << 24  # from here on, the first byte of a page's number could be a type
_PAGES_READ_AT_ONCE = 256

_opened: dict[tuple[int, int], "PageFile"] = {}


class PageFile:
    def __init__(self, path: Path) -> None:
        self._descriptor = os.open(path, os.O_RDWR)

    def scan(self) -> Iterator[list[int]]:
        """The offsets of the pages that have something in their unused space. It needs no lock."""
        if not (size := self._page_size()):
            return
        offset = size  # the first page has only the schema
        while chunk := os.pread(self._descriptor, size * _PAGES_READ_AT_ONCE, offset):
            starts = range(0, len(chunk) - size + 1, size)
            yield [offset + start for start in starts if _leftovers(chunk, start, size)]
            offset += size * _PAGES_READ_AT_ONCE

    def zero(self, offsets: Iterable[int]) -> None:
        """Call only with the write lock held and the write-ahead log empty, so that no page can change."""
        size = self._page_size()
        for offset in offsets:
            page = os.pread(self._descriptor, size, offset)
            if size and len(page) == size and (unused := _leftovers(page, 0, size)):
                os.pwrite(self._descriptor, bytes(len(unused)), offset + unused.start)

    def sync(self) -> None:
        os.fsync(self._descriptor)

    def _page_size(self) -> int:
        """0 for a file in which a page's type cannot be told from its first byte."""
        header = os.pread(self._descriptor, 100, 0)
        size = int.from_bytes(header[16:18])
        has_pointer_maps = any(header[52:56])
        is_known = header.startswith(b"SQLite format 3\0") and size >= 512 and not has_pointer_maps
        return size if is_known and os.fstat(self._descriptor).st_size < size * _MOST_PAGES else 0


def page_file(path: Path) -> PageFile:
    """It is never closed, since closing any descriptor of a file drops the locks that SQLite has on it."""
    found = path.stat()
    key = found.st_dev, found.st_ino
    return _opened.get(key) or _opened.setdefault(key, PageFile(path))


def _leftovers(pages: bytes, start: int, size: int) -> range | None:
    """The space between a page's cell pointers and its cells, unless that is all zeros."""
    if not (header := _HEADER_BYTES.get(pages[start])):
        return None
    cells, content = struct.unpack_from(">HH", pages, start + 3)
    unused = range(start + header + 2 * cells, start + content)
    is_blank = content > size or pages.startswith(bytes(len(unused)), unused.start)
    return None if is_blank else unused
