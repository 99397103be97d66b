"""Reads a skill's bundle, which must have a SKILL.md with a name and a description."""

from pathlib import Path

from roost.features.skills import frontmatter
from roost.packages import archive
from roost.protocol.errors import InvalidRequest
from roost.protocol.packages import SkillContents
from roost.tools.documents import text
from roost.tools.documents.document import Unreadable

INSTRUCTIONS = "SKILL.md"
MAX_FILES = 1000


def max_packed_bytes(max_bytes: int) -> int:
    """The largest upload: files that do not compress at all, plus their headers."""
    return max_bytes + 2048 * MAX_FILES


def read(upload: Path, scratch: Path, packed: Path, max_bytes: int) -> SkillContents:
    """Writes the archive that is stored to `packed`. No file's bytes are changed."""
    files = dict(archive.read(upload, scratch, max_files=MAX_FILES, max_bytes=max_bytes))
    named = sorted(path for path in files if path.rpartition("/")[2].lower() == INSTRUCTIONS.lower())
    at_top = next((path for path in named if "/" not in path), None)
    if at_top is None:
        hint = f" It has {archive.quoted(named[0])}: pack that folder alone." if named else ""
        raise InvalidRequest(f"The bundle has no {INSTRUCTIONS} at its top.{hint}")
    if any(path.startswith(f"{INSTRUCTIONS}/") for path in files):
        raise InvalidRequest(f"In the bundle, {INSTRUCTIONS} is a folder.")
    files[INSTRUCTIONS] = files.pop(at_top)
    return SkillContents(
        frontmatter=frontmatter.parse(_decode(files[INSTRUCTIONS].source.read_bytes())),
        manifest=archive.listing(files),
        bundle_bytes=archive.pack(files, packed).size,
    )


def _decode(data: bytes) -> str:
    try:
        return text.decode(data).text
    except Unreadable:
        raise InvalidRequest("SKILL.md is not text in UTF-8, UTF-16 or CP932. Save it as UTF-8.") from None
