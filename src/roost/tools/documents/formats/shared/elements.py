"""Reads elements by their local names, since strict files put the same names in other namespaces."""

import zlib
from collections.abc import Iterator
from functools import lru_cache
from zipfile import BadZipFile

from lxml import etree

from roost.tools.documents.formats.shared.ooxml import Element

DAMAGE = (KeyError, EOFError, BadZipFile, zlib.error, etree.XMLSyntaxError)  # a missing or broken part


@lru_cache(maxsize=1024)
def split_tag(tag: str) -> tuple[str, str]:
    """Its namespace in braces, and its local name."""
    namespace, brace, local = tag.rpartition("}")
    return namespace + brace, local


def name_of(element: Element) -> str:
    return split_tag(str(element.tag))[1]


def find(element: Element | None, *names: str) -> Element | None:
    """Follows the first child of each name."""
    for name in names:
        if element is None:
            break
        # The one that is wanted is most often the first, and lxml's search by name is slow to start.
        first = next(iter(element), None)
        is_found = first is None or name_of(first) == name
        element = first if is_found else next(element.iterchildren(f"{{*}}{name}"), None)
    return element


def attribute(element: Element | None, name: str, default: str = "") -> str:
    return default if element is None else element.get(name, default)


def number(element: Element | None, name: str, default: int = 0) -> int:
    try:
        return int(attribute(element, name)[:20] or default)
    except ValueError:
        return default


def is_on(element: Element | None, name: str, default: bool = False) -> bool:
    value = attribute(element, name)
    return value in ("1", "true") if value else default


def reference(element: Element | None, name: str = "id") -> str:
    """The id of a relationship, as in `r:id`."""
    items = () if element is None else element.items()
    return next((value for key, value in items if key.endswith(f"relationships}}{name}")), "")


def children(element: Element) -> Iterator[Element]:
    """Of each `mc:AlternateContent`, only the first choice: the others repeat it for old programs."""
    for child in element.iterchildren("{*}*"):
        if name_of(child) != "AlternateContent":
            yield child
        elif len(child):
            yield from children(child[0])


def one_line(text: str) -> str:
    return " ".join(filter(None, map(str.strip, text.splitlines())))
