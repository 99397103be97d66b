"""The text of a shape or a table's cell."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from roost.tools.documents.formats import equations, markdown
from roost.tools.documents.formats.drawings import numbering
from roost.tools.documents.formats.drawings.elements import (
    attribute,
    children,
    find,
    name_of,
    number,
    one_line,
    reference,
)
from roost.tools.documents.formats.ooxml import Element

_LEVELS = 9
_BULLETS = ("{*}buNone", "{*}buChar", "{*}buAutoNum", "{*}buBlip")
# In these fonts a letter is drawn as a symbol. Here are the symbols that carry meaning.
_SYMBOLS = {
    "wingdings": str.maketrans("ûüýþ¨oqnl§JKLßàáâçèéê", "✗✓☒☑☐☐☐■●▪☺😐☹←→↑↓←→↑↓"),
    "wingdings 2": str.maketrans("OPQRST£", "✗✓☒☑☒☒☐"),
    "symbol": str.maketrans(
        "abcdefghiklmnopqrstuwxyzDFGLPQSWXY£³±´¸¹»¥®¬",
        "αβχδεφγηικλμνοπθρστυωξψζΔΦΓΛΠΘΣΩΞΨ≤≥±×÷≠≈∞→←",
    ),
}
_PRIVATE_USE = 0xF000  # added to a symbol's code when it is inserted from a dialog
_CHECK_BOXES = ("☐", "☑", "☒", "✗", "×", "□")


class Context(NamedTuple):
    """What a slide adds to the text that is on it."""

    list_styles: Sequence[Element] = ()  # of its layout and master, the nearest first
    links: Mapping[str, str] = {}  # by the ids of their relationships
    slide_number: str = ""


NO_CONTEXT = Context()


class _Look(NamedTuple):
    link: str = ""
    is_struck: bool = False
    script: str = ""  # "^" or "_"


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
    sign = _in_font(attribute(bullet, "char"), find(bullet.getparent(), "buFont"))
    return f"- {sign} " if sign in _CHECK_BOXES else "- "


def _text(paragraph: Element, inherited: list[Element], context: Context) -> str:
    defaults = [each for layer in inherited if (each := find(layer, "defRPr")) is not None]
    runs = [run for run in _runs(paragraph, defaults, context) if run[1]]
    written = []
    for link, linked in groupby(runs, key=lambda run: run[0].link):
        texts: list[str] = []
        for look, alike in groupby(linked, key=lambda run: run[0]):
            text = "".join(run[1] for run in alike)
            if look.script and text.strip():
                text = f"{look.script}{{{text}}}"
            texts.append(markdown.struck(text) if look.is_struck else text)
        written.append(markdown.link("".join(texts), link))
    return one_line("".join(written))


def _runs(paragraph: Element, defaults: list[Element], context: Context) -> Iterator[tuple[_Look, str]]:
    for run in children(paragraph):
        match name_of(run):
            case "fld" if context.slide_number and run.get("type") == "slidenum":
                yield _Look(), context.slide_number
            case "r" | "fld":
                text, properties = run.findtext("{*}t") or "", find(run, "rPr")
                layers = defaults if properties is None else [properties, *defaults]
                link = ""
                if properties is not None and len(properties):
                    link = context.links.get(reference(find(properties, "hlinkClick")), "")
                    text = _in_font(text, find(properties, "latin"), find(properties, "sym"))
                is_struck = _inherited(layers, "strike") in ("sngStrike", "dblStrike")
                baseline = _inherited(layers, "baseline").strip("0.%")
                script = "" if baseline in ("", "-") else "_" if baseline.startswith("-") else "^"
                yield _Look(link, is_struck, script), text.replace("_x000B_", "\n").replace("_x000D_", "\n")
            case "br":
                yield _Look(), "\n"
            case "m":
                yield _Look(), equations.text(run)


def _inherited(layers: list[Element], name: str) -> str:
    return next((value for layer in layers if (value := layer.get(name))), "")


def _in_font(text: str, font: Element | None, symbol_font: Element | None = None) -> str:
    letters = _SYMBOLS.get(attribute(font, "typeface").lower(), {})
    symbols = _SYMBOLS.get(attribute(symbol_font, "typeface").lower(), letters)
    if not symbols:
        return text
    return "".join(
        chr(letters.get(code) or symbols.get(code - _PRIVATE_USE, code)) for code in map(ord, text)
    )
