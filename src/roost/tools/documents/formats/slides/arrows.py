"""What the lines and arrows of a diagram say."""

import cmath
import math
from collections.abc import Mapping

from roost.tools.documents.formats.shared.elements import attribute, find, name_of
from roost.tools.documents.formats.shared.ooxml import Element
from roost.tools.documents.formats.slides.geometry import Transform

_CLOCKWISE = "→↘↓↙←↖↑↗"
# The tail and the tip, where the shape's corners are 0 and 1+1j.
_BLOCK_ARROWS = {
    **dict.fromkeys(("rightArrow", "notchedRightArrow", "stripedRightArrow"), (0, 1)),
    "leftArrow": (1, 0),
    "downArrow": (0, 1j),
    "upArrow": (1j, 0),
}


def outline_of(shape: Element) -> str:
    return attribute(find(shape, "spPr", "prstGeom"), "prst")


def is_attached(connector: Element) -> bool:
    return all(_ends(connector))


def connection(connector: Element, labels: Mapping[str, str]) -> str:
    """Empty unless both ends are attached to shapes that have labels, which are given by the shapes' ids."""
    start, end = map(labels.get, _ends(connector))
    if not start or not end:
        return ""
    match _heads(connector):
        case True, True:
            return f"[Arrow: {start} ↔ {end}]"
        case True, False:
            return f"[Arrow: {end} → {start}]"
        case False, True:
            return f"[Arrow: {start} → {end}]"
    return f"[Line: {start} — {end}]"


def direction(shape: Element, place: Transform) -> str:
    """The sign for a loose arrow, which means something by where it stands. Empty for other shapes."""
    tail: complex
    tip: complex
    at_start, at_end = _heads(shape)
    if (outline := outline_of(shape)) in _BLOCK_ARROWS:
        tail, tip = _BLOCK_ARROWS[outline]
    elif at_start != at_end and (outline == "line" or name_of(shape) == "cxnSp"):
        tail, tip = (0, 1 + 1j) if at_end else (1 + 1j, 0)
    else:
        return ""
    angle = cmath.phase(place(tip) - place(tail))
    return _CLOCKWISE[round(angle / math.tau * 8) % 8] if math.isfinite(angle) else ""


def _ends(connector: Element) -> list[str]:
    return [attribute(find(connector, "nvCxnSpPr", "cNvCxnSpPr", end), "id") for end in ("stCxn", "endCxn")]


def _heads(shape: Element) -> tuple[bool, bool]:
    line = find(shape, "spPr", "ln")
    start, end = (attribute(find(line, name), "type") for name in ("headEnd", "tailEnd"))
    return start in ("arrow", "stealth", "triangle"), end in ("arrow", "stealth", "triangle")
