"""The least that counts as an Outlook .msg file, and as a winmail.dat.

An item is a dict of properties by their ids. A str is Unicode, and `Ansi` is in the item's code page.
"""

import struct
from datetime import UTC, datetime

_END, _FREE, _FAT = 0xFFFFFFFE, 0xFFFFFFFF, 0xFFFFFFFD


class Ansi(bytes):
    pass


def msg(item):
    """The keys "recipients" and "attachments" hold lists of items, and an attachment's "message" holds one.

    An id above 0xFFFF is the first group of a property set's GUID, and then a number in that set.
    """
    named = []
    root = _storage(item, 32, named)
    root["__nameid_version1.0"] = {
        "__substg1.0_00020102": b"".join(struct.pack("<I12x", key >> 16) for key in named),
        "__substg1.0_00030102": b"".join(
            struct.pack("<IHH", key & 0xFFFF, (n + 3) << 1, n) for n, key in enumerate(named)
        ),
    }
    return _compound_file(root)


def winmail(item):
    def attribute(level, id_, data):
        return struct.pack("<BII", level, id_, len(data)) + data + struct.pack("<H", sum(data) & 0xFFFF)

    def listed(properties):
        out = []
        for key, value in properties.items():
            if isinstance(key, int):
                kind, data = _typed(value)
                counts = b"" if kind in (3, 0x40) else struct.pack("<II", 1, len(data))
                out.append(struct.pack("<HH", kind, key) + counts + data + bytes(-len(data) % 4))
        return struct.pack("<I", len(out)) + b"".join(out)

    attachments = (
        attribute(2, 0x69002, bytes(14)) + attribute(2, 0x69005, listed(each)) for each in item["attachments"]
    )
    return b"\x78\x9f\x3e\x22\1\0" + attribute(1, 0x69003, listed(item)) + b"".join(attachments)


def _typed(value):
    match value:
        case str():
            return 0x1F, value.encode("utf_16_le")
        case Ansi():
            return 0x1E, value
        case bytes():
            return 0x102, value
        case datetime():
            return 0x40, struct.pack(
                "<Q", int((value - datetime(1601, 1, 1, tzinfo=UTC)).total_seconds()) * 10**7
            )
    return 3, struct.pack("<I", value)


def _storage(item, header, named):
    storage, fixed = {}, bytes(header)
    for key, value in item.items():
        if key == "message":
            storage["__substg1.0_3701000D"] = _storage(value, 24, named)
        elif isinstance(key, str):
            prefix = "__recip" if key == "recipients" else "__attach"
            storage |= {
                f"{prefix}_version1.0_#{n:08X}": _storage(row, 8, named) for n, row in enumerate(value)
            }
        else:
            if key > 0xFFFF:
                named.append(key)
                key = 0x8000 + len(named) - 1
            kind, data = _typed(value)
            if kind not in (3, 0x40):
                storage[f"__substg1.0_{key:04X}{kind:04X}"], data = data, struct.pack("<I", len(data))
            fixed += struct.pack("<HHI8s", kind, key, 6, data)
    return {**storage, "__properties_version1.0": fixed}


def _compound_file(root):
    """Every stream must be under 4,096 bytes, and so goes in the mini stream."""
    entries, mini, mini_fat = [], bytearray(), []

    def chain(table, size, unit):
        start, count = len(table), -(-size // unit)
        table += [*range(start + 1, start + count), _END][:count]
        return start if count else _END

    def add(name, value, sibling):
        entries.append(entry := [name, 2, sibling, _FREE, 0, 0])
        number = len(entries) - 1
        if isinstance(value, dict):
            entry[1] = 1 if number else 5
            for child in sorted(value, key=lambda each: (len(each), each.upper()), reverse=True):
                entry[3] = add(child, value[child], entry[3])
        else:
            entry[4:] = chain(mini_fat, len(value), 64), len(value)
            mini.extend(value + bytes(-len(value) % 64))
        return number

    def table(numbers):
        return struct.pack(f"<{len(numbers)}I", *numbers) + b"\xff" * (-len(numbers) * 4 % 512)

    add("Root Entry", root, _FREE)
    entries[0][4:] = 1, len(mini)
    directory = b"".join(
        struct.pack("<64sHBBIII36xIQ", name.encode("utf_16_le"), len(name) * 2 + 2, kind, 1, _FREE, *rest)
        for name, kind, *rest in entries
    )
    fat, streams = [_FAT], [bytes(mini), table(mini_fat), directory]
    _, mini_fat_at, directory_at = (chain(fat, len(each), 512) for each in streams)
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack("<16x5H10x", 0x3E, 3, 0xFFFE, 9, 6)
    header += struct.pack("<9I", 1, directory_at, 0, 4096, mini_fat_at, len(streams[1]) // 512, _END, 0, 0)
    return (
        header.ljust(512, b"\xff") + table(fat) + b"".join(each + bytes(-len(each) % 512) for each in streams)
    )
