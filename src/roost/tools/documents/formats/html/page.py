"""Walks a page's tree, and writes what each element shows."""

import re
from collections.abc import Iterator
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser, LexborNode

from roost.tools.documents.document import LeftOut, Locator, Note, Part, Piece
from roost.tools.documents.formats.html import controls, lists, tables
from roost.tools.documents.formats.html.lines import Lines, Mark
from roost.tools.documents.formats.html.marks import marks
from roost.tools.documents.formats.html.styles import Style, Styles, has_gap
from roost.tools.documents.formats.html.table_writer import Steps, TableWriter
from roost.tools.documents.formats.shared import markdown

_BLOCKS = {
    "address", "article", "aside", "body", "br", "caption", "center", "dd", "details", "dialog", "div",
    "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup", "hr", "legend",
    "li", "main", "nav", "noscript", "p", "search", "section", "summary", "text", "tr",
}  # fmt: skip
_UNSEEN = {
    "-comment", "head", "title", "script", "style", "template", "datalist", "rp", "noembed", "noframes",
    "xml", "desc", "metadata", "defs", "symbol", "annotation", "annotation-xml",
}  # fmt: skip
_EMBEDDED = {
    "iframe": ("Frame", "frames"),
    "frame": ("Frame", "frames"),
    "video": ("Video", "videos"),
    "audio": ("Audio", "sound recordings"),
    "embed": ("Embedded file", "embedded files"),
    "object": ("Embedded file", "embedded files"),
    "canvas": ("Drawing", "drawings that JavaScript makes"),
}
_FORMULAS = {"mfrac": "/", "msup": "^", "msub": "_", "msubsup": "_^", "munderover": "_^", "mroot": ["^1/"]}
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()\s]*\)")
_LINES_PER_PART = 500
_CHARS_OF_A_PLACEHOLDER = 200


