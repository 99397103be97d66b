"""PowerPoint files (ECMA-376, part 1, 19): each slide with its notes and comments."""

from collections.abc import Iterable, Iterator
from functools import cache, lru_cache, partial
from io import BytesIO
from zipfile import ZipFile

from roost.tools.documents.document import File, LeftOut, Locator, Note, Part, Piece
from roost.tools.documents.formats.shared.elements import DAMAGE, find, is_on, number, one_line, reference
from roost.tools.documents.formats.shared.ooxml import Package
from roost.tools.documents.formats.slides import comments
from roost.tools.documents.formats.slides.geometry import Box
from roost.tools.documents.formats.slides.shapes import Shapes
from roost.tools.documents.formats.slides.template import NO_TEMPLATE, Template

_PART_CHARS = 256 * 1024
_CACHED_PARTS = 32


def read(file: File) -> Iterator[Piece]:
    package = Package(ZipFile(BytesIO(file.data)))
    deck = _Deck(package, package.main_part or "")
    if not deck.slides:
        yield Note("The presentation has no slides.")
    for position in range(1, len(deck.slides) + 1):
        yield from _pieces(deck.slide(position), Locator("slide", str(position)))
    if package.related(package.main_part or "", "vbaProject"):
        yield LeftOut("macros")


class _Deck:
    def __init__(self, package: Package, part: str) -> None:
        root, related = package.xml(part), package.relationships(part)
        listed = root.findall("{*}sldIdLst/{*}sldId")
        self.slides = [related[key].target if (key := reference(each)) in related else "" for each in listed]
        self._package = package
        self._positions = {slide: position for position, slide in enumerate(self.slides, 1)}
        self._first_number = number(root, "firstSlideNum", 1)
        width, height = number(find(root, "sldSz"), "cx"), number(find(root, "sldSz"), "cy")
        self._edges = Box(0, 0, width, height) if width > 0 and height > 0 else None
        by_first_slide = {
            first.get("id"): one_line(section.get("name", ""))
            for section in root.iterfind("{*}extLst/{*}ext/{*}sectionLst/{*}section")
            if (first := find(section, "sldIdLst", "sldId")) is not None
        }
        self._sections = [by_first_slide.get(each.get("id")) for each in listed]
        self._authors = cache(partial(comments.authors, package, part))
        self._template = lru_cache(_CACHED_PARTS)(
            partial(Template.of_layout, package, lru_cache(_CACHED_PARTS)(package.xml))
        )

    def slide(self, position: int) -> Iterator[str | LeftOut]:
        part, title = self.slides[position - 1], f"Slide {position} of {len(self.slides)}"
        try:
            root, related = self._package.xml(part), self._package.relationships(part).values()
        except DAMAGE:
            yield from (f"[{title}, damaged]", LeftOut("damaged slides"))
            return

        def parts(kind: str) -> Iterable[str]:
            return dict.fromkeys(each.target for each in related if each.kind == kind)

        yield f"[{title}]" if is_on(root, "show", True) else f"[{title}, hidden]"
        if section := self._sections[position - 1]:
            yield f"[Section: {section}]"
        template = NO_TEMPLATE
        try:
            template = next(map(self._template, parts("slideLayout")), NO_TEMPLATE)
        except DAMAGE:
            yield LeftOut("damaged slide layouts")
        shown_number = str(self._first_number + position - 1)
        shapes = partial(Shapes, self._package, positions=self._positions, slide_number=shown_number)
        yield from _unless_damaged("slides", shapes(part, template, self._edges).of_slide(root))
        if is_on(root, "showMasterSp", True):
            if template.has_pictures:
                yield LeftOut("pictures of the slide layout")
            for owner, artwork in template.artwork:
                lines = shapes(owner, NO_TEMPLATE, self._edges).of_template(artwork)
                yield from _unless_damaged("slide layouts", lines)
        for notes in parts("notesSlide"):
            yield from _unless_damaged("notes", shapes(notes, NO_TEMPLATE, None).of_notes())
        for listing in parts("comments"):
            yield from _unless_damaged("comments", comments.read(self._package, listing, self._authors()))


def _unless_damaged(what: str, lines: Iterator[str | LeftOut]) -> Iterator[str | LeftOut]:
    try:
        yield from lines
    except DAMAGE:
        yield LeftOut(f"damaged {what}")
    except RecursionError:
        yield LeftOut(f"{what} whose contents are nested too deeply")


def _pieces(lines: Iterator[str | LeftOut], locator: Locator) -> Iterator[Piece]:
    waiting: list[str] = []
    size = 0
    for line in lines:
        if isinstance(line, LeftOut):
            yield LeftOut(line.what, locator)
        elif line or waiting[-1:] != ["\n"]:
            if size > _PART_CHARS:
                yield Part(locator, "".join(waiting))
                waiting, size = [], 0
            waiting.append(f"{line}\n")
            size += len(line) + 1
    yield Part(locator, "".join(waiting).removesuffix("\n\n").removesuffix("\n") + "\n")
