"""Files that Word merges into the text when it opens a document (`w:altChunk`): HTML, RTF, text or Word."""

from roost.tools.documents import kinds, text
from roost.tools.documents.document import File, LeftOut, Part
from roost.tools.documents.formats import dispatch
from roost.tools.documents.formats.shared.ooxml import Relationship
from roost.tools.documents.formats.word.source import Source

_WHAT = "files inserted into the text"


def lines(source: Source, relationship: Relationship | None) -> list[str]:
    # A part is read only once, or a small file could ask for the same large one without end.
    if relationship is None or relationship.is_external or relationship.target in source.inserted:
        source.leave_out(_WHAT)
        return []
    source.inserted.add(relationship.target)
    found: list[str] = []
    with source.unless_damaged(_WHAT):
        with source.package.open(relationship.target) as part:
            file = File(relationship.target, part.read(kinds.MAX_BYTES + 1))
        kind = kinds.kind_of(file.name, file.data)
        if len(file.data) > kinds.MAX_BYTES or kind in ("image", "tiff", "pdf"):
            source.leave_out(_WHAT)
        elif kind == "text" and not file.data.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<"):
            found += text.read(file)[0].splitlines()
        elif kind == "text" and file.name.lower().endswith(".xml"):
            source.leave_out(_WHAT)
        else:
            for piece in dispatch.read("html" if kind == "text" else kind, file):
                if isinstance(piece, Part):
                    found += piece.markdown.splitlines()
                elif isinstance(piece, LeftOut):
                    source.leave_out(piece.what)
    return found
