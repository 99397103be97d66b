"""RTF files, and the RTF in which Outlook keeps a mail's body. They are written as Word files are.

The libraries for this pass hidden and deleted text off as seen, and turn ten squared into 102.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from roost.tools.documents.document import File, LeftOut, Locator, Part, Piece
from roost.tools.documents.formats.rtf.look import Look, colour_table
from roost.tools.documents.formats.rtf.story import Story
from roost.tools.documents.formats.rtf.tokens import CLOSE, OPEN, Tokens, Word
from roost.tools.documents.formats.shared import colours
from roost.tools.documents.formats.shared.line import PLAIN, Marks, Tag, aside
from roost.tools.documents.formats.shared.markdown import MERGED_WITH_ABOVE
from roost.tools.documents.formats.word.fields import TICKED, UNTICKED, Field

# Groups that the page does not show. So is any group that starts with \* and is not among those below.
_UNSEEN = {"colortbl", "stylesheet", "info", "listtable", "listoverridetable", "revtbl", "filetbl", "pn"}
_UNSEEN |= {"nonshppict", "shprslt", "nonesttables", "xe", "tc", "tcn", "objdata", "template"}
_UNSEEN |= {"ftnsep", "ftnsepc", "ftncn", "aftnsep", "aftnsepc", "aftncn"}
_ASIDES = {"footnote": "Footnote", "annotation": "Comment", "shptxt": "Text box", "dptxbxtext": "Text box"}
_ASIDES |= {f"{kind}{pages}": kind.capitalize() for kind in ("header", "footer") for pages in ("", *"lrf")}
_CAPTURED = {"fldinst", "sp", "ffl", "atnauthor"}
_READ = {*_ASIDES, *_CAPTURED, "shpinst", "shppict", "do", "formfield", "nesttableprops"}
_UNREAD = {"pict": ("[Picture]", "pictures"), "mmath": ("[Equation]", "equations")}
_TAGS: dict[str, Tag] = {"v": "Hidden", "deleted": "Deleted", "revised": "Inserted"}
_NO_RESULT = 25  # a form field that still has its default
_LIST_ITEM = re.compile(rb"\\pard[^{}]{0,200}?\\ls[1-9]")
_HEAD_BYTES = 256


def read(file: File) -> Iterator[Piece]:
    if (source := wrapped_html(file.data)) is None:
        return markdown(file.data)
    from roost.tools.documents.formats import html

    return html.markdown(source)


def markdown(data: bytes) -> Iterator[Piece]:
    yield from _Reader(data).pieces()
    # Nearly all programs write each item's label beside the list's definition.
    if _LIST_ITEM.search(data) and b"\\listtext" not in data and b"\\pntext" not in data:
        yield LeftOut("the numbers and bullets of lists")


def wraps_plain_text(data: bytes) -> bool:
    return b"\\fromtext" in data[:_HEAD_BYTES]


def wrapped_html(data: bytes) -> str | None:
    """Outlook keeps an HTML body inside RTF (MS-OXRTFEX). None if this is ordinary RTF."""
    if b"\\fromhtml1" not in data[:_HEAD_BYTES]:
        return None
    tokens, source, is_rtf_only, previous = Tokens(data), [], [False], None
    for token in tokens:
        if isinstance(token, str):
            source.append("" if is_rtf_only[-1] else token)
        elif token is OPEN:
            is_rtf_only.append(is_rtf_only[-1])
        elif token is CLOSE:
            is_rtf_only.pop()
        elif token.name == "htmltag":
            is_rtf_only[-1] = False
        elif previous == Word("*") or token.name in (*_UNSEEN, "pict", "pntext", "listtext"):
            tokens.skip_group()
        elif token.name == "htmlrtf":
            is_rtf_only[-1] = token.number != 0
        elif token.name == "par" and not is_rtf_only[-1]:
            source.append("\n")
        previous = token
    return "".join(source)


@dataclass(slots=True)
class _Field:
    code: Field = field(default_factory=Field)
    form: dict[str, int] = field(default_factory=dict)
    choices: list[str] = field(default_factory=list)

    def drawn(self, *, is_in_margin: bool) -> str | None:
        """What Word shows in place of the saved result."""
        chosen = self.form.get("ffres", _NO_RESULT)
        chosen = self.form.get("ffdefres", 0) if chosen == _NO_RESULT else chosen
        if self.code.kind == "FORMCHECKBOX":
            return TICKED if chosen else UNTICKED
        if self.code.kind == "FORMDROPDOWN":
            return dict(enumerate(self.choices)).get(chosen)
        return self.code.drawn(is_on_every_page=is_in_margin)


@dataclass(slots=True)
class _Group:
    story: Story
    kind: str = ""  # the control word that says what it holds. Groups inside it do not inherit this
    marks: Marks = PLAIN
    look: Look = field(default_factory=Look)
    captured: list[str] | None = None  # takes the text that is not for the page, such as a field's code
    field: _Field | None = None
    is_in_table: bool = False
    is_in_margin: bool = False
    is_shaded: bool = False  # its paragraph
    level: int = 0  # of a heading


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._tokens, self._body = Tokens(data), Story()
        self._groups = [_Group(self._body)]
        self._counts: Counter[str] = Counter()
        self._margins: set[str] = set()
        self._left_out: list[str] = []
        self._locator: Locator | None = None
        self._author = ""
        self._colours = colour_table(data)

    def pieces(self) -> Iterator[Piece]:
        is_starred = False
        for token in self._tokens:
            if isinstance(token, str):
                self._add(token.upper() if self._groups[-1].look.is_in_capitals else token)
            elif token is OPEN:
                self._groups.append(replace(self._groups[-1], kind=""))
            elif token is CLOSE:
                self._close()
            elif token.name in _UNSEEN or (is_starred and token.name not in _READ):
                self._tokens.skip_group()
            elif not self._format(token) and not self._structure(token):
                self._begin(token.name)
            is_starred = isinstance(token, Word) and token.name == "*"
            if self._body.blocks:
                yield from self._finished()
        while len(self._groups) > 1:
            self._close()
        self._body.end_paragraph(is_in_table=False)
        yield from self._finished()
        if self._tokens.is_cut_short:
            yield LeftOut("the end of the file, which is missing")

    def _finished(self) -> Iterator[Piece]:
        for text, heading in self._body.blocks:
            self._locator = Locator("heading", heading) if heading else self._locator
            yield Part(self._locator, text)
        yield from (LeftOut(what, self._locator) for what in self._left_out)
        self._body.blocks, self._left_out = [], []

    def _add(self, text: str) -> None:
        group = self._groups[-1]
        if group.captured is None:
            is_on_paper = group.story is self._body and not group.is_in_table and not group.is_shaded
            group.story.line.add(text, group.look.marks(group.marks, is_on_paper=is_on_paper))
        else:
            group.captured.append(text)

    def _format(self, word: Word) -> bool:
        """False for a word of another kind."""
        group, is_on = self._groups[-1], word.number != 0
        group.look = group.look.after(word, self._colours)
        match word.name:
            case "plain":
                group.marks = Marks(link=group.marks.link)
            case "strike" | "striked":
                group.marks = group.marks._replace(is_struck=is_on)
            case "super":
                group.marks = group.marks._replace(script="^" if is_on else "")
            case "sub":
                group.marks = group.marks._replace(script="_" if is_on else "")
            case "up" if is_on and group.story.line.ends_in_digit:  # elsewhere it only adjusts the baseline
                group.marks = group.marks._replace(script="^")
            case "nosupersub" | "up" if not word.number:
                group.marks = group.marks._replace(script="")
            case name if name in _TAGS and is_on:
                group.marks = group.marks.tagged(_TAGS[name])
            case name if name in _TAGS and group.marks.tag == _TAGS[name]:
                group.marks = group.marks._replace(tag=None)
            case "pard":
                group.is_in_table, group.is_shaded, group.level = False, False, 0
            case "cbpat":
                group.is_shaded = bool(colours.fill(self._colours.get(word.number, b"")))
            case "intbl":
                group.is_in_table = True
            case "outlinelevel" if word.number in range(9):
                group.level = min((word.number or 0) + 1, 6)
            case "ffres" | "ffdefres" if group.field:
                group.field.form[word.name] = word.number or 0
            case _:
                return False
        return True

    def _structure(self, word: Word) -> bool:
        """False for a word of another kind."""
        group = self._groups[-1]
        match word.name:
            case "par" | "sect" | "page" | "column":
                group.story.end_paragraph(is_in_table=group.is_in_table, level=group.level)
            case "trowd":
                group.story.edges, group.story.blanks = [], {}
            case "clvmrg":
                group.story.blanks[len(group.story.edges)] = MERGED_WITH_ABOVE
            case "clcbpat":
                fill = colours.empty_cell(self._colours.get(word.number, b""))
                group.story.blanks.setdefault(len(group.story.edges), fill)
            case "cellx":
                group.story.edges.append(word.number or 0)
            case "cell":
                group.story.end_cell()
            case "row":
                group.story.end_row()
            case "nestcell":
                group.story.line.add(" | ", PLAIN)
            case "nesttableprops":  # the end of a row in a table inside a cell
                group.story.end_paragraph(is_in_table=True)
                self._tokens.skip_group()
            case "chpgn":
                self._add("[Page number]")
            case _:
                return False
        return True

    def _begin(self, name: str) -> None:
        """Acts on a word that says what its group holds."""
        group = self._groups[-1]
        if name in _UNREAD:
            group.story.line.add(_UNREAD[name][0], Marks(group.marks.tag, group.marks.link))
            self._left_out.append(_UNREAD[name][1])
            self._tokens.skip_group()
        elif name == "object":
            self._left_out.append("embedded objects")
        elif name in _ASIDES:
            marks = Marks(group.marks.tag if group.marks.is_gone and name != "annotation" else None)
            is_margin = _ASIDES[name] in ("Header", "Footer")
            self._groups[-1] = _Group(Story(), name, marks, is_in_margin=is_margin or group.is_in_margin)
        elif name == "ftnalt" and group.kind == "footnote":
            group.kind = "endnote"
        elif name in _CAPTURED:
            group.kind = name
            group.captured = group.field.code.code if group.field and name == "fldinst" else []
        elif name == "field":
            group.kind, group.field = name, _Field()
        elif name == "fldrslt" and group.field:
            if group.field.drawn(is_in_margin=group.is_in_margin) is None:
                group.marks = group.marks._replace(link=group.field.code.url or group.marks.link)
            else:
                self._tokens.skip_group()

    def _close(self) -> None:
        ended = self._groups.pop()
        captured = "".join(ended.captured or ()) if ended.kind in _CAPTURED else ""
        if ended.story is not self._groups[-1].story:
            self._add_aside(ended)
        elif ended.kind == "field" and ended.field:
            self._add(ended.field.drawn(is_in_margin=ended.is_in_margin) or "")
        elif ended.kind == "ffl" and ended.field:
            ended.field.choices.append(captured)
        elif ended.kind == "atnauthor":
            self._author = captured.strip()
        elif ended.kind == "sp" and (
            shape := re.match(r"\s*(gtextUNICODE|wzDescription)\s*(\S.*)", captured)
        ):
            title = "WordArt" if shape[1] == "gtextUNICODE" else "Description of a picture"
            ended.story.line.after += aside(title, [shape[2]])

    def _add_aside(self, ended: _Group) -> None:
        ended.story.end_paragraph(is_in_table=False)
        lines, line = [block.text for block in ended.story.blocks], self._groups[-1].story.line
        title = _ASIDES.get(ended.kind, "Endnote")
        if title in ("Header", "Footer"):
            if (text := "\n".join([title, *lines])) in self._margins:
                return
            self._margins.add(text)
        elif title != "Text box":
            self._counts[title] += 1
            title = f"{title} {self._counts[title]}"
            line.add(f"[{title}]", PLAIN)
            title += f" by {self._author}" if ended.kind == "annotation" and self._author else ""
        line.after += aside(title, lines)
