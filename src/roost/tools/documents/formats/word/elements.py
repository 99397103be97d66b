"""Reads WordprocessingML by local names, since strict and transitional files differ in their namespaces."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from roost.tools.documents.formats.shared.ooxml import Element

# Of the extensions that a file can offer in place of an older form, those that are read here.
_UNDERSTOOD = re.compile(r"wp[scg]|wp14|w1[45]|a14|cx\d*|v")
_WRAPPERS = frozenset({"sdt", "sdtContent", "customXml", "ins", "del", "moveFrom", "moveTo"})


@lru_cache(maxsize=1024)
def _split(tag: str) -> tuple[str, str]:
    namespace, brace, local = tag.rpartition("}")
    return namespace + brace, local


def name(element: Element) -> str:
    return _split(str(element.tag))[1]


def attribute(element: Element | None, key: str = "val") -> str:
    """An attribute in the element's own namespace, or "" if either is missing."""
    return "" if element is None else element.get(_split(str(element.tag))[0] + key, "")


def child(element: Element | None, *path: str) -> Element | None:
    for step in path:
        if element is None:
            break
        # The one that is wanted is most often the first, and lxml's search by name is slow to start.
        first = next(iter(element), None)
        is_found = first is None or name(first) == step
        element = first if is_found else next(element.iterchildren(f"{{*}}{step}"), None)
    return element


def value(element: Element | None, *path: str) -> str:
    return attribute(child(element, *path))


def integer(text: str, default: int = 0) -> int:
    return int(text) if len(text) < 11 and text.removeprefix("-").isdecimal() else default


def is_on(element: Element | None) -> bool:
    return element is not None and attribute(element) not in ("0", "false", "off")


def relationship_id(element: Element) -> str:
    return next((str(given) for key, given in element.items() if str(key).endswith("relationships}id")), "")


def alternative(content: Element) -> list[Element]:
    """The children of one branch of an `mc:AlternateContent`, whose branches all show the same thing."""
    for branch in content:
        if all(map(_UNDERSTOOD.fullmatch, branch.get("Requires", "").split())):
            return list(branch)
    return list(content[0]) if len(content) else []


def unwrapped(children: Iterable[Element], wanted: str) -> Iterator[Element]:
    """The rows of a table or the cells of a row, which content controls and revisions may enclose."""
    for each in children:
        if (kind := name(each)) == wanted:
            yield each
        elif kind == "AlternateContent":
            yield from unwrapped(alternative(each), wanted)
        elif kind in _WRAPPERS:
            yield from unwrapped(each, wanted)
