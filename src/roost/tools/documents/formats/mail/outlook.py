"""Reads an Outlook .msg file, which is an item's properties in a compound file (MS-OXMSG).

python-oxmsg has no attached messages or named properties, and reads unlabelled strings as Latin-9.
"""

import re
import struct
from collections.abc import Iterator
from io import BytesIO
from typing import NamedTuple

from olefile import OleFileIO

from roost.tools.documents.document import File, Note, Piece
from roost.tools.documents.formats.mail import layout, mapi, properties
from roost.tools.documents.formats.mail.charsets import Decoder
from roost.tools.documents.formats.mail.properties import Item

_VALUE_STREAM = re.compile(r"__substg1\.0_([0-9a-f]{4})([0-9a-f]{4})")
_ATTACHED_ITEM = "__substg1.0_3701000d"
# The bytes before the first property in the stream of fixed-size ones.
_TOP_HEADER, _ATTACHED_HEADER, _ROW_HEADER = 32, 24, 8
_FIRST_NAMED_ID = 0x8000
_FIRST_LISTED_SET = 3


class _Storage(NamedTuple):
    streams: dict[str, bytes]
    storages: dict[str, "_Storage"]


def read(file: File) -> Iterator[Piece]:
    ole, root, decoder = OleFileIO(BytesIO(file.data)), _Storage({}, {}), Decoder()
    is_whole = True
    for path in ole.listdir():
        storage = root
        for name in path[:-1]:
            storage = storage.storages.setdefault(name.lower(), _Storage({}, {}))
        data = storage.streams[path[-1].lower()] = ole.openstream(path).read()
        is_whole &= len(data) == ole.get_size(path)
    if not is_whole:
        yield Note("It is damaged or was cut short, so parts of it may be missing.")
    yield from layout.write(mapi.message(_item(root, _TOP_HEADER, _named_keys(root)), decoder))
    yield from decoder.notes()


def _item(storage: _Storage, header: int, keys: dict[int, int]) -> Item:
    item = Item()
    fixed = storage.streams.get("__properties_version1.0", b"")
    for at in range(header, len(fixed) - 15, 16):
        kind, id_, data = struct.unpack_from("<HH4x8s", fixed, at)
        if kind in properties.FIXED_SIZES:
            item.put(keys.get(id_, id_), kind, data)
    for name, data in storage.streams.items():
        if found := _VALUE_STREAM.fullmatch(name):
            id_, kind = int(found[1], 16), int(found[2], 16)
            item.put(keys.get(id_, id_), kind, data)
    for name, child in sorted(storage.storages.items()):
        if name.startswith("__recip_"):
            item.recipients.append(_item(child, _ROW_HEADER, keys))
        elif name.startswith("__attach_"):
            item.attachments.append(_item(child, _ROW_HEADER, keys))
        elif name == _ATTACHED_ITEM and "__properties_version1.0" in child.streams:
            item.attached = _item(child, _ATTACHED_HEADER, keys)
    return item


def _named_keys(root: _Storage) -> dict[int, int]:
    """Each file gives its own ids to named properties, such as the start of an appointment."""
    streams = root.storages.get("__nameid_version1.0", root).streams
    sets, entries = streams.get("__substg1.0_00020102", b""), streams.get("__substg1.0_00030102", b"")
    keys = {}
    for at in range(0, len(entries) - 7, 8):
        number, set_and_kind, index = struct.unpack_from("<IHH", entries, at)
        place, has_text_name = (set_and_kind >> 1) - _FIRST_LISTED_SET, set_and_kind & 1
        if place >= 0 and not has_text_name:
            keys[_FIRST_NAMED_ID + index] = properties.named_key(sets[place * 16 : place * 16 + 16], number)
    return keys
