"""OpenDocument texts and presentations (.odt and .odp), as LibreOffice writes them."""

import re
from collections.abc import Iterator
from io import BytesIO
from zipfile import ZipFile

from roost.tools.documents.document import LOCKED, File, LeftOut, Locator, Part, Piece, Unreadable
from roost.tools.documents.formats.open_document.content import Content
from roost.tools.documents.formats.open_document.styles import Styles, attribute
from roost.tools.documents.formats.shared.elements import DAMAGE, find, name_of
from roost.tools.documents.formats.shared.line import PLAIN, aside
from roost.tools.documents.formats.shared.ooxml import Element, Package
from roost.tools.documents.formats.slides.geometry import Block, Box, in_reading_order

_MANIFEST = "META-INF/manifest.xml"
_LENGTH = re.compile(r"(-?[\d]+(?:\.\d+)?)(cm|mm|in|pt)")
_POINTS = {"cm": 72 / 2.54, "mm": 72 / 25.4, "in": 72, "pt": 1}
_TRANSLATE = re.compile(r"translate ?\((\S+) (\S+)\)")


def read(file: File) -> Iterator[Piece]:
    package = Package(ZipFile(BytesIO(file.data)))
    if _MANIFEST in package and package.xml(_MANIFEST).find("*/{*}encryption-data") is not None:
        raise Unreadable(LOCKED)
    root, common = package.xml("content.xml"), None
    try:
        common = package.xml("styles.xml") if "styles.xml" in package else None
    except DAMAGE:
        yield LeftOut("headers, footers and numbering, since the styles are damaged")
    # Each of the two parts has automatic styles of its own, and they may have the same names.
    content = Content(Styles(find(common, "styles"), find(root, "automatic-styles")))
    of_masters = Content(Styles(find(common, "styles"), find(common, "automatic-styles")))
    listed = () if common is None else common.iterfind("{*}master-styles/{*}master-page")
    masters = {attribute(each, "name"): each for each in listed}
    if (text := find(root, "body", "text")) is not None:
        yield from _text(text, content)
        yield from _margins(masters, content.master_pages, of_masters)
    elif (presentation := find(root, "body", "presentation")) is not None:
        yield from _slides(presentation, content, masters, of_masters)


def _text(body: Element, content: Content) -> Iterator[Piece]:
    locator = None
    for element in body.iterchildren("{*}*"):
        for line in content.block(element, PLAIN):
            if content.heading:
                locator, content.heading = Locator("heading", content.heading), ""
            yield Part(locator, f"{line}\n")
        yield from content.take_left_out(locator)


def _margins(masters: dict[str, Element], used: dict[str, None], content: Content) -> Iterator[Piece]:
    names = [*used, *(attribute(masters.get(name), "next-style-name") for name in used)]
    found: dict[str, None] = {}
    for master in (masters[name] for name in dict.fromkeys(names) if name in masters):
        for margin in master.iterchildren("{*}*"):
            kind = name_of(margin).partition("-")[0]
            if kind in ("header", "footer") and attribute(margin, "display") != "false":
                found["\n".join(aside(kind.title(), list(content.blocks(margin, PLAIN))))] = None
    yield from (Part(None, text) for text in found)
    yield from content.take_left_out(None)


def _slides(
    body: Element, content: Content, masters: dict[str, Element], of_masters: Content
) -> Iterator[Piece]:
    pages = body.findall("{*}page")
    footers = {attribute(each, "name"): each.text for each in body.iterchildren("{*}footer-decl")}
    for position, page in enumerate(pages, 1):
        locator, look = Locator("slide", str(position)), content.styles.look("drawing-page", page)
        content.page_number = of_masters.page_number = str(position)
        lines = [
            f"[Slide {position} of {len(pages)}{', hidden' if look.get('visibility') == 'hidden' else ''}]"
        ]
        lines += _shapes(list(page), content)
        master = masters.get(attribute(page, "master-page-name"))
        if master is not None and look.get("background-objects-visible") != "false":
            artwork = [
                each for each in master if not attribute(each, "class") and "".join(each.itertext()).strip()
            ]
            lines += _shapes(artwork, of_masters)
            if master.find("{*}frame/{*}image") is not None:
                yield LeftOut("pictures of the slide layout", locator)
        if look.get("display-footer") != "false" and (
            footer := footers.get(attribute(page, "use-footer-name"))
        ):
            lines.append(footer)
        on_notes = [each for each in page.iterfind("{*}notes/*") if attribute(each, "class") in ("", "notes")]
        if notes := _shapes(on_notes, content):
            lines += ["[Notes]", *notes]
        for comment in page.iterchildren("{*}annotation"):
            lines += content.comment(comment)
        yield from (Part(locator, f"{line}\n") for line in lines)
        yield from (*content.take_left_out(locator), *of_masters.take_left_out(locator))
        if look.get("fill") == "bitmap":
            yield LeftOut("background pictures", locator)
        if any(attribute(each, "preset-class") for each in page.iter("{*}par")):
            yield LeftOut("animations", locator)


def _shapes(shapes: list[Element], content: Content) -> list[str]:
    titles, blocks = [], []
    for shape in shapes:
        if lines := list(content.shape(shape, PLAIN)):
            if attribute(shape, "class") == "title":
                titles.append(f"# {' '.join(lines)}")
            else:
                blocks.append(Block(_box(shape), lines))
    return [*titles, *in_reading_order(blocks)]


def _box(shape: Element) -> Box:
    if name_of(shape) in ("g", "a") and len(shape):
        return Box.around([corner for each in shape.iterchildren("{*}*") for corner in _box(each).corners])
    moved = _TRANSLATE.search(attribute(shape, "transform"))
    left, top = map(_points, moved.groups() if moved else (attribute(shape, "x"), attribute(shape, "y")))
    return Box(
        left, top, left + _points(attribute(shape, "width")), top + _points(attribute(shape, "height"))
    )


def _points(length: str) -> float:
    found = _LENGTH.fullmatch(length)
    return float(found[1]) * _POINTS[found[2]] if found else 0
