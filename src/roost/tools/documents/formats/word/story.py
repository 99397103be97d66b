"""Reads a story, which is Word's name for a flow of text: the body, a header, a note or a text box."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from roost.tools.documents.formats.shared import colours, symbols
from roost.tools.documents.formats.shared.elements import find, name_of, reference
from roost.tools.documents.formats.shared.line import PLAIN, Line, Marks, Quotes, Tag, aside
from roost.tools.documents.formats.shared.ooxml import Element
from roost.tools.documents.formats.word import inserted_files, tables
from roost.tools.documents.formats.word.controls import content_marks
from roost.tools.documents.formats.word.elements import alternative, attribute, integer
from roost.tools.documents.formats.word.fields import OpenFields
from roost.tools.documents.formats.word.graphics import Graphics
from roost.tools.documents.formats.word.source import Source
from roost.tools.documents.formats.word.styles import Properties

_REVISIONS: dict[str, Tag] = {
    "ins": "Inserted",
    "del": "Deleted",
    "moveFrom": "Moved away",
    "moveTo": "Moved here",
}
_CHARACTERS = {
    "tab": "\t",
    "ptab": "\t",
    "br": "\n",
    "cr": "\n",
    "noBreakHyphen": "-",
    "pgNum": "[Page number]",
}
_PRIVATE = re.compile(r"[\ue000-\uf8ff]")


class Block(NamedTuple):
    text: str  # one line
    heading: str = ""  # its name, if it is a heading


def _stressed(marks: Marks, look: Properties) -> Marks:
    return marks.stressed(
        is_highlighted=look.get("highlight", "none") not in ("none", "white"),
        is_red=colours.is_red(colours.rgb(look.get("color", ""))),
        is_boxed=look.get("bdr", "none") not in ("none", "nil"),
    )


class Story:
    def __init__(self, source: Source, part: str, kind: str) -> None:
        self._source, self._part, self._kind = source, part, kind
        self._fields = OpenFields()
        self._tables = 0  # that are open
        self._after_table: list[str] = []  # notes and comments, which would break up its rows
        self._quotes = Quotes()

    def lines(self, elements: Iterable[Element], marks: Marks = PLAIN) -> list[str]:
        return [block.text for block in self.blocks(elements, marks)]

    def blocks(self, elements: Iterable[Element], marks: Marks = PLAIN) -> Iterator[Block]:
        for each in elements:
            match kind := name_of(each):
                case "p":
                    yield from self._paragraph(each, marks)
                case "tbl":
                    yield from self.table(each, marks)
                case "AlternateContent":
                    yield from self.blocks(alternative(each), marks)
                case "sdt" if (shown := self._source.controls.value(each)) is not None:
                    (line := Line()).add(shown, marks)
                    yield Block(line.markdown())
                case "sdt":
                    yield from self.blocks(each.iterchildren("{*}sdtContent"), content_marks(each, marks))
                case "altChunk":
                    target = self._source.relationships(self._part).get(reference(each))
                    yield from map(Block, inserted_files.lines(self._source, target))
                case "r" | "hyperlink" | "oMath" | "oMathPara" | "commentRangeStart" | "commentRangeEnd":
                    self._inline([each], line := Line(), self._source.styles.paragraph(None), marks)
                    yield from map(Block, filter(None, [line.markdown(), *line.after]))
                case _ if not kind.endswith("Pr"):
                    yield from self.blocks(
                        each, marks.tagged(_REVISIONS[kind]) if kind in _REVISIONS else marks
                    )

    def table(self, children: Iterable[Element], marks: Marks = PLAIN) -> Iterator[Block]:
        self._tables += 1
        yield from map(Block, tables.lines(children, marks, self.lines, is_nested=self._tables > 1))
        self._tables -= 1
        if not self._tables:
            yield from map(Block, self._after_table)
            self._after_table = []

    def end(self) -> None:
        if self._fields.in_code:
            self._source.leave_out("text inside a field that has no end")

    def comment(self, key: str, number: str) -> list[str]:
        if (comment := self._source.notes["comment"].get(key)) is None:
            return []
        thread, title = self._source.thread_of(comment), f"Comment {number}"
        if author := attribute(comment, "author"):
            title += f" by {author}"
        if attribute(thread, "paraIdParent"):
            title += ", a reply"
        elif quote := self._quotes.take(key):
            title += f', on "{quote}"'
        if attribute(thread, "done") in ("1", "true"):
            title += ", resolved"
        return aside(title, self._note_lines("comment", key, PLAIN) or [""])

    def _paragraph(self, paragraph: Element, marks: Marks) -> Iterator[Block]:
        own = find(paragraph, "pPr")
        properties, line = self._source.styles.paragraph(own), Line()
        self._inline(paragraph, line, properties, marks)
        self._fields.end_paragraph()
        self._quotes.add(" ", PLAIN)
        text, title, indent = line.markdown(), line.finished_text, ""

        if "numId" in properties and not marks.is_gone and not self._fields.in_code:
            end = self._source.styles.run(find(own, "rPr"), properties)  # the paragraph mark
            is_gone = end.get("del") or end.get("moveFrom") or (end.get("vanish") and not title)
            counts = self._source.counts[self._kind]
            label = None if is_gone else self._source.numbering.count(properties, counts)
            if label and label.text and (text or label.text != "-"):
                shown = f"~~{label.text}~~" if end.get("strike") and label.text != "-" else label.text
                text, title, indent = f"{shown} {text}".rstrip(), f"{label.text} {title}", "  " * label.depth

        level = integer(properties.get("outlineLvl", ""), 9) + 1
        if title and 0 < level < 10 and self._kind == "body" and not self._tables:
            yield Block(f"{'#' * min(level, 6)} {text.lstrip()}", title)
        elif text:
            yield Block(indent + text)
        yield from map(Block, line.after)

    def _inline(self, elements: Iterable[Element], line: Line, paragraph: Properties, marks: Marks) -> None:
        for each in elements:
            match kind := name_of(each):
                case "r":
                    self._run(each, line, paragraph, marks)
                case "hyperlink":
                    target = self._source.relationships(self._part).get(reference(each))
                    url, anchor = (
                        target.target if target and target.is_external else "",
                        attribute(each, "anchor"),
                    )
                    link = f"{url}#{anchor}" if url and anchor else url
                    self._inline(each, line, paragraph, marks._replace(link=link))
                case "fldSimple":
                    self._fields.begin(find(each, "ffData"))
                    self._add(attribute(each, "instr"), line, marks)
                    self._end_code(line, marks, has_result=len(each) > 0)
                    self._inline(each, line, paragraph, marks)
                    self._fields.end()
                case "sdt" if (shown := self._source.controls.value(each)) is not None:
                    self._add(shown, line, marks)
                case "sdt":
                    content = each.iterchildren("{*}sdtContent")
                    self._inline(content, line, paragraph, content_marks(each, marks))
                case "AlternateContent":
                    self._inline(alternative(each), line, paragraph, marks)
                case "oMath":
                    self._equation(each, line, marks)
                case "commentRangeStart":
                    self._quotes.begin(attribute(each, "id"))
                case "commentRangeEnd":
                    self._quotes.end(attribute(each, "id"))
                case "subDoc":
                    self._add("[Subdocument]", line, marks)
                    self._source.leave_out("subdocuments, which are other files")
                case "p" | "tbl" | "altChunk":  # not allowed here, but some programs write them
                    line.after += self.lines([each], marks)
                case _ if not kind.endswith("Pr"):  # revisions, smart tags, custom XML and the like
                    inner = marks.tagged(_REVISIONS[kind]) if kind in _REVISIONS else marks
                    self._inline(each, line, paragraph, inner)

    def _equation(self, equation: Element, line: Line, marks: Marks) -> None:
        from roost.tools.documents.formats.shared import equations

        with self._source.unless_damaged("equations"):
            if text := equations.text(equation):
                self._add(f"[Equation: {text}]", line, marks)

    def _run(self, run: Element, line: Line, paragraph: Properties, marks: Marks) -> None:
        look = self._source.styles.run(find(run, "rPr"), paragraph)
        if look.get("vanish"):
            marks = marks.tagged("Hidden")
        elif look.get("color", "").upper() == "FFFFFF" and self._is_on_paper(look):
            marks = marks.tagged("White text")
        if look.get("strike") or look.get("dstrike"):
            marks = marks._replace(is_struck=True)
        position = integer(look.get("position", ""))
        # A power may also be raised by hand. Whole lines are too, so this counts only after a digit.
        rise = position - line.position if position and line.ends_in_digit else 0
        if look.get("vertAlign") == "superscript" or rise > 3:
            marks = marks._replace(script="^")
        elif look.get("vertAlign") == "subscript" or rise < -3:
            marks = marks._replace(script="_")
        else:
            line.position = position
        self._run_content(run, line, look, marks)

    def _is_on_paper(self, look: Properties) -> bool:
        """False where something may give the text a dark ground."""
        is_shaded = look.get("shd") or look.get("highlight", "none") != "none" or self._source.has_background
        return self._kind == "body" and not self._tables and not is_shaded

    def _run_content(self, elements: Iterable[Element], line: Line, look: Properties, marks: Marks) -> None:
        for each in elements:
            match kind := name_of(each):
                case "t" | "delText":
                    text = symbols.shown((each.text or "").replace("\n", " "), look.get("font", ""))
                    self._add(text.upper() if look.get("caps") else text, line, _stressed(marks, look))
                case "instrText" | "delInstrText" if field := self._fields.in_code:
                    field.code.append(each.text or "")
                case "fldChar":
                    self._field_character(each, line, marks)
                case "sym":
                    code = re.fullmatch(r"[0-9A-Fa-f]{1,6}", attribute(each, "char"))
                    self._add(
                        symbols.of_code(int(code[0], 16) if code else 0, attribute(each, "font")), line, marks
                    )
                case "AlternateContent":
                    self._run_content(alternative(each), line, look, marks)
                case "commentReference":
                    self._refer_to_comment(attribute(each, "id"), line)
                case _ if self._fields.in_code:
                    pass
                case "ruby":
                    base, reading = Line(), Line()
                    self._inline(each.iterchildren("{*}rubyBase"), base, look, marks)
                    self._inline(each.iterchildren("{*}rt"), reading, {}, PLAIN)
                    line.add_ruby(base, reading.finished_text)
                case "footnoteReference" | "endnoteReference":
                    self._refer_to_note(each, line, marks._replace(script=""))
                case "drawing" | "pict" | "object" | "contentPart":
                    Graphics(self._source, self._part, line, self._text_box).add([each], marks)
                case _ if kind in _CHARACTERS:
                    self._add(_CHARACTERS[kind], line, marks)

    def _add(self, text: str, line: Line, marks: Marks) -> None:
        if field := self._fields.in_code:
            field.code.append(text)
            return
        if symbols.UNKNOWN in text or _PRIVATE.search(text):
            self._source.leave_out("symbols that only their own font can show")
        self._quotes.add(text, marks)
        line.add(text, marks._replace(link=link) if (link := self._fields.link) else marks)

    def _field_character(self, element: Element, line: Line, marks: Marks) -> None:
        match attribute(element, "fldCharType"):
            case "begin":
                self._fields.begin(find(element, "ffData"))
            case "separate":
                self._end_code(line, marks, has_result=True)
            case "end":
                self._end_code(line, marks, has_result=False)
                self._fields.end()

    def _end_code(self, line: Line, marks: Marks, *, has_result: bool) -> None:
        if not (field := self._fields.end_code()):
            return
        if (drawn := field.drawn(is_on_every_page=self._kind == "margin")) is not None:
            self._add(drawn, line, marks)
            self._fields.skip_result()
        elif not has_result and not field.is_invisible and not self._fields.in_code:
            self._add(f"[Field: {field.kind}]", line, marks)
            self._source.leave_out("the values of fields that were saved without one")

    def _text_box(self, content: Element, marks: Marks) -> list[str]:
        kind = "margin" if self._kind == "margin" else "text box"
        return Story(self._source, self._part, kind).lines(
            content, Marks(marks.tag if marks.is_gone else None)
        )

    def _refer_to_note(self, reference: Element, line: Line, marks: Marks) -> None:
        kind = name_of(reference).removesuffix("Reference")
        has_own_mark = attribute(reference, "customMarkFollows") in ("1", "true", "on")
        number = "" if has_own_mark or marks.is_gone else f" {self._source.next_number(kind)}"
        title = kind.capitalize() + number
        line.add(f"[{title}]", marks)
        lines = self._note_lines(
            kind, attribute(reference, "id"), Marks(marks.tag if marks.is_gone else None)
        )
        (self._after_table if self._tables else line.after).extend(aside(title, lines))

    def _refer_to_comment(self, key: str, line: Line) -> None:
        if key in self._source.notes["comment"]:
            number = self._source.next_number("comment")
            line.add(f"[Comment {number}]", PLAIN)
            (self._after_table if self._tables else line.after).extend(self.comment(key, number))

    def _note_lines(self, kind: str, key: str, marks: Marks) -> list[str]:
        if (note := self._source.notes[kind].pop(key, None)) is None:
            return []
        return Story(self._source, self._source.part_of(f"{kind}s"), kind).lines(note, marks)
