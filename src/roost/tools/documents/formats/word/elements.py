"""What WordprocessingML does differently: its attributes have a namespace, and its switches are elements."""

import re
from collections.abc import Iterable, Iterator

from roost.tools.documents.formats.shared.elements import find, name_of, split_tag
from roost.tools.documents.formats.shared.ooxml import Element

# Of the extensions that a file can offer in place of an older form, those that are read here.
_UNDERSTOOD = re.compile(r"wp[scg]|wp14|w1[45]|a14|cx\d*|v")
_WRAPPERS = frozenset({"sdt", "sdtContent", "customXml", "ins", "del", "moveFrom", "moveTo"})


def attribute(element: Element | None, key: str = "val") -> str:
    """An attribute in the element's own namespace, or "" if either is missing."""
    return "" if element is None else element.get(split_tag(str(element.tag))[0] + key, "")


def value(element: Element | None, *path: str) -> str:
    return attribute(find(element, *path))


def integer(text: str, default: int = 0) -> int:
    return int(text) if len(text) < 11 and text.removeprefix("-").isdecimal() else default


def is_on(element: Element | None) -> bool:
    return element is not None and attribute(element) not in ("0", "false", "off")


def alternative(content: Element) -> list[Element]:
    """The children of one branch of an `mc:AlternateContent`, whose branches all show the same thing."""
    for branch in content:
        if all(map(_UNDERSTOOD.fullmatch, branch.get("Requires", "").split())):
            return list(branch)
    return list(content[0]) if len(content) else []


def unwrapped(children: Iterable[Element], wanted: str) -> Iterator[Element]:
    """The rows of a table or the cells of a row, which content controls and revisions may enclose."""
    for each in children:
        if (kind := name_of(each)) == wanted:
            yield each
        elif kind == "AlternateContent":
            yield from unwrapped(alternative(each), wanted)
        elif kind in _WRAPPERS:
            yield from unwrapped(each, wanted)
