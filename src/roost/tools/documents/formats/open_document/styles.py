"""What styles say about text: whether it is shown, struck or raised, and how a list is numbered."""

import re
from collections.abc import Mapping

from roost.tools.documents.formats.shared import colours, list_numbers
from roost.tools.documents.formats.shared.elements import name_of
from roost.tools.documents.formats.shared.line import Marks
from roost.tools.documents.formats.shared.ooxml import Element

LEVELS = 10
_MAX_ANCESTORS = 32
# Of the styles of the elements that hold a page's own text.
_FAMILIES = {"span": "text", "a": "text", "p": "paragraph", "h": "paragraph", "section": "section"}
_FAMILIES |= {"list": "list", "list-item": "list"}
# By a format's first numeral, the name that Word has for it.
_NUMERALS = {
    "a": "lowerLetter",
    "A": "upperLetter",
    "i": "lowerRoman",
    "I": "upperRoman",
    "①": "decimalEnclosedCircle",
    "１": "decimalFullWidth",
    "一": "japaneseCounting",
    "ア": "aiueoFullWidth",
    "ｱ": "aiueo",
    "イ": "irohaFullWidth",
    "ｲ": "iroha",
    "甲": "ideographTraditional",
}


def attribute(element: Element | None, name: str) -> str:
    """By its local name."""
    items = () if element is None else element.items()
    return next((value for key, value in items if key.endswith(f"}}{name}")), "")


def count(element: Element | None, name: str, default: int = 1) -> int:
    value = attribute(element, name)
    return int(value) if value.isdecimal() and len(value) < 10 else default


class Styles:
    def __init__(self, *listings: Element | None) -> None:
        found = [each for listing in listings if listing is not None for each in listing.iterchildren("{*}*")]
        self._styles = {(attribute(each, "family"), attribute(each, "name")): each for each in found}
        self._lists = {
            attribute(each, "name") if name_of(each) == "list-style" else None: {
                count(level, "level") - 1: level for level in each
            }
            for each in found
            if name_of(each) in ("list-style", "outline-style")
        }
        self._looks: dict[tuple[str, str], dict[str, str]] = {}

    def look(self, family: str, element: Element | None) -> Mapping[str, str]:
        """The properties of the element's style and of that style's ancestors, by their local names."""
        return self.named(family, attribute(element, "style-name"))

    def named(self, family: str, name: str) -> Mapping[str, str]:
        key = family, name
        if key not in self._looks:
            look: dict[str, str] = {}
            for _ in range(_MAX_ANCESTORS):
                if not name or (style := self._styles.get((family, name))) is None:
                    break
                look = {
                    at.rpartition("}")[2]: value for each in (style, *style) for at, value in each.items()
                } | look
                name = attribute(style, "parent-style-name")
            self._looks[key] = look
        return self._looks[key]

    def marks(self, family: str, element: Element, outer: Marks) -> Marks:
        look = self.look(family, element)
        marks = outer.tagged("Hidden") if look.get("display") == "none" else outer
        # For a run that came from Excel, LibreOffice writes the type of the line and not its style.
        if strike := look.get("text-line-through-type") or look.get("text-line-through-style"):
            marks = marks._replace(is_struck=strike != "none")
        if position := look.get("text-position", "").partition(" ")[0]:
            is_lowered = position.startswith(("sub", "-"))
            marks = marks._replace(script="" if not position.strip("-0.%") else "_" if is_lowered else "^")
        if "color" in look and marks.tag == "Red":
            marks = marks._replace(tag=None)
        if colours.rgb(look.get("color", "")) == colours.WHITE and self._is_on_paper(element):
            return marks.tagged("White text")
        ground = self.fill(family, element) if family == "text" else b""
        return marks.stressed(
            is_highlighted=bool(colours.fill(ground)),
            is_red=colours.is_red(colours.rgb(look.get("color", ""))),
            is_boxed=family == "text" and look.get("border", "none") != "none",
        )

    def _is_on_paper(self, element: Element) -> bool:
        """False where something may give the text a dark ground, as a table, a frame or a slide may."""
        for each in (element, *element.iterancestors()):
            if (name := name_of(each)) == "text":
                return True
            if name not in _FAMILIES or self.fill(_FAMILIES[name], each) not in (b"", colours.WHITE):
                break
        return False

    def fill(self, family: str, element: Element) -> bytes:
        look = self.look(family, element)
        return colours.rgb(look.get("fill-color" if look.get("fill") == "solid" else "background-color", ""))

    def next_label(self, list_style: str | None, numbers: list[int], level: int, item: Element) -> str:
        """Counts the item in `numbers`, the last of each level. None is the headings' style."""
        levels = self._lists.get(list_style, {})
        numbers += (
            count(levels.get(at), "start-value") - (at == level) for at in range(len(numbers), level + 1)
        )
        numbers[level:] = [count(item, "start-value", numbers[level] + 1)]
        own = levels.get(level)
        if own is None or name_of(own).endswith(("bullet", "image")):
            return "" if list_style is None else "-"

        def numeral(at: int) -> str:
            form = attribute(levels.get(at), "num-format")[:1] if at <= level else ""
            return form and list_numbers.written(numbers[at], _NUMERALS.get(form, "decimal"))

        if pattern := attribute(own, "num-list-format"):
            return re.sub("%(10|[1-9])%", lambda found: numeral(int(found[1]) - 1), pattern)
        shown = range(max(level + 1 - count(own, "display-levels"), 0), level + 1)
        return (
            attribute(own, "num-prefix")
            + ".".join(filter(None, map(numeral, shown)))
            + attribute(own, "num-suffix")
        )
