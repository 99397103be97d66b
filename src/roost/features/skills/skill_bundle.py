"""What makes a bundle a skill: a SKILL.md that says what it is for."""

from collections.abc import Callable
from pathlib import Path

from roost.features.skills import frontmatter
from roost.packages import archive
from roost.protocol.errors import InvalidRequest
from roost.protocol.packages import SkillContents

INSTRUCTIONS = "SKILL.md"
MAX_FILES = 1000


def max_packed_bytes(max_bytes: int) -> int:
    """Files that do not compress, and their headers."""
    return max_bytes + 2048 * MAX_FILES


def read(
    upload: Path, scratch: Path, packed: Path, max_bytes: int, decode: Callable[[bytes], str]
) -> SkillContents:
    """Writes the archive to keep to `packed`. Every file keeps its bytes."""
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
        frontmatter=frontmatter.parse(decode(files[INSTRUCTIONS].source.read_bytes())),
        manifest=archive.listing(files),
        bundle_bytes=archive.pack(files, packed).size,
    )
