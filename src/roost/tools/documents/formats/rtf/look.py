"""The colours, boxes and capitals of RTF text."""

import re
from typing import NamedTuple

from roost.tools.documents.formats.rtf.tokens import Word
from roost.tools.documents.formats.shared import colours
from roost.tools.documents.formats.shared.line import Marks

_TABLE = re.compile(rb"\\colortbl([^}]*)")
_COMPONENT = re.compile(rb"\\(?:red|green|blue)(\d{1,3})")


def colour_table(data: bytes) -> dict[int | None, bytes]:
    entries = found[1].split(b";") if (found := _TABLE.search(data)) else []
    return {
        index: bytes(min(int(each), 255) for each in _COMPONENT.findall(entry))
        for index, entry in enumerate(entries)
    }


class Look(NamedTuple):
    ink: bytes = b""
    highlight: bytes = b""
    shading: bytes = b""
    is_boxed: bool = False
    is_in_capitals: bool = False

    def after(self, word: Word, table: dict[int | None, bytes]) -> "Look":
        match word.name:
            case "plain":
                return Look()
            case "cf":
                return self._replace(ink=table.get(word.number, b""))
            case "highlight":
                return self._replace(highlight=table.get(word.number, b"") if word.number else b"")
            case "chcbpat":
                return self._replace(shading=table.get(word.number, b""))
            case "chbrdr":
                return self._replace(is_boxed=True)
            case "brdrnone" | "brdrnil":
                return self._replace(is_boxed=False)
            case "caps":
                return self._replace(is_in_capitals=word.number != 0)
        return self

    def marks(self, marks: Marks, *, is_on_paper: bool) -> Marks:
        is_highlighted = bool(colours.fill(self.highlight))
        if (
            self.ink == colours.WHITE
            and is_on_paper
            and not is_highlighted
            and not colours.fill(self.shading)
        ):
            return marks.tagged("White text")
        return marks.stressed(
            is_highlighted=is_highlighted, is_red=colours.is_red(self.ink), is_boxed=self.is_boxed
        )
