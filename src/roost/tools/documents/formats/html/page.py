"""Walks a page's tree, and writes what each element shows."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, nullcontext
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser, LexborNode

from roost.tools.documents.document import LeftOut, Locator, Note, Part, Piece
from roost.tools.documents.formats.html import controls, tables
from roost.tools.documents.formats.html.lines import Lines, Mark
from roost.tools.documents.formats.html.styles import Style, Styles, is_hidden
from roost.tools.documents.formats.shared import markdown

# An element's writer yields each node that is to be written before it goes on. So no depth is too deep.
Steps = Iterator[LexborNode]

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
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
_STRUCK = ("del", "s", "strike")
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()\s]*\)")
_NO_MARKS = nullcontext()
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
        self._cell_depth = 0
        self._keeps_spaces = False
        self._chars = 0
        self._markers: dict[int, str] = {}
        self._containers = _ancestors(tree.css(", ".join(["table", *_HEADINGS])))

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
            if not self._cell_depth and len(self._lines.done) >= _LINES_PER_PART:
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
        with self._marks(tag, style):
            for child in self._content(node, tag, style):
                yield child
                if display.endswith(("flex", "grid")):  # each child is a box of its own
                    self._lines.space()
        if is_block or is_box:
            edge()
        self._keeps_spaces = kept_spaces

    def _marks(self, tag: str, style: Style) -> AbstractContextManager[object]:
        if not style and tag not in ("sup", "sub", *_STRUCK):
            return _NO_MARKS
        marks = ExitStack()
        if is_hidden(style) and tag not in ("html", "body"):  # a script shows these once it has loaded
            marks.enter_context(self._lines.marked(Mark("[Hidden: ", "]")))
        if "line-through" in style.get("text-decoration", "line-through" if tag in _STRUCK else ""):
            marks.enter_context(self._lines.marked(Mark("~~", "~~")))
        if tag == "sup" or style.get("vertical-align") == "super":
            marks.enter_context(self._lines.marked(Mark("^(", ")")))
        if tag == "sub" or style.get("vertical-align") == "sub":
            marks.enter_context(self._lines.marked(Mark("_(", ")")))
        return marks

    def _content(self, node: LexborNode, tag: str, style: Style) -> Steps:
        lines, inside = self._lines, node.iter(include_text=True)
        match tag:
            case "a":
                yield from self._link(node)
            case "h1" | "h2" | "h3" | "h4" | "h5" | "h6":
                yield from self._heading(node, int(tag[1]))
            case "ul" | "ol" | "menu" | "dir":
                self._number_items(node, style)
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
                yield from self._table(node)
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
        if self._cell_depth:
            with self._lines.block("", ""):
                yield from node.iter(include_text=True)
            return
        self._cell_depth += 1
        with self._lines.captured() as lines:
            yield from node.iter(include_text=True)
        self._cell_depth -= 1
        if not lines:
            return
        self._end_part()
        self._locator = Locator("heading", _LINK.sub(r"\1", lines[0]))
        self._lines.unmarked(f"{'#' * level} {lines[0]}")
        for line in lines[1:]:
            self._lines.unmarked(line)

    def _number_items(self, node: LexborNode, style: Style) -> None:
        if node.tag != "ol":
            return
        attributes = node.attributes
        items = [(item, self._styles.of(item, item.attributes)) for item in _items(node)]
        items = [(item, own) for item, own in items if own.get("display") != "none"]
        step = -1 if "reversed" in attributes else 1
        number = tables.integer(attributes.get("start"), 1 if step == 1 else len(items))
        shared = style.get("list-style") or controls.LIST_TYPES.get(attributes.get("type") or "", "")
        for item, own in items:
            number = tables.integer(item.attributes.get("value"), number)
            kind = own.get("list-style") or controls.LIST_TYPES.get(item.attributes.get("type") or "", shared)
            self._markers[item.mem_id] = controls.list_marker(number, kind)
            number += step

    def _table(self, table: LexborNode) -> Steps:
        """A table that only lays a page out, as those of most mail do, is written without its grid."""
        self._lines.end_line()
        yield from tables.children(table, "caption")
        groups = [(group, tables.children(group, "tr")) for group in tables.row_groups(table)]
        first = next((rows[0] for _, rows in groups if rows), None)
        is_layout = table.attributes.get("role") in ("presentation", "none") or (
            any(group.mem_id in self._containers for group, _ in groups)
            and not (first and tables.children(first, "th"))
        )
        width = 0 if is_layout or self._cell_depth else tables.width_of([rows for _, rows in groups])
        if width is None:
            self._pieces.append(LeftOut("the columns of a table with vast merged cells", self._locator))
        has_rule = False
        for group, rows in groups:
            grid = tables.grid(rows) if width and width > 1 else None
            with self._marks("tbody", self._styles.of(group, group.attributes)):
                for row in rows:
                    with self._marks("tr", self._styles.of(row, row.attributes)):
                        if not (grid and width):
                            yield from self._loose_row(row)
                            continue
                        texts: list[str] = []
                        yield from self._cells(next(grid), texts)
                    if any(texts):
                        padding = [] if has_rule else [""] * (width - len(texts))
                        self._lines.unmarked(markdown.row(texts + padding).rstrip())
                        if not has_rule:
                            self._lines.unmarked(markdown.rule(width).rstrip())
                        has_rule = True
        if has_rule:
            self._lines.done.append("")  # or the next line would read as a row

    def _loose_row(self, row: LexborNode) -> Steps:
        cells = tables.cells(row)
        if row.mem_id in self._containers or len(cells) == 1:
            for cell in cells:
                yield cell
                self._lines.end_line()
            return
        texts: list[str] = []
        yield from self._cells([*cells], texts)
        filled = [text for text in texts if text]
        is_one_line = not any("\n" in text for text in filled)
        # An empty cell between two others keeps its place, since it may be a column of figures.
        for line in [" | ".join(texts).strip(" |")] if is_one_line else "\n".join(filled).split("\n"):
            if line:
                self._lines.unmarked(line)

    def _cells(self, places: list[tables.Place], texts: list[str]) -> Steps:
        self._cell_depth += 1
        for place in places:
            if isinstance(place, bool):
                texts.append("[merged with above]" if place else "")
                continue
            with self._lines.captured() as lines:
                yield place
            texts.append("\n".join(lines))
        self._cell_depth -= 1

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
        self._pieces.append(LeftOut(what, self._locator))


def _joined(base: str, href: str) -> str:
    """Empty for a link that leads nowhere."""
    href = re.sub(r"[\t\n\r]", "", href.strip())
    try:
        return "" if href.lower().startswith(("javascript:", "data:")) else urljoin(base, href)
    except ValueError:
        return href


def _items(listing: LexborNode) -> Iterator[LexborNode]:
    """Its own items, also those that an editor has wrapped in another element."""
    stack = [listing.iter()]
    while stack:
        if (node := next(stack[-1], None)) is None:
            stack.pop()
        elif node.tag == "li":
            yield node
        elif node.tag not in ("ol", "ul", "menu"):
            stack.append(node.iter())


def _ancestors(nodes: list[LexborNode]) -> set[int]:
    found: set[int] = set()
    for node in nodes:
        parent = node.parent
        while parent and parent.mem_id not in found:
            found.add(parent.mem_id)
            parent = parent.parent
    return found
