"""Counts the items of lists. A file holds only the rules, and Word works out each number as it shows it."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from roost.tools.documents.formats.shared import list_numbers, symbols
from roost.tools.documents.formats.shared.elements import find
from roost.tools.documents.formats.shared.ooxml import Element
from roost.tools.documents.formats.word.elements import attribute, integer, is_on, value
from roost.tools.documents.formats.word.styles import Properties, Styles, properties

_LEVELS = range(9)
_MAX_TEMPLATE_CHARS = 255
_PLACE = re.compile(r"%([1-9])")
_PLAIN_BULLETS = re.compile(rf"[o·•▪◦‣⁃–●■◆❖➢\uf000-\uf0ff]|{re.escape(symbols.UNKNOWN)}")


class _Level(NamedTuple):
    start: int
    format: str
    template: str  # such as "Article %1.%2"
    restarts_after: int  # an item of this level or a higher one, counted from 1. 0 is never
    is_legal: bool  # all its numbers are in digits
    style: str


class _List(NamedTuple):
    definition: str  # lists that have the same one count on from each other
    levels: dict[int, _Level]
    starts: dict[int, int]  # where its first item of a level starts the count again


class Label(NamedTuple):
    depth: int
    text: str


@dataclass(slots=True)
class Counts:
    """How far the lists have come in the body, or in another story."""

    last: defaultdict[str, dict[int, int]] = field(default_factory=lambda: defaultdict(dict))
    begun: set[tuple[str, int]] = field(default_factory=set)


def _level(element: Element, depth: int) -> _Level:
    kind = next(element.iter("{*}numFmt"), None)  # a custom one is inside an mc:AlternateContent
    format_name = attribute(kind, "format") or attribute(kind) or "decimal"
    template = value(element, "lvlText")[:_MAX_TEMPLATE_CHARS]
    if format_name == "bullet":
        template = symbols.shown(template, properties(find(element, "rPr")).get("font", ""))
        template = "-" if _PLAIN_BULLETS.fullmatch(template) else template
    return _Level(
        integer(value(element, "start")),
        format_name,
        template,
        integer(value(element, "lvlRestart"), depth),
        is_on(find(element, "isLgl")),
        value(element, "pStyle"),
    )


def _by_depth(parent: Element, tag: str) -> dict[int, Element]:
    found = {integer(attribute(each, "ilvl")): each for each in parent.iterchildren(f"{{*}}{tag}")}
    return {depth: each for depth, each in found.items() if depth in _LEVELS}


class Numbering:
    def __init__(self, root: Element | None, styles: Styles, leave_out: Callable[[str], None]) -> None:
        self._lists: dict[str, _List] = {}
        self._leave_out = leave_out
        if root is None:
            return
        levels, links = {}, {}
        for each in root.iterchildren("{*}abstractNum"):
            key = attribute(each, "abstractNumId")
            levels[key] = {depth: _level(level, depth) for depth, level in _by_depth(each, "lvl").items()}
            if style := value(each, "numStyleLink"):
                links[key] = styles.style(style).get("numId", "")
        lists = {attribute(each, "numId"): each for each in root.iterchildren("{*}num")}
        definitions = {key: value(each, "abstractNumId") for key, each in lists.items()}
        for key, each in lists.items():
            definition = definitions.get(links.get(definitions[key], key), definitions[key])
            found = self._lists[key] = _List(definition, dict(levels.get(definition, {})), {})
            for depth, override in _by_depth(each, "lvlOverride").items():
                if (level := find(override, "lvl")) is not None:
                    found.levels[depth] = _level(level, depth)
                if start := value(override, "startOverride"):
                    found.starts[depth] = integer(start)

    def count(self, paragraph: Properties, counts: Counts) -> Label | None:
        """Counts the paragraph, if it is an item of a list."""
        if (key := paragraph.get("numId", "0")) == "0" or not (found := self._lists.get(key)):
            return None
        linked = (at for at, level in found.levels.items() if level.style == paragraph.get("numbered by"))
        depth = integer(paragraph["ilvl"]) if "ilvl" in paragraph else next(linked, 0)
        if not (level := found.levels.get(depth)):
            return None

        last = counts.last[found.definition]
        for at, each in found.levels.items():
            if at > depth:
                if depth < each.restarts_after:
                    last.pop(at, None)
            elif at not in last or (at in found.starts and (key, at) not in counts.begun):
                last[at] = found.starts.get(at, each.start)  # a level that was skipped counts as begun
                counts.begun.add((key, at))
            elif at == depth:
                last[at] += 1

        def number(place: re.Match[str]) -> str:
            at = int(place[1]) - 1
            if at > depth or at not in found.levels:
                return ""
            format_name = found.levels[at].format
            if level.is_legal and format_name not in ("decimalZero", "none"):
                format_name = "decimal"
            if not list_numbers.is_known(format_name):
                self._leave_out("the letters of some lists, which are numbered in digits here")
            return list_numbers.written(last[at], format_name)

        return Label(depth, _PLACE.sub(number, level.template).strip())