class Page:
    def __init__(self, tree: LexborHTMLParser, url: str) -> None:
        self._tree = tree
        self._styles = Styles(tree)
        base = tree.css_first("base[href]")
        self._url = (_joined(url, base.attributes["href"] or "") if base else "") or url
        self._lines = Lines()
        self._pieces: list[Piece] = []
        self._locator: Locator | None = None
        self._keeps_spaces = False
        self._chars = 0
        self._markers: dict[int, str] = {}
        self._tables = TableWriter(tree, self._styles, self._lines, self._leave_out)

    def pieces(self) -> Iterator[Piece]:
        if (title := self._tree.css_first("title:not(svg title)")) and (name := title.text().strip()):
            self._lines.text(f"[Title: {name}]")
        stack: list[Steps] = [iter([self._tree.root] if self._tree.root else [])]
        while stack:
            if (node := next(stack[-1], None)) is None:
                stack.pop()
            elif (tag := node.tag or "-comment") == "-text":
                self._text(node.text_content or "")
            elif tag not in _UNSEEN:
                stack.append(self._element(node, tag))
            if not self._lines.captures and len(self._lines.done) >= _LINES_PER_PART:
                self._end_part()
            if self._pieces:
                yield from self._pieces
                self._pieces.clear()
        self._lines.end_line()
        self._end_part()
        yield from self._pieces
        yield from self._notes()

    def _notes(self) -> Iterator[Piece]:
        scripts = self._tree.css("script:not([type*=json])")
        if scripts and self._chars < _CHARS_OF_A_PLACEHOLDER:
            yield Note("The page has little text, and may need JavaScript, which was not run.")
        elif any(re.search(r"document\.write|\.innerHTML", script.text()) for script in scripts):
            yield LeftOut("any text that JavaScript adds")
        if refresh := self._tree.css_first("meta[http-equiv=refresh i][content*=url i]"):
            target = (refresh.attributes["content"] or "").partition("=")[2].strip("'\" ")
            yield Part(self._locator, f"[The page leads on to {_joined(self._url, target)}]")
        if self._tree.css_first("template[shadowrootmode]"):
            yield LeftOut("the contents of web components")
        if not self._styles.is_whole:
            yield Note("Its styles are too many to apply, so some hidden or struck text may not be marked.")

    def _end_part(self) -> None:
        if self._lines.done:
            self._pieces.append(Part(self._locator, "\n".join(self._lines.done) + "\n"))
            self._lines.done.clear()

    def _text(self, text: str) -> None:
        self._chars += len(text.strip())
        (self._lines.preformatted if self._keeps_spaces else self._lines.text)(text)

    def _element(self, node: LexborNode, tag: str) -> Steps:
        attributes = node.attributes
        style = self._styles.of(node, attributes)
        if not style and tag in ("td", "span", "b", "font"):  # most of a large export
            return node.iter(include_text=True)
        return self._styled(node, tag, style)

    def _styled(self, node: LexborNode, tag: str, style: Style) -> Steps:
        display = style.get("display", "")
        is_block = tag in _BLOCKS or display in ("block", "flex", "grid", "list-item", "table-row")
        is_box = display.startswith(("inline-", "table-")) or tag in ("button", "label")
        is_box |= style.get("float") in ("left", "right") or style.get("position") in ("absolute", "fixed")
        edge = self._lines.end_line if is_block and not display.startswith("inline") else self._lines.space
        kept_spaces = self._keeps_spaces
        self._keeps_spaces |= style.get("white-space", "").startswith(("pre", "break-spaces"))
        if is_block or is_box:
            edge()
        elif has_gap(style, "left"):
            self._lines.space()
        with marks(self._lines, tag, style):
            if before := style.get("before"):
                self._lines.text(before)
            for child in self._content(node, tag, style):
                yield child
                if display.endswith(("flex", "grid")):  # each child is a box of its own
                    self._lines.space()
            if after := style.get("after"):
                self._lines.text(after)
        if is_block or is_box:
            edge()
        elif has_gap(style, "right"):
            self._lines.space()
        self._keeps_spaces = kept_spaces

    def _content(self, node: LexborNode, tag: str, style: Style) -> Steps:
        lines, inside = self._lines, node.iter(include_text=True)
        match tag:
            case "a":
                yield from self._link(node)
            case "h1" | "h2" | "h3" | "h4" | "h5" | "h6":
                yield from self._heading(node, int(tag[1]))
            case "ul" | "ol" | "menu" | "dir":
                self._markers |= lists.markers(node, style, self._styles)
                with lines.block("", ""):
                    yield from inside
            case "li":
                marker = self._markers.pop(node.mem_id, "- ")
                with lines.block(marker, " " * len(marker)):
                    yield from inside
            case "blockquote":
                with lines.block("> ", "> "):
                    yield from inside
            case "pre" | "xmp" | "listing" | "plaintext":
                lines.unmarked("```")
                self._keeps_spaces = True
                yield from inside
                lines.unmarked("```")
            case "table":
                yield from self._tables.write(node)
            case "rt" | "q" | "msqrt":
                with lines.marked(Mark(*{"rt": ("(", ")"), "q": ("“", "”"), "msqrt": ("√(", ")")}[tag])):
                    yield from inside
            case "input" | "select" | "textarea" | "progress" | "meter":
                lines.word(controls.shown_by(node))
            case "img" | "area":
                self._picture(node)
            case "svg":
                if node.css_first("text, title") or tables.integer(node.attributes.get("width"), 0) > 64:
                    name = node.css_first("title")
                    self._placeholder("Picture", name.text() if name else "", "pictures")
                yield from inside
            case _ if tag in _EMBEDDED:
                yield from self._embedded(node, tag)
            case _ if tag in _FORMULAS:
                for operator, operand in zip(["", *_FORMULAS[tag]], node.iter(), strict=False):
                    lines.write(f"{operator}(")
                    yield operand
                    lines.write(")")
            case "mtd" | "mtr" | "munder" | "mover" | "mmultiscripts":
                for child in inside:
                    yield child
                    lines.space()
            case _:
                yield from inside

    def _link(self, node: LexborNode) -> Steps:
        href = (node.attributes.get("href") or "").strip()
        url = "" if not href or href.startswith("#") else _joined(self._url, href)
        label = node.text(deep=False).strip()
        if (written := markdown.link(label, url)) == label:
            yield from node.iter(include_text=True)
            return
        writes = self._lines.writes
        with self._lines.marked(Mark("[", written[len(label) + 1 :], once=True)):
            yield from node.iter(include_text=True)
            name = node.attributes.get("aria-label") or node.attributes.get("title")
            if name and writes == self._lines.writes:
                self._lines.word(name)

    def _heading(self, node: LexborNode, level: int) -> Steps:
        if self._lines.captures:
            with self._lines.block("", ""):
                yield from node.iter(include_text=True)
            return
        with self._lines.captured() as lines:
            yield from node.iter(include_text=True)
        if not lines:
            return
        self._end_part()
        self._locator = Locator("heading", _LINK.sub(r"\1", lines[0]))
        self._lines.unmarked(f"{'#' * level} {lines[0]}")
        for line in lines[1:]:
            self._lines.unmarked(line)

    def _picture(self, node: LexborNode) -> None:
        attributes = node.attributes
        name = attributes.get("alt") or attributes.get("title") or ""
        size = min(tables.integer(attributes.get(side), 100) for side in ("width", "height"))
        if node.tag == "area":
            self._lines.word(markdown.link(name, _joined(self._url, attributes.get("href") or "")))
        elif name or size > 2:  # the smallest only make space, or count readers
            self._placeholder("Picture", name, "pictures")

    def _embedded(self, node: LexborNode, tag: str) -> Steps:
        attributes = (
            source if (source := next(iter(tables.children(node, "source")), None)) else node
        ).attributes
        address = attributes.get("src") or attributes.get("data")
        label, what = _EMBEDDED[tag]
        name = node.attributes.get("title") or ""
        self._placeholder(label, f"{name} {_joined(self._url, address) if address else ''}", what)
        if tag == "object":
            yield from node.iter(include_text=True)

    def _placeholder(self, label: str, name: str, what: str) -> None:
        self._lines.word(f"[{label}: {name.strip()}]" if name.strip() else f"[{label}]")
        self._leave_out(what)

    def _leave_out(self, what: str) -> None:
        self._pieces.append(LeftOut(what, self._locator))


def _joined(base: str, href: str) -> str:
    """Empty for a link that leads nowhere."""
    href = re.sub(r"[\t\n\r]", "", href.strip())
    try:
        return "" if href.lower().startswith(("javascript:", "data:")) else urljoin(base, href)
    except ValueError:
        return href
