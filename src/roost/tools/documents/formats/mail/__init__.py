"""Reads a mail (.eml), a mailbox (.mbox), a winmail.dat, or a web page that was saved as one file (.mht)."""

import codecs
import re
from collections.abc import Iterator
from email.message import Message as Entity

from roost.tools.documents.assembly import cause_of
from roost.tools.documents.document import File, LeftOut, Locator, Part, Piece
from roost.tools.documents.formats.mail import layout, mapi, mime, tnef
from roost.tools.documents.formats.mail.charsets import Decoder

# Not all programs escape "From " in a body, so the line must also have a time, and a header must follow it.
_ENVELOPE = re.compile(rb"^From [^\n]{0,300}\d:\d\d[^\n]{0,40}\n(?=[\w-]{1,80}:)", re.MULTILINE)
_ESCAPED_FROM = re.compile(rb"^>(>*From )", re.MULTILINE)


def read(file: File) -> Iterator[Piece]:
    decoder, data = Decoder(), file.data.removeprefix(codecs.BOM_UTF8).lstrip()
    if data.startswith(tnef.SIGNATURE):
        yield from layout.write(mapi.message(tnef.item(data), decoder))
    elif _ENVELOPE.match(data):
        yield from _mailbox(_ENVELOPE.split(data)[1:], decoder)
    elif _is_web_page(entity := mime.parse(data), file.name):
        yield from _web_page(entity, decoder)
    else:
        yield from layout.write(mime.message(entity, decoder))
    yield from decoder.notes()


def _mailbox(sources: list[bytes], decoder: Decoder) -> Iterator[Piece]:
    for number, source in enumerate(sources, 1):
        locator = Locator("heading", f"Message {number}") if len(sources) > 1 else None
        if locator:
            gap = "\n" if number > 1 else ""
            yield Part(locator, f"{gap}[Message {number} of {len(sources)}]")
        try:
            entity = mime.parse(_ESCAPED_FROM.sub(rb"\1", source))
            yield from layout.write(mime.message(entity, decoder), locator)
        except Exception as error:  # one message must not lose the others
            yield Part(locator, f"[This message cannot be read. {cause_of(error)}]")
            yield LeftOut("messages that cannot be read", locator)


def _is_web_page(entity: Entity, name: str) -> bool:
    """Outlook also saves mail as .mht, and browsers give a page a sender and a subject."""
    return (
        not name.lower().endswith(".eml")
        and "to" not in entity
        and entity.get_content_type() in ("multipart/related", "text/html")
        and any(part.get_content_type() == "text/html" for part in entity.walk())
    )


def _web_page(entity: Entity, decoder: Decoder) -> Iterator[Piece]:
    """Frames, Excel's sheets, and Word's headers and footers are further pages in the file."""
    from roost.tools.documents.formats import html

    pages = [part for part in entity.walk() if part.get_content_type() == "text/html"]
    pages.sort(key=lambda page: page.get("content-id", "") != entity.get_param("start"))
    for page in pages:
        location = decoder.text(mime.raw_header(page, "content-location"))
        url = location if location.startswith(("http://", "https://")) else ""
        pieces = list(html.markdown(mime.text_of(page, decoder), url))
        if page is not pages[0] and any(isinstance(each, Part) and each.markdown.strip() for each in pieces):
            yield Part(None, f"\n[Part of the page: {url or location.rpartition('/')[2] or 'a frame'}]")
        yield from pieces
    if mime.is_cut_short(entity):
        yield LeftOut(mime.MISSING_END)
