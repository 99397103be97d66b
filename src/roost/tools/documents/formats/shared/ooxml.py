"""The zip of XML parts that Word, Excel and PowerPoint files are (ECMA-376, part 2)."""

import posixpath
from functools import lru_cache
from typing import IO, NamedTuple
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree

Element = etree._Element

_PARSER = etree.XMLParser(resolve_entities=False, huge_tree=True, remove_comments=True, remove_pis=True)


class Relationship(NamedTuple):
    kind: str  # the last word of its type, such as "worksheet", which strict files spell the same
    target: str  # a part's name, or else a URL
    is_external: bool


class Package:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        # Names of parts ignore case, and some programs write them with backslashes.
        self._members = {_key(member.filename): member for member in archive.infolist()}
        self.relationships = lru_cache(16)(self._relationships)

    def __contains__(self, part: str) -> bool:
        return _key(part) in self._members

    @property
    def main_part(self) -> str | None:
        """None if the zip is no Office file."""
        return next(iter(self.related("", "officeDocument")), None)

    def open(self, part: str) -> IO[bytes]:
        return self._archive.open(self._members[_key(part)])

    def xml(self, part: str) -> Element:
        with self.open(part) as file:
            return etree.parse(file, _PARSER).getroot()

    def _relationships(self, part: str) -> dict[str, Relationship]:
        """A part's relationships, by their ids."""
        folder, name = posixpath.split(part)
        if (listing := posixpath.join(folder, "_rels", f"{name}.rels")) not in self:
            return {}
        found = {}
        for each in self.xml(listing):
            target, is_external = each.get("Target", ""), each.get("TargetMode") == "External"
            if not is_external:
                target = posixpath.normpath(posixpath.join("/", folder, target.replace("\\", "/"))).lstrip(
                    "/"
                )
            found[each.get("Id", "")] = Relationship(
                each.get("Type", "").rpartition("/")[2], target, is_external
            )
        return found

    def related(self, part: str, kind: str) -> list[str]:
        """The parts of that kind which `part` refers to, and which exist."""
        found = self.relationships(part).values()
        return [each.target for each in found if each.kind == kind and each.target in self]


def _key(name: str) -> str:
    return unquote(name).replace("\\", "/").lstrip("/").lower()
