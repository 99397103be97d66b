"""Reads a skill's bundle, which must have a SKILL.md with a name and a description."""

import re
from contextlib import suppress
from pathlib import Path

from roost.features.skills import frontmatter
from roost.packages import archive
from roost.protocol.errors import InvalidRequest
from roost.protocol.packages import SkillContents
from roost.tools.documents import text, zip_names
from roost.tools.documents.document import Unreadable

INSTRUCTIONS = "SKILL.md"
MAX_FILES = 1000
_MAX_NAMED_SKILLS = 5
# What a repository keeps around a skill's folder: dot files, and documents about the repository itself.
_REPOSITORY_FILE = re.compile(
    r"(^|/)(\.|(readme|licen[cs]e|copying|notice|changelog|contributing|code_of_conduct|security|agents|claude)"
    r"([._-][a-z]{2}([_-][a-z]{2})?)?(\.(md|txt|rst))?$)",
    re.IGNORECASE,
)


def max_packed_bytes(max_bytes: int) -> int:
    """The largest upload: files that do not compress at all, plus their headers."""
    return max_bytes + 2048 * MAX_FILES


def read(upload: Path, scratch: Path, packed: Path, max_bytes: int) -> SkillContents:
    """Writes the archive that is stored to `packed`. No file's bytes are changed."""
    files = _skill_in(
        archive.read(upload, scratch, zip_names.names, max_files=MAX_FILES, max_bytes=max_bytes)
    )
    return SkillContents(
        frontmatter=frontmatter.parse(_decode(files[INSTRUCTIONS].source.read_bytes())),
        manifest=archive.listing(files),
        bundle_bytes=archive.pack(files, packed).size,
    )


def _skill_in(files: archive.Files) -> archive.Files:
    """The files of the folder that has the instructions, which a repository's zip may have further down."""
    instructions = _instructions(files)
    folder = instructions[: -len(INSTRUCTIONS)]
    outside = (path for path in sorted(files) if not path.startswith(folder))
    # The skill may need any other file, so none is dropped.
    if other := next((path for path in outside if not _REPOSITORY_FILE.search(path)), None):
        raise InvalidRequest(
            f"The bundle has {archive.quoted(other)} outside the skill's folder, {archive.quoted(folder)}."
            " Upload that folder alone."
        )
    skill = {path.removeprefix(folder): file for path, file in files.items() if path.startswith(folder)}
    if any(path.startswith(f"{INSTRUCTIONS}/") for path in skill):
        raise InvalidRequest(f"In the bundle, {INSTRUCTIONS} is a folder.")
    skill[INSTRUCTIONS] = skill.pop(instructions.removeprefix(folder))
    return skill


def _instructions(files: archive.Files) -> str:
    """The path of the outermost SKILL.md. Any other in its folder is one of that skill's files."""
    named = [path for path in files if path.rpartition("/")[2].lower() == INSTRUCTIONS.lower()]
    if not named:
        if inner := next((path for path in sorted(files) if path.lower().endswith((".zip", ".skill"))), None):
            raise InvalidRequest(
                f"The bundle has no {INSTRUCTIONS}, but holds {archive.quoted(inner)}."
                " Upload that file alone."
            )
        raise InvalidRequest(f"The bundle has no {INSTRUCTIONS} at its top.")
    skills: dict[str, str] = {}
    for path in sorted(named, key=lambda path: (path.count("/"), path)):
        if not path.startswith(tuple(skills)):
            skills[path[: -len(INSTRUCTIONS)]] = path
    if len(skills) > 1:
        shown = [archive.quoted(folder) for folder in list(skills)[:_MAX_NAMED_SKILLS]]
        listed = ", ".join(shown if len(shown) == len(skills) else [*shown, "…"])
        raise InvalidRequest(f"The bundle holds {len(skills)} skills: {listed}. Upload each folder alone.")
    return skills.popitem()[1]


def _decode(data: bytes) -> str:
    """Refuses a guess, since nobody would be told of it when the skill's name and description are used."""
    with suppress(Unreadable):
        if not (decoded := text.decode(data)).is_guess:
            return decoded.text
    raise InvalidRequest("SKILL.md is not text in UTF-8, UTF-16 or CP932. Save it as UTF-8.")
