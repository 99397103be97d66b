"""A model's Markdown, drawn in a terminal."""

from unicodedata import east_asian_width

from markdown_it import MarkdownIt
from markdown_it.rules_block.table import escapedSplit
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token
from rich import markdown
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table

from roost.transcript.escaping import escape_controls


def _emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark expects spaces between words, so it finds no bold in これは**「必須」**です."""
    start, known = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start].strip(), state.src[state.pos : state.pos + 1].strip()
    if state.src[start] == "*" and any(east_asian_width(each) in "WF" for each in before + after):
        for delimiter in state.delimiters[known:]:
            delimiter.open, delimiter.close = bool(after), bool(before)
    return True


def _parser(*rules: str) -> MarkdownIt:
    # Rich would leave out HTML, an image's address and a link's definition. This way they are shown as text.
    parser = MarkdownIt(options_update={"html": False}).enable(rules).disable(["image", "reference"])
    parser.inline.ruler.at("emphasis", _emphasis)
    return parser


_PARSER, _WITHOUT_TABLES = _parser("strikethrough", "table"), _parser("strikethrough")


def _parse(text: str) -> list[Token]:
    """Parses without losing text.

    By itself, the parser drops a row's extra cells, and all that follows a list that is too deep.
    """
    blocks = _PARSER.parse(text)
    if _has_surplus_cells(blocks, text.split("\n")):
        blocks = _WITHOUT_TABLES.parse(text)
    if any(block.nesting == 1 and block.level + 1 >= _PARSER.options.maxNesting for block in blocks):
        return [Token("fence", "code", 0, content=text, info="text")]
    return blocks


def _has_surplus_cells(blocks: list[Token], lines: list[str]) -> bool:
    columns = 0
    for block in blocks:
        if block.type == "table_open":
            columns = 0
        elif block.type == "th_open":
            columns += 1
        elif block.type == "tr_open" and columns and block.map:
            cells = escapedSplit(lines[block.map[0]].lstrip("> \t").removeprefix("|"))
            if "".join(cells[columns:]).strip():
                return True
    return False


class _Table(markdown.TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            assert isinstance(table, Table)
            for column in table.columns:
                column.overflow = "fold"  # rather than cut a long word short
            yield table


class Markdown(markdown.Markdown):
    """A link is shown with its address, and is not clickable: its label could name another site."""

    elements = markdown.Markdown.elements | {"table_open": _Table}

    def __init__(self, text: str) -> None:
        super().__init__("", code_theme="ansi_dark", justify="default", hyperlinks=False)
        self.parsed = _parse(escape_controls(text))
        for block in self.parsed:
            for token in block.children or ():
                # Parsing decodes entities, and the percent signs of an autolink.
                token.content = escape_controls(token.content)
                if token.type == "softbreak":
                    token.type = "hardbreak"


def ending(text: str, lines: int) -> str:
    """Enough of the end to draw its last lines, so that a redraw costs no more as a reply grows."""
    rows = text.split("\n")
    first = len(rows) - lines
    above = [each for each in _PARSER.parse(text) if each.level == 0 and each.map and each.map[0] <= first]
    if not above or not (span := above[-1].map):
        return text
    heading = {"fence": 1, "table_open": 2}.get(above[-1].type)
    if heading and span[0] + heading < first < span[1]:
        return "\n".join(rows[span[0] : span[0] + heading] + rows[first:])
    return "\n".join(rows[span[0] :])
