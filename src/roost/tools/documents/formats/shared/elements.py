"""Reads elements by their local names, since strict files put the same names in other namespaces."""

import zlib
from collections.abc import Iterator
from zipfile import BadZipFile

from lxml import etree

from roost.tools.documents.formats.shared.ooxml import Element

DAMAGE = (KeyError, EOFError, BadZipFile, zlib.error, etree.XMLSyntaxError)  # a missing or broken part


def name_of(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def find(element: Element | None, *names: str) -> Element | None:
    """Follows the first child of each name."""
    for name in names:
        element = None if element is None else next(element.iterchildren(f"{{*}}{name}"), None)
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
