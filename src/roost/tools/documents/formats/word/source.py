"""The parts of a Word file that its text depends on."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from roost.tools.documents.formats.shared import list_numbers
from roost.tools.documents.formats.shared.elements import find
from roost.tools.documents.formats.shared.ooxml import Element, Package, Relationship
from roost.tools.documents.formats.word.controls import Controls
from roost.tools.documents.formats.word.elements import attribute, integer, value
from roost.tools.documents.formats.word.numbering import Counts, Numbering
from roost.tools.documents.formats.word.styles import Styles

NOTE_KINDS = ("footnote", "endnote", "comment")


class Source:
    def __init__(self, package: Package, main: str) -> None:
        self.package, self.main = package, main
        self.left_out: dict[str, None] = {}  # since the last block that was given out
        self._relationships: dict[str, dict[str, Relationship]] = {}
        self.settings = self._side_part("settings", "the document's settings")
        self.styles = Styles(self._side_part("styles", "styles, which may strike out, hide or number text"))
        self.numbering = Numbering(self._side_part("numbering", "list numbers"), self.styles, self.leave_out)
        self.controls = Controls(package, main, self.leave_out)
        self.counts: defaultdict[str, Counts] = defaultdict(Counts)  # by the kind of story
        self.inserted: set[str] = set()  # the parts that were read as files of their own
        self.has_background = False
        self.notes = {kind: self._notes(kind) for kind in NOTE_KINDS}  # each is taken out when it is shown
        threads = self._side_part("commentsExtended", "whether comments are resolved")
        self._threads = {attribute(each, "paraId"): each for each in (() if threads is None else threads)}
        self._section: Element | None = None
        self._shown = dict.fromkeys(NOTE_KINDS, 0)

    def leave_out(self, what: str) -> None:
        self.left_out[what] = None

    @contextmanager
    def unless_damaged(self, what: str) -> Iterator[None]:
        """Names a part that cannot be read, so that the rest of the file still is."""
        try:
            yield
        except Exception:  # the zip, its compression and the XML each have errors of their own
            self.leave_out(f"{what} (damaged)")

    def relationships(self, part: str) -> dict[str, Relationship]:
        if part not in self._relationships:
            self._relationships[part] = {}
            with self.unless_damaged("links, and the parts that the text refers to"):
                self._relationships[part] = self.package.relationships(part)
        return self._relationships[part]

    def part_of(self, kind: str) -> str:
        return next((each.target for each in self.relationships(self.main).values() if each.kind == kind), "")

    def begin_section(self, section: Element) -> None:
        self._section = section
        for kind in ("footnote", "endnote"):
            if self._note_setting(kind, "numRestart") == "eachSect":
                self._shown[kind] = 0

    def next_number(self, kind: str) -> str:
        """The number of the next footnote, endnote or comment."""
        number = integer(self._note_setting(kind, "numStart"), 1) + self._shown[kind]
        self._shown[kind] += 1
        if self._note_setting(kind, "numRestart") == "eachPage":
            self.leave_out("the footnotes' numbers on each page (they are counted through here)")
        usual = "lowerRoman" if kind == "endnote" else "decimal"
        return list_numbers.written(number, self._note_setting(kind, "numFmt") or usual)

    def thread_of(self, comment: Element) -> Element | None:
        """Says whether the comment is a reply, and whether it is resolved."""
        keys = (given for each in comment for key, given in each.items() if str(key).endswith("}paraId"))
        return next((self._threads[key] for key in keys if key in self._threads), None)

    def _note_setting(self, kind: str, setting: str) -> str:
        return value(self._section, f"{kind}Pr", setting) or value(find(self.settings, f"{kind}Pr"), setting)

    def _notes(self, kind: str) -> dict[str, Element]:
        root = self._side_part(f"{kind}s", f"{kind}s")
        return (
            {}
            if root is None
            else {attribute(each, "id"): each for each in root.iterchildren(f"{{*}}{kind}")}
        )

    def _side_part(self, kind: str, what: str) -> Element | None:
        if part := self.part_of(kind):
            with self.unless_damaged(what):
                return self.package.xml(part)
        return None
