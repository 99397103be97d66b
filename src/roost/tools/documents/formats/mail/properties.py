"""An Outlook item: the properties that .msg and winmail.dat files both hold (MS-OXPROPS)."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

ANSI, UNICODE, BINARY, OBJECT = 0x1E, 0x1F, 0x102, 0x0D
_SHORT, _LONG, _BOOLEAN, _TIME = 0x02, 0x03, 0x0B, 0x40
FIXED_SIZES = {
    _SHORT: 2,
    _LONG: 4,
    0x04: 4,
    0x05: 8,
    0x06: 8,
    0x07: 8,
    0x0A: 4,
    _BOOLEAN: 1,
    0x14: 8,
    _TIME: 8,
}
_EPOCH = datetime(1601, 1, 1, tzinfo=UTC)
_NEVER = (datetime(4500, 1, 1, tzinfo=UTC) - _EPOCH).total_seconds()  # Outlook writes 4501 for "none"


@dataclass(slots=True)
class Item:
    """A message, or one of its recipients or attachments."""

    strings: dict[int, str | bytes] = field(default_factory=dict)  # bytes are in the item's code page
    binaries: dict[int, bytes] = field(default_factory=dict)
    numbers: dict[int, int] = field(default_factory=dict)
    times: dict[int, datetime] = field(default_factory=dict)
    recipients: list["Item"] = field(default_factory=list)
    attachments: list["Item"] = field(default_factory=list)
    attached: "Item | None" = None  # the message that an attachment holds

    def put(self, key: int, kind: int, data: bytes) -> None:
        if kind == UNICODE:
            self.strings[key] = data.decode("utf_16_le", "replace").rstrip("\0")
        elif kind == ANSI:
            self.strings.setdefault(key, data.rstrip(b"\0"))
        elif kind == BINARY:
            self.binaries[key] = data
        elif kind in (_SHORT, _LONG, _BOOLEAN):
            self.numbers[key] = int.from_bytes(data[: FIXED_SIZES[kind]], "little")
        elif kind == _TIME and 0 < (seconds := int.from_bytes(data[:8], "little") // 10**7) < _NEVER:
            self.times[key] = _EPOCH + timedelta(seconds=seconds)


def named_key(property_set: bytes, number: int) -> int:
    """The first group of the set's GUID, then the number: 0x62002_820D is the start of an appointment."""
    return int.from_bytes(property_set[:4], "little") << 16 | number
