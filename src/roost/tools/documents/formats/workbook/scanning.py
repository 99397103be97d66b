"""Reads the two XML parts that can be huge: a sheet's rows, and the shared strings.

An XML parser makes several Python objects for each cell, which takes too long for millions of cells. Nearly
all programs write them in one plain way, so a block is first offered to a regular expression. Only a block
with anything else in it goes to the parser.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Generic, TypeVar

from lxml import etree

from roost.tools.documents.formats.shared.elements import name_of
from roost.tools.documents.formats.shared.ooxml import Element

T = TypeVar("T")

_BLOCK_BYTES = 64 * 1024
_MAX_BLOCK_BYTES = 4 * 1024 * 1024
_OTHER_ENCODING = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["'](?!utf-8)""", re.IGNORECASE)
_PREFIX = re.compile(rb"<(\w+:)?\w")


class Scan(Generic[T]):
    """Iterates over the elements named `tag` in the element `parent`. `root` is then all the rest.

    `from_text` is given whole elements, without a namespace prefix. It returns None to decline them.
    """

    root: Element

    def __init__(
        self,
        stream: IO[bytes],
        parent: str,
        tag: str,
        from_text: Callable[[bytes], Iterable[T] | None],
        from_element: Callable[[Element], T],
    ) -> None:
        self._stream, self._parent, self._tag = stream, parent, tag
        self._from_text, self._from_element = from_text, from_element

    def __iter__(self) -> Iterator[T]:
        parser = etree.XMLPullParser(
            tag=f"{{*}}{self._tag}",
            resolve_entities=False,
            huge_tree=True,
            remove_comments=True,
            remove_pis=True,
        )
        start = self._stream.read(_BLOCK_BYTES)
        prefix = (found[1] or b"") if (found := _PREFIX.search(start)) else b""
        end_tag, last_tag = (b"</%s%s>" % (prefix, name.encode()) for name in (self._tag, self._parent))
        is_plain, is_between = not _OTHER_ENCODING.search(start), False
        for block in self._blocks(start, end_tag):
            # After a comment or CDATA begins, what looks like a tag may be none.
            is_plain = is_plain and last_tag not in block and not (b"!" in block and b"<!" in block)
            is_whole = block.endswith(end_tag)
            if is_plain and is_between and is_whole:
                text = block.replace(b"<" + prefix, b"<").replace(b"</" + prefix, b"</") if prefix else block
                if (values := self._from_text(text)) is not None:
                    yield from values
                    continue
            try:
                parser.feed(block)
            finally:  # what came before a fault is still good
                for _, element in parser.read_events():
                    if (parent := element.getparent()) is not None and name_of(parent) == self._parent:
                        yield self._from_element(element)
                        element.clear()
                        if (before := element.getprevious()) is not None:
                            parent.remove(before)
            is_between = is_whole
        self.root = parser.close()

    def _blocks(self, data: bytes, end_tag: bytes) -> Iterator[bytes]:
        """Each ends with `end_tag` where it can. The first has only one, since the parser must see it."""
        head, tag, data = data.partition(end_tag)
        yield head + tag
        while True:
            head, tag, data = data.rpartition(end_tag)
            if tag:
                yield head + tag
            if len(data) > _MAX_BLOCK_BYTES:
                yield data
                data = b""
            if not (more := self._stream.read(_BLOCK_BYTES)):
                yield data
                return
            data += more
