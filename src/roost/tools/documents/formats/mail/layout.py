"""A message as a mail program shows it, whichever kind of file it came from."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from roost.tools.documents.document import LeftOut, Locator, Part, Piece

_PART_CHARS = 256 * 1024
_ADDRESS_PUNCTUATION = re.compile(r'[,;<>@"]')
_TITLE = re.compile(r"<title>[^<]*</title>", re.IGNORECASE)  # which mail programs do not show
_LINE_BREAKS = re.compile(r"[\x00-\x1f\x7f\x85\u2028\u2029]+")
# The fields that are shown first, in this order. Any others follow.
HEADERS = ("From", "Sender", "Reply-To", "To", "Cc", "Bcc", "Date", "Subject")


class Attachment(NamedTuple):
    name: str
    size: int | None = None
    is_inline: bool = False  # a picture that is shown in the body
    message: "Message | None" = None


@dataclass(slots=True)
class Message:
    fields: dict[str, str] = field(default_factory=dict)
    body: list[list[Piece]] = field(default_factory=list)  # blocks, between which goes an empty line
    attachments: list[Attachment] = field(default_factory=list)

    def add_text(self, text: str) -> None:
        if text := text.replace("\r\n", "\n").replace("\0", "").rstrip().lstrip("\n"):
            self.body.append(list(_parts(text)))

    def add_html(self, source: str) -> None:
        from roost.tools.documents.formats import html  # plain mail does not need its parser

        self.body.append(list(html.markdown(_TITLE.sub("", source, count=1))))

    def add_unread(self, why: str, what: str) -> None:
        self.body.append([Part(None, f"[{why}]"), LeftOut(what)])

    @property
    def has_text(self) -> bool:
        return any(map(_has_text, self.body))


def write(message: Message, locator: Locator | None = None, number: str = "") -> Iterator[Piece]:
    """`number` is that of an attached message, such as "2.1" for the first one inside the second."""
    attached = [each.message for each in message.attachments if each.message]
    numbers = [f"{number}.{n}".lstrip(".") for n in range(1, len(attached) + 1)]
    ordered = {name: message.fields.get(name, "") for name in HEADERS} | message.fields
    head = [*field_lines(ordered.items()), *_attachment_lines(message.attachments, iter(numbers))]
    yield Part(locator, "\n".join(head))
    is_first = not head
    for block in message.body:
        if _has_text(block):
            yield Part(locator, "" if is_first else "\n")
            is_first = False
        for piece in block:
            yield piece._replace(locator=locator) if isinstance(piece, Part | LeftOut) else piece
    for each in message.attachments:
        if not each.message:
            yield LeftOut("pictures" if each.is_inline else "the contents of attached files", locator)
    for inner, inner_number in zip(attached, numbers, strict=True):
        title = f"Attached message {inner_number}"
        inner_locator = (
            locator if locator and locator.name.startswith("Message") else Locator("heading", title)
        )
        yield Part(inner_locator, f"\n[{title}]")
        yield from write(inner, inner_locator, inner_number)
        yield Part(inner_locator, f"[End of attached message {inner_number}]")


def field_lines(fields: Iterable[tuple[str, str]]) -> list[str]:
    return [f"{name}: {line}" for name, value in fields if (line := _one_line(value))]


def person(name: str, address: str) -> str:
    if not name or name.strip("'\"").lower() == address.lower():
        return address
    return f"{display_name(name)} <{address}>" if address else display_name(name)


def display_name(name: str) -> str:
    """In quotes if it could pass for an address, or for two people."""
    if not _ADDRESS_PUNCTUATION.search(name) or re.fullmatch(r'"[^"]*"', name):
        return name
    return '"' + name.replace('"', '\\"') + '"'


def moment(when: datetime) -> str:
    """Such as "Wed 2026-04-01 09:30 +0900". The reader's time zone is not known, so the file's is kept."""
    zone = when.strftime("%z").replace("+0000", "UTC")
    return f"{when:%a %Y-%m-%d %H:%M}{f':{when:%S}' if when.second else ''} {zone}".rstrip()


def _attachment_lines(attachments: list[Attachment], numbers: Iterator[str]) -> Iterator[str]:
    for title, is_inline in (("Attachments:", False), ("Pictures in the body:", True)):
        if listed := [each for each in attachments if each.is_inline == is_inline]:
            yield title
        for name, size, _, message in listed:
            if message:
                name = name or message.fields.get("Subject", "")
                detail = f" (attached message {next(numbers)}, below)"
            else:
                detail = "" if size is None else f" ({size:,} bytes)"
            yield f"- {_one_line(name) or '[No name]'}{detail}"


def _one_line(value: str) -> str:
    """A line break in a subject or a name could otherwise forge another header."""
    return _LINE_BREAKS.sub(" ", value).strip()


def _has_text(block: list[Piece]) -> bool:
    return any(isinstance(each, Part) and each.markdown.strip() for each in block)


def _parts(text: str) -> Iterator[Part]:
    start = 0
    while start < len(text):
        end = text.find("\n", start + _PART_CHARS) + 1 or len(text)
        yield Part(None, text[start:end])
        start = end
