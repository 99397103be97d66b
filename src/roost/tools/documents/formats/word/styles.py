"""The formatting that changes what a text says, from styles and from the text's own properties."""

import re
from typing import NamedTuple

from roost.tools.documents.formats.shared.elements import find, name_of
from roost.tools.documents.formats.shared.ooxml import Element
from roost.tools.documents.formats.word.elements import attribute, is_on

Properties = dict[str, str]  # by the names of their elements. One that is switched off is ""

_TOGGLES = ("strike", "vanish", "caps")
_SWITCHES = frozenset({*_TOGGLES, "dstrike", "del", "moveFrom"})
_VALUES = frozenset({"vertAlign", "position", "color", "highlight", "bdr", "outlineLvl", "pStyle", "rStyle"})
_HEADING = re.compile(r"heading ?([1-9])", re.IGNORECASE)  # a file holds these names in English
_MAX_ANCESTORS = 50


class _Style(NamedTuple):
    based_on: str
    own: Properties


def properties(element: Element | None) -> Properties:
    """Those that a `w:rPr` or a `w:pPr` sets itself."""
    found: Properties = {}
    for each in () if element is None else element:
        if (kind := name_of(each)) in _VALUES:
            found[kind] = attribute(each)
        elif kind in _SWITCHES:
            found[kind] = "on" if is_on(each) else ""
        elif kind == "rFonts" and (font := attribute(each, "ascii") or attribute(each, "hAnsi")):
            found["font"] = font
        elif kind == "shd" and attribute(each, "fill").upper() not in ("", "AUTO", "FFFFFF"):
            found["shd"] = "on"
        elif kind == "numPr":
            found |= {name_of(setting): attribute(setting) for setting in each}
    return found


class Styles:
    def __init__(self, root: Element | None) -> None:
        self._styles: dict[str, _Style] = {}
        self._resolved: dict[str, Properties] = {}
        self._defaults = properties(find(root, "docDefaults", "rPrDefault", "rPr"))
        self._default_paragraph = ""
        for style in () if root is None else root.iterchildren("{*}style"):
            key = attribute(style, "styleId")
            own = properties(find(style, "pPr")) | properties(find(style, "rPr"))
            if "numId" in own:
                own["numbered by"] = key
            title = attribute(find(style, "name"))
            if heading := _HEADING.fullmatch(title):
                own.setdefault("outlineLvl", str(int(heading[1]) - 1))
            elif title.lower() == "title":
                own.setdefault("outlineLvl", "0")
            self._styles[key] = _Style(attribute(find(style, "basedOn")), own)
            if attribute(style, "type") == "paragraph" and attribute(style, "default") in ("1", "true", "on"):
                self._default_paragraph = key

    def style(self, key: str) -> Properties:
        """With what it inherits."""
        if key not in self._resolved:
            found: Properties = {}
            ancestor = key
            for _ in range(_MAX_ANCESTORS):  # a damaged file's styles can form a circle
                if ancestor not in self._styles:
                    break
                ancestor, own = self._styles[ancestor]
                found = own | found
            if key not in self._styles and (heading := _HEADING.fullmatch(key)):
                found = {"outlineLvl": str(int(heading[1]) - 1)}
            self._resolved[key] = found
        return self._resolved[key]

    def paragraph(self, element: Element | None) -> Properties:
        own = properties(element)
        return self._defaults | self.style(own.get("pStyle") or self._default_paragraph) | own

    def run(self, element: Element | None, paragraph: Properties) -> Properties:
        if not (own := properties(element)):
            return paragraph
        style = self.style(own["rStyle"]) if "rStyle" in own else {}
        # Set by both the paragraph's style and the run's, a toggle is off (ECMA-376, part 1, 17.7.3).
        toggled = {
            key: "on" if style[key] != paragraph.get(key, "") else "" for key in _TOGGLES if key in style
        }
        return paragraph | style | toggled | own
