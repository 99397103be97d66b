"""Chooses the reader for a file. Each is imported when it is needed, since their libraries are heavy."""

from collections.abc import Iterator
from importlib import import_module
from io import BytesIO
from zipfile import BadZipFile, ZipFile

from roost.tools.documents.document import LOCKED, File, Piece, Unreadable
from roost.tools.documents.kinds import Kind

_READERS = {"pdf": "pdf", "tiff": "tiff", "html": "html", "mail": "mail", "rtf": "rtf"}
_BY_ROOT_ELEMENT = {"document": "word", "presentation": "slides", "workbook": "workbook"}
_BY_MEDIA_TYPE = {b"spreadsheet": "workbook", b"text": "open_document", b"presentation": "open_document"}
_OPEN_DOCUMENT = b"application/vnd.oasis.opendocument."
_BY_OLE_STREAM = {
    "workbook": "workbook",
    "book": "workbook",
    "encryptedpackage": "workbook",
    "__properties_version1.0": "mail.outlook",
}
_UNREAD_OLE_STREAMS = {
    "worddocument": (
        "It is a Word 97-2003 file (.doc), which Roost does not read. Ask for it as .docx or PDF."
    ),
    "powerpoint document": (
        "It is a PowerPoint 97-2003 file (.ppt), which Roost does not read. Ask for it as .pptx or PDF."
    ),
}


def read(kind: Kind, file: File) -> Iterator[Piece]:
    name = _READERS.get(kind) or (_zip_reader if kind == "zip" else _ole_reader)(file.data)
    yield from import_module(f"{__package__}.{name}").read(file)


def render(kind: Kind, data: bytes, page: int) -> bytes:
    """A page of a PDF or TIFF file as an image. Pages count from 1."""
    image: bytes = import_module(f"{__package__}.{_READERS[kind]}").render(data, page)
    return image


def _zip_reader(data: bytes) -> str:
    from lxml import etree

    from roost.tools.documents.formats.shared.ooxml import Package

    try:
        package = Package(ZipFile(BytesIO(data)))
    except BadZipFile:
        raise Unreadable("It is damaged: its end is missing, as when a download was cut short.") from None
    except UnicodeDecodeError:
        return "archive"
    if main := package.main_part:
        if main.endswith(".bin"):
            return "workbook"
        with package.open(main) as part:
            _, root = next(etree.iterparse(part, events=["start"], resolve_entities=False, recover=True))
        return _BY_ROOT_ELEMENT.get(etree.QName(root).localname, "archive")
    if "mimetype" in package and "encrypted-package" in package:
        raise Unreadable(LOCKED)
    if "mimetype" in package and "content.xml" in package:
        with package.open("mimetype") as part:
            media_type = part.read(100).removeprefix(_OPEN_DOCUMENT).removesuffix(b"-template")
        return _BY_MEDIA_TYPE.get(media_type, "archive")
    return "archive"


def _ole_reader(data: bytes) -> str:
    from olefile import OleFileIO

    try:
        paths = OleFileIO(BytesIO(data)).listdir()
    except OSError:
        raise Unreadable(
            "It is damaged: its directory is missing, as when a download was cut short."
        ) from None
    for stream in (path[0].lower() for path in paths if len(path) == 1):
        if stream in _UNREAD_OLE_STREAMS:
            raise Unreadable(_UNREAD_OLE_STREAMS[stream])
        if stream in _BY_OLE_STREAM:
            return _BY_OLE_STREAM[stream]
    raise Unreadable("It is a compound file of a program whose files Roost does not read. Ask for it as PDF.")
