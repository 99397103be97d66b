"""The text of a shape or a table's cell."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from roost.tools.documents.formats.drawings import numbering
from roost.tools.documents.formats.shared import colours, equations, symbols
from roost.tools.documents.formats.shared.elements import (
    attribute,
    children,
    find,
    name_of,
    number,
    reference,
)
from roost.tools.documents.formats.shared.line import PLAIN, Line, Marks
from roost.tools.documents.formats.shared.ooxml import Element

_LEVELS = 9
_LINE_BREAK = re.compile(r"\r\n?|_x000[ABD]_")
_SYMBOL = re.compile("[\uf020-\uf0ff]")
_BULLETS = ("{*}buNone", "{*}buChar", "{*}buAutoNum", "{*}buBlip")
_CHECK_BOXES = ("☐", "☑", "☒", "✓", "✔", "✗", "×", "□")  # bullets that say more than "an item"


class Context(NamedTuple):
    """What a slide adds to the text that is on it."""

    list_styles: Sequence[Element] = ()  # of its layout and master, the nearest first
    links: Mapping[str, str] = {}  # by the ids of their relationships
    slide_number: str = ""


NO_CONTEXT = Context()


def paragraphs(text_body: Element, context: Context = NO_CONTEXT) -> Iterator[str]:
    """A line for each paragraph that has text, with its bullet or number, and without a line feed."""
    own = find(text_body, "lstStyle")
    styles = [own, *context.list_styles] if own is not None and len(own) else context.list_styles
    counter = numbering.Counter()
    for paragraph in text_body.iterchildren("{*}p"):
        properties = find(paragraph, "pPr")
        level = min(max(number(properties, "lvl"), 0), _LEVELS - 1)
        inherited = [each for style in styles if (each := find(style, f"lvl{level + 1}pPr")) is not None]
        if not (text := _text(paragraph, inherited, context)):
            continue
        layers = inherited if properties is None else [properties, *inherited]
        bullet = next((each for layer in layers for each in layer.iterchildren(*_BULLETS)), None)
        if bullet is not None and name_of(bullet) == "buAutoNum":
            mark = counter.next(level, attribute(bullet, "type"), number(bullet, "startAt", 1)) + " "
        else:
            counter.interrupt(level)
            mark = "" if bullet is None or name_of(bullet) == "buNone" else _bullet(bullet)
        yield "  " * level + mark + text


def plain(text_body: Element | None) -> str:
    """All of its paragraphs on one line."""
    return "" if text_body is None else " ".join(map(str.strip, paragraphs(text_body)))


def _bullet(bullet: Element) -> str:
    sign = symbols.shown(attribute(bullet, "char"), attribute(find(bullet.getparent(), "buFont"), "typeface"))
    return f"- {sign} " if sign in _CHECK_BOXES else "- "


def _text(paragraph: Element, inherited: list[Element], context: Context) -> str:
    defaults = [each for layer in inherited if (each := find(layer, "defRPr")) is not None]
    line = Line()
    for run in children(paragraph):
        match name_of(run):
            case "fld" if context.slide_number and run.get("type") == "slidenum":
                line.add(context.slide_number, PLAIN)
            case "r" | "fld":
                line.add(*_run(run, defaults, context))
            case "br":
                line.add("\n", PLAIN)
            case "m":
                line.add(equations.text(run), PLAIN)
    return line.markdown()


def _run(run: Element, defaults: list[Element], context: Context) -> tuple[str, Marks]:
    text, properties = _LINE_BREAK.sub("\n", run.findtext("{*}t") or ""), find(run, "rPr")
    layers = defaults if properties is None else [properties, *defaults]
    marks = Marks(is_struck=_inherited(layers, "strike") in ("sngStrike", "dblStrike"))
    if (baseline := _inherited(layers, "baseline")).strip("-0.%"):
        marks = marks._replace(script="_" if baseline.startswith("-") else "^")
    if properties is None or not len(properties):
        return text, marks
    if _is_invisible(properties):
        marks = marks.tagged("Hidden")
    is_red = colours.is_red(colours.rgb(attribute(find(properties, "solidFill", "srgbClr"), "val")))
    marks = marks.stressed(is_highlighted=find(properties, "highlight") is not None, is_red=is_red)
    # The symbol font is used only for the characters that were inserted from it.
    symbol_font = attribute(find(properties, "sym"), "typeface")
    text = symbols.shown(text, attribute(find(properties, "latin"), "typeface"))
    text = _SYMBOL.sub(lambda found: symbols.of_code(ord(found[0]), symbol_font), text)
    return text, marks._replace(link=context.links.get(reference(find(properties, "hlinkClick")), ""))


def _is_invisible(properties: Element) -> bool:
    is_clear = attribute(properties.find("{*}solidFill/*/{*}alpha"), "val") in ("0", "0%")
    has_outline = find(properties, "ln") is not None and find(properties, "ln", "noFill") is None
    return (is_clear or find(properties, "noFill") is not None) and not has_outline


def _inherited(layers: list[Element], name: str) -> str:
    return next((value for layer in layers if (value := layer.get(name))), "")
