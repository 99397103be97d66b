"""The names of a zip's members, as the person who made it saw them.

`zipfile` reads every name without the UTF-8 flag as CP437. But Windows writes its own code page, such as
CP932 or CP850, and macOS writes UTF-8 without the flag.
"""

import re
import struct
import unicodedata
import zlib
from zipfile import ZipFile, ZipInfo

from roost.tools.documents import text

UTF_8_FLAG = 0x800
_UNICODE_PATH = 0x7075  # the id of Info-ZIP's extra field
# macOS splits が into two characters. It keeps these ranges, in which NFC would replace the kanji of names.
_COMPOSABLE = re.compile("[^\u2000-\u2fff\uf900-\ufaff\U0002f800-\U0002faff]{1,255}")


def names(zip_file: ZipFile) -> dict[ZipInfo, str]:
    """Folders are separated by slashes, and a folder's own name ends with one.

    A name may still be absolute or hold `..`, so check it before using it as a path.
    """
    return names_and_encoding(zip_file)[0]


def names_and_encoding(zip_file: ZipFile, encoding: str | None = None) -> tuple[dict[ZipInfo, str], str]:
    """The encoding is that of the names for which the zip states none."""
    stated = {member: _stated_name(member) for member in zip_file.infolist()}
    unstated = [member for member, name in stated.items() if name is None]
    # One name is too short to detect an encoding from, so they are decoded together.
    lines = b"\n".join(_bytes_of(member).replace(b"\n", b" ") for member in unstated)
    used = encoding or ("utf-8" if text.is_utf_8(lines) else text.fitting(lines, "cp932") or "cp850")
    decoded = text.decode(lines, used, errors="replace")
    found, used = dict(zip(unstated, decoded.text.split("\n"), strict=False)), decoded.encoding
    return {each: _tidy(name or found.get(each) or each.filename) for each, name in stated.items()}, used


def is_macos_metadata(name: str) -> bool:
    """True for what the Finder adds to a zip, and hides again when it opens one."""
    *folders, last = name.split("/")
    return "__MACOSX" in folders or last == ".DS_Store" or last.startswith("._")


def _stated_name(member: ZipInfo) -> str | None:
    if member.flag_bits & UTF_8_FLAG:
        return member.filename
    extra, at = member.extra, 0
    while at + 4 <= len(extra):
        kind, size = struct.unpack_from("<HH", extra, at)
        field, at = extra[at + 4 : at + 4 + size], at + 4 + size
        # The checksum differs if a program that does not know this field has renamed the member.
        if kind == _UNICODE_PATH and field[:5] == struct.pack("<BI", 1, zlib.crc32(_bytes_of(member))):
            return field[5:].decode(errors="replace") or None
    return member.filename if member.filename.isascii() else None


def _bytes_of(member: ZipInfo) -> bytes:
    return member.orig_filename.partition("\0")[0].encode("cp437")


def _tidy(name: str) -> str:
    """Only for decoded names: in CP932, the second byte of 表 is a backslash."""
    return _COMPOSABLE.sub(lambda run: unicodedata.normalize("NFC", run[0]), name.replace("\\", "/"))
