"""Lists the files in a zip. Nothing is unpacked."""

import re
import stat
from collections.abc import Iterator
from io import BytesIO
from zipfile import ZipFile, ZipInfo

from roost.tools.documents import zip_names
from roost.tools.documents.document import File, LeftOut, Note, Part, Piece
from roost.tools.documents.formats.shared import markdown

_ROWS_IN_A_PART = 500
_LOCKED_FLAG = 0x1
# A member's entry in the directory, up to the byte that has its UTF-8 flag.
_ENTRY = re.compile(rb"(PK\x01\x02.{5})(.)", re.DOTALL)


def read(file: File) -> Iterator[Piece]:
    names, encoding = zip_names.names_and_encoding(_open(file.data), file.encoding)
    shown = [(member, name) for member, name in names.items() if not zip_names.is_macos_metadata(name)]
    files = [member for member, name in shown if not name.endswith("/")]
    if encoding != "utf-8":
        yield Note(f"The zip does not state the encoding of its names. They were read as {encoding}.")
    if files:
        yield LeftOut("the contents of the files in this zip")
    if len(shown) < len(names):
        yield LeftOut("hidden files of macOS, such as __MACOSX and .DS_Store")

    count = "1 file" if len(files) == 1 else f"{len(files):,} files"
    yield Part(None, f"[Zip: {count}, {sum(each.file_size for each in files):,} bytes when unpacked]")
    if shown:
        yield Part(None, markdown.row(["Name", "Bytes", "Modified"]) + markdown.rule(3))
    for at in range(0, len(shown), _ROWS_IN_A_PART):
        yield Part(None, "".join(_row(*each) for each in shown[at : at + _ROWS_IN_A_PART]))


def _open(data: bytes) -> ZipFile:
    try:
        return ZipFile(BytesIO(data))
    except UnicodeDecodeError:  # some programs set the UTF-8 flag on names in another encoding
        mask = ~(zip_names.UTF_8_FLAG >> 8)
        return ZipFile(BytesIO(_ENTRY.sub(lambda entry: entry[1] + bytes([entry[2][0] & mask]), data)))


def _row(member: ZipInfo, name: str) -> str:
    year, month, day, hour, minute, _ = member.date_time
    modified = f"{year}-{month:02}-{day:02} {hour:02}:{minute:02}" if month and day else ""
    if name.endswith("/"):
        return markdown.row([name, "", modified])
    if stat.S_ISLNK(member.external_attr >> 16 & 0xFFFF):
        name += " [symbolic link]"
    if member.flag_bits & _LOCKED_FLAG:
        name += " [locked by a password]"
    return markdown.row([name, str(member.file_size), modified])
