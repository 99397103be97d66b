"""The few CSS properties that change what a text says, or whether it is seen."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

Style = dict[str, str]

_PROPERTY = re.compile(
    r"(?:^|;)\s*(display|float|position|visibility|opacity|text-decoration|vertical-align|white-space|list-style"
    r"|(?:margin|padding)-(?:left|right)|max-height|overflow)(?:-line|-type)?\s*:([^;]*)"
)
_PSEUDO = re.compile(r"(.+?)::?(before|after)\s*", re.DOTALL)
_CONTENT = re.compile(r"""(?:^|;)\s*content\s*:\s*(?:"([^"]*)"|'([^']*)')\s*(?:;|$)""")
_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6}) ?|(.))")
_GAP = re.compile(r"[0-9.]*[1-9]|auto")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_SCREEN = re.compile(
    r"(@media)?\s*(only )?(screen|all)?\s*(and)?\s*(\(min-width:[^()]*\))?|@(layer|supports)\b.*"
)
_MAX_MATCHES = 100_000_000  # rules times elements, since each rule is tried on the whole page


class Styles:
    """The rules of <style> elements for a wide screen, and `style` attributes. Nothing is fetched."""

    def __init__(self, tree: LexborHTMLParser) -> None:
        self._by_node: defaultdict[int, Style] = defaultdict(dict)
        sheets = [each for each in tree.css("style") if _is_for_screen(each.attributes.get("media") or "")]
        rules = [rule for sheet in sheets for rule in _rules(sheet.text())]
        most = _MAX_MATCHES // sum(1 for _ in tree.root.traverse()) if rules and tree.root else 0
        self.is_whole = len(rules) <= most
        for selector, style in sorted(rules[:most], key=lambda rule: _specificity(rule[0])):
            with suppress(SelectolaxError):  # a browser also skips a selector that it does not know
                for node in tree.css(selector):
                    _apply(self._by_node[node.mem_id], style)

    def of(self, node: LexborNode, attributes: Mapping[str, str | None]) -> Style:
        style = self._by_node.get(node.mem_id, {}).copy()
        if inline := attributes.get("style"):
            _apply(style, _declarations(inline))
        if "hidden" in attributes or (node.tag == "dialog" and "open" not in attributes):
            style.setdefault("display", "none")
        for name in style.keys() - ("before", "after") if style else ():
            style[name] = style[name].partition("!")[0].strip()
        return style

    def takes_no_room(self, node: LexborNode) -> bool:
        return self.of(node, node.attributes).get("display") == "none"


def has_gap(style: Style, side: str) -> bool:
    return any(_GAP.match(style.get(f"{kind}-{side}", "")) for kind in ("margin", "padding"))


def is_hidden(style: Style) -> bool:
    return (
        style.get("display") == "none"
        or style.get("visibility") in ("hidden", "collapse")
        or style.get("opacity") == "0"
        or (style.get("max-height") in ("0", "0px") and style.get("overflow") == "hidden")
    )


def _apply(style: Style, later: Style) -> None:
    for name, value in later.items():
        if "!" in value or "!" not in style.get(name, ""):  # !important
            style[name] = value


def _declarations(css: str) -> Style:
    return dict(_PROPERTY.findall(css.lower()))


def _rules(css: str) -> Iterator[tuple[str, Style]]:
    blocks: list[str] = []
    skipped, start = 0, 0
    css = _COMMENT.sub("", css)
    for brace in re.finditer("[{}]", css):
        before, start = css[start : brace.start()], brace.end()
        if brace[0] == "{":
            blocks.append(before.rpartition(";")[2].strip())
            is_nested = len(blocks) > 1 and not blocks[-2].startswith("@")
            if skipped or is_nested or (blocks[-1].startswith("@") and not _is_for_screen(blocks[-1])):
                skipped += 1
        elif blocks:
            selectors = blocks.pop()
            if skipped:
                skipped -= 1
            else:
                yield from _rule(selectors, before)


def _rule(selectors: str, css: str) -> Iterator[tuple[str, Style]]:
    """The text that `::before` or `::after` adds, such as a sign or a unit, goes under that name."""
    style, content = _declarations(css), _CONTENT.search(css)
    for selector in [selectors] if "(" in selectors else selectors.split(","):
        if not re.search("::|:before|:after", selector):
            if style:
                yield selector, style
        elif content and not is_hidden(style) and (pseudo := _PSEUDO.fullmatch(selector)):
            added = _ESCAPE.sub(_unescaped, content[1] or content[2] or "")
            if added.isprintable() and added.strip():  # not the private characters of an icon font
                yield pseudo[1], {pseudo[2]: added}


def _unescaped(escape: re.Match[str]) -> str:
    return escape[2] or chr(min(int(escape[1], 16), 0x10FFFF))


def _is_for_screen(media: str) -> bool:
    return any(_SCREEN.fullmatch(" ".join(each.split())) for each in media.lower().split(","))


def _specificity(selector: str) -> tuple[int, int, int]:
    return selector.count("#"), sum(map(selector.count, ".[:")), len(re.findall(r"(?:^|[\s>+~])\w", selector))
