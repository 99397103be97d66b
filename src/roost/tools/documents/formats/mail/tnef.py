"""Unpacks winmail.dat, in which Outlook sends a formatted body and the attachments (MS-OXTNEF).

The one library for this, tnefparse, is under the LGPL.
"""

from io import BytesIO

from roost.tools.documents.document import Unreadable
from roost.tools.documents.formats.mail import properties
from roost.tools.documents.formats.mail.properties import ANSI, BINARY, FIXED_SIZES, OBJECT, UNICODE, Item

SIGNATURE = b"\x78\x9f\x3e\x22"
_NEW_ATTACHMENT, _PROPERTIES, _RECIPIENTS, _ATTACHMENT_PROPERTIES, _CODE_PAGE = (
    0x9002,
    0x9003,
    0x9004,
    0x9005,
    0x9007,
)
# Older attributes, with the property that each stands for: subject, body, file name and file contents.
_AS_PROPERTY = {
    0x8004: (0x0037, ANSI),
    0x800C: (0x1000, ANSI),
    0x8010: (0x3704, ANSI),
    0x800F: (0x3701, BINARY),
}
_ATTACHMENT_LEVEL = 2
_MULTIPLE = 0x1000
_GUID, _GUID_SIZE = 0x48, 16
_SMALLEST_ATTRIBUTE = 11


class Damaged(Unreadable):
    def __init__(self) -> None:
        super().__init__("It is a winmail.dat file that is damaged or was cut short.")


class _Stream(BytesIO):
    def take(self, size: int) -> bytes:
        if len(data := self.read(size)) < size:
            raise Damaged
        return data

    def number(self, size: int = 4) -> int:
        return int.from_bytes(self.take(size), "little")

    def padded(self, size: int) -> bytes:
        data = self.take(size)
        self.read(-size % 4)
        return data


def item(data: bytes) -> Item:
    message, stream = Item(), _Stream(data)
    stream.take(len(SIGNATURE) + 2)
    while len(data) - stream.tell() >= _SMALLEST_ATTRIBUTE:
        level, attribute, value = stream.number(1), stream.number() & 0xFFFF, stream.take(stream.number())
        stream.read(2)  # a checksum
        if attribute == _NEW_ATTACHMENT:
            message.attachments.append(Item())
        target = message.attachments[-1] if level == _ATTACHMENT_LEVEL and message.attachments else message
        if attribute in (_PROPERTIES, _ATTACHMENT_PROPERTIES):
            _read_properties(_Stream(value), target)
        elif attribute == _RECIPIENTS:
            rows = _Stream(value)
            message.recipients = [_read_properties(rows, Item()) for _ in range(rows.number())]
        elif attribute == _CODE_PAGE:
            message.numbers[0x3FFD] = _Stream(value).number()
        elif attribute in _AS_PROPERTY:
            target.put(*_AS_PROPERTY[attribute], value)
    return message


def _read_properties(stream: _Stream, into: Item) -> Item:
    for _ in range(stream.number()):
        kind, key = stream.number(2), stream.number(2)
        if key >= 0x8000:
            property_set, has_text_name = stream.take(_GUID_SIZE), stream.number()
            if has_text_name:
                stream.padded(stream.number())
            else:
                key = properties.named_key(property_set, stream.number())
        for value in _values(stream, kind):
            if kind == OBJECT and value.startswith(SIGNATURE, _GUID_SIZE):
                into.attached = item(value[_GUID_SIZE:])
            else:
                into.put(key, kind, value)
    return into


def _values(stream: _Stream, kind: int) -> list[bytes]:
    single = kind & ~_MULTIPLE
    if single in (ANSI, UNICODE, BINARY, OBJECT):
        return [stream.padded(stream.number()) for _ in range(stream.number())]
    size = _GUID_SIZE if single == _GUID else FIXED_SIZES.get(single, 4)
    return [stream.padded(size) for _ in range(stream.number() if kind & _MULTIPLE else 1)]
