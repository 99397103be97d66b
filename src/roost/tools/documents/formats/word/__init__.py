"""Word files (.docx, .docm, .dotx, .dotm): a line for each paragraph, and one for each row of a table."""

from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from io import BytesIO
from itertools import chain, takewhile
from zipfile import ZipFile

from lxml import etree

from roost.tools.documents.document import File, LeftOut, Locator, Part, Piece
from roost.tools.documents.formats.shared.elements import find, name_of, reference
from roost.tools.documents.formats.shared.line import aside
from roost.tools.documents.formats.shared.ooxml import Element, Package
from roost.tools.documents.formats.word.elements import attribute, is_on
from roost.tools.documents.formats.word.source import Source
from roost.tools.documents.formats.word.story import Block, Story

_STREAMED = [f"{{*}}{each}" for each in ("p", "tr", "tbl", "sdt", "customXml", "altChunk", "body")]
_NEED_SECTIONS = ("header", "footer", "footnotes", "endnotes")


def read(file: File) -> Iterator[Piece]:
    package = Package(ZipFile(BytesIO(file.data)))
    source, locator = Source(package, package.main_part or ""), None
    if source.part_of("vbaProject"):
        source.leave_out("macros")
    if package.related("", "origin"):
        source.leave_out("digital signatures")
    yield from _left_out(source, None)
    for text, heading in _Body(source).blocks():
        locator = Locator("heading", heading) if heading else locator
        yield Part(locator, f"{text}\n")
        yield from _left_out(source, locator)
    yield from _left_out(source, None)


def _left_out(source: Source, locator: Locator | None) -> Iterator[LeftOut]:
    yield from (LeftOut(what, locator) for what in source.left_out)
    source.left_out.clear()


def _stream(source: Source) -> Iterator[Element]:
    """The body's blocks, each after its rows if it is a table, and then the body itself.

    Each is dropped once it is read, since a tree takes many times the memory of its XML.
    """
    last: Element | None = None  # stays in the tree until the next, as the parser may still add to its tail
    with source.package.open(source.main) as part:
        for _, element in etree.iterparse(
            part, tag=_STREAMED, resolve_entities=False, huge_tree=True, remove_comments=True, remove_pis=True
        ):
            if (parent := element.getparent()) is None:
                continue
            owner = parent.getparent() if name_of(parent) == "tbl" else parent
            is_body = name_of(element) == "body"
            if not is_body and (owner is None or name_of(owner) != "body"):
                continue
            if last is not None and (holder := last.getparent()) is not None:
                holder.remove(last)
            # Rarer elements, such as an equation between paragraphs, are given with the next block.
            for each in [] if is_body else reversed(list(element.itersiblings(preceding=True))):
                yield each
                parent.remove(each)
            yield element
            element.clear(keep_tail=True)
            last = element


def _section_ends(block: Element) -> list[Element]:
    if name_of(block) == "body":
        return block.findall("{*}sectPr")
    if name_of(block) == "tr":
        return []
    return block.findall("{*}pPr/{*}sectPr" if name_of(block) == "p" else ".//{*}pPr/{*}sectPr")


class _Body:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._story = Story(source, source.main, "body")
        self._sections = iter(self._read_sections())
        self._margins: dict[tuple[str, str], str] = {}  # the parts in force, as by ("header", "first")
        self._shown: set[str] = set()  # parts, and the text of those that are alike

    def blocks(self) -> Iterator[Block]:
        elements, follows_table = _stream(self._source), False
        yield from self._begin_section()
        for count, element in enumerate(elements):
            parent, ends = element.getparent(), _section_ends(element)
            if not count:
                self._source.has_background = _has_background(element)
            is_table = parent is not None and name_of(parent) == "tbl"
            if is_table:
                blocks = self._story.table(
                    takewhile(lambda each: name_of(each) != "tbl", chain([element], elements))
                )
            else:
                blocks = self._story.blocks([element])
            if is_table and follows_table:
                yield Block("")
            for block in blocks:
                follows_table = is_table
                yield block
            for _ in ends:
                yield from self._begin_section()
        self._story.end()
        for key in list(self._source.notes["comment"]):  # some programs do not anchor replies in the text
            yield from map(Block, self._story.comment(key, self._source.next_number("comment")))

    def _read_sections(self) -> list[Element]:
        """A section's settings are at its end but apply from its start, so they take a pass of their own."""
        found: list[Element] = []
        if any(map(self._source.part_of, _NEED_SECTIONS)):
            with suppress(Exception):  # the second pass meets the same error, after it has given the text
                for block in _stream(self._source):
                    found += map(deepcopy, _section_ends(block))
        return found

    def _begin_section(self) -> Iterator[Block]:
        """Gives the headers and footers that its pages show, unless an earlier section's did."""
        if (section := next(self._sections, None)) is None:
            return
        source = self._source
        source.begin_section(section)
        for each in section.iterchildren("{*}headerReference", "{*}footerReference"):
            if target := source.relationships(source.main).get(reference(each)):
                self._margins[
                    name_of(each).removesuffix("Reference"), attribute(each, "type") or "default"
                ] = target.target
        pages = {"first": " of the first page"} if is_on(find(section, "titlePg")) else {}
        pages["default"] = ""
        if is_on(find(source.settings, "evenAndOddHeaders")):
            pages |= {"default": " of odd pages", "even": " of even pages"}
        for kind in ("header", "footer"):
            for page, where in pages.items():
                if part := self._margins.get((kind, page)):
                    yield from map(Block, self._margin(part, f"{kind.capitalize()}{where}"))

    def _margin(self, part: str, title: str) -> list[str]:
        if part in self._shown:
            return []
        self._shown.add(part)
        lines: list[str] = []
        with self._source.unless_damaged("page headers or footers"):
            lines = aside(title, Story(self._source, part, "margin").lines(self._source.package.xml(part)))
        if (text := "\n".join(lines)) in self._shown:
            return []
        self._shown.add(text)
        return lines


def _has_background(element: Element) -> bool:
    return attribute(find(element.getroottree().getroot(), "background"), "color").upper() not in (
        "",
        "FFFFFF",
    )
