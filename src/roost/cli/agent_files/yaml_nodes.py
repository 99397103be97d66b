"""Parses a YAML file into JSON values with line numbers.

It works on the parser's events, because PyYAML's own loader keeps the last of two equal keys, and reads `no`
as false and `1:30` as 90.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

import yaml

from roost.cli.messages import Mistake, Mistakes
from roost.cli.text_files import read_text

MAX_CHARS = 1_000_000
MAX_DEPTH = 32
MAX_EXPANDED_CHARS = 16 * MAX_CHARS

Steps = Sequence[str | int]

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,30}|[1-9][0-9]{0,2}(_[0-9]{3}){1,9})")
_FRACTION = re.compile(r"[-+]?[0-9]{1,30}(\.[0-9]{1,30})?(e[-+]?[0-9]{1,2})?", re.IGNORECASE)
_LOOK_ALIKES = {
    r"^ *\t": "This line is indented with a tab. Use spaces.",
    r"^[ -]*([\w-]+:)?[^\S \t]": "This line has a no-break or full-width space where YAML needs a plain one.",
    r"^[ -]*[\w-]+：": "This line has a full-width colon where YAML needs a plain one and a space.",
}


@dataclass(frozen=True, slots=True)
class Node:
    value: Any  # a scalar, or a list or dict of nodes
    line: int  # in a mapping, the line of its key
    size: int  # with aliases written out
    depth: int = 0

    def plain(self) -> Any:
        match self.value:
            case dict():
                return {key: node.plain() for key, node in self.value.items()}
            case list():
                return [node.plain() for node in self.value]
        return self.value

    def child(self, step: str | int) -> "Node | None":
        if isinstance(self.value, list) and isinstance(step, int):
            return self.value[step] if step < len(self.value) else None
        return self.value.get(step) if isinstance(self.value, dict) else None

    def find(self, steps: Steps) -> tuple["Node", list[str | int]]:
        """Follows `steps`, skipping those that the file lacks.

        Returns the node reached and the steps taken.
        """
        node, taken = self, []
        for step in steps:
            if child := node.child(step):
                node = child
                taken.append(step)
        return node, taken


def read_document(file: Path) -> Node:
    return _Reader(file, read_text(file)).read()


class _Reader:
    def __init__(self, file: Path, text: str) -> None:
        self._file, self._text = file, text
        self._breaks = [found.start() for found in re.finditer("\n", text)]
        self._events: Iterator[yaml.Event] = iter(())
        self._anchors: dict[str | None, Node] = {}
        self._repeats: list[Mistake] = []

    def read(self) -> Node:
        if len(self._text) > MAX_CHARS:
            self._refuse(1, f"The file is over {MAX_CHARS:,} characters. Move prompts to system_prompt_file.")
        try:
            self._events = yaml.parse(self._text, yaml.BaseLoader)
            roots = [self._node(each, 0) for each in self._events if isinstance(each, yaml.NodeEvent)]
        except yaml.MarkedYAMLError as error:
            self._refuse_syntax(error)
        except yaml.reader.ReaderError as error:
            self._refuse(self._line(error.position), f"YAML does not allow U+{error.character:04X}.")
        except (ValueError, OverflowError):
            self._refuse(self._line(self._text.find("\\U")), "A \\U escape names no character.")
        roots = [root for root in roots if root.value is not None]
        if len(roots) > 1:
            self._refuse(roots[1].line, "A second YAML document begins here. List every agent in one.")
        if self._repeats:
            raise Mistakes(*self._repeats)
        return roots[0] if roots else Node(None, 1, 0)

    def _node(self, event: yaml.Event, depth: int) -> Node:
        assert isinstance(event, yaml.NodeEvent)
        assert event.start_mark
        line = self._line(event.start_mark.index)
        if tag := getattr(event, "tag", None):
            self._refuse(line, f"Tags such as {tag} are not read. If this is text, put it in quotes.")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                self._refuse(line, f"No &{event.anchor} comes before this. If it is text, put it in quotes.")
            node = self._anchors[event.anchor]
        elif isinstance(event, yaml.ScalarEvent):
            node = Node(self._scalar(event, line), line, len(event.value) + 20)
        else:
            node = self._collection(event, line, depth)
        if depth + node.depth > MAX_DEPTH:
            self._refuse(line, f"This nests more than {MAX_DEPTH} deep.")
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _scalar(self, event: yaml.ScalarEvent, line: int) -> Any:
        text = event.value
        if event.style is None:
            if text.lower() in _WORDS:
                return _WORDS[text.lower()]
            if _INTEGER.fullmatch(text):
                return int(text)
            if _FRACTION.fullmatch(text) and not text.lstrip("+-").isdigit():
                return float(text)
        try:  # JSON spells an emoji as two escapes
            return text.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            self._refuse(line, "A \\u escape names half of a character.")

    def _collection(self, event: yaml.Event, line: int, depth: int) -> Node:
        if depth > MAX_DEPTH:
            self._refuse(line, f"This nests more than {MAX_DEPTH} deep.")
        children, size = [], 20
        while not isinstance(child := next(self._events), yaml.CollectionEndEvent):
            children.append(self._node(child, depth + 1))
            if (size := size + children[-1].size) > MAX_EXPANDED_CHARS:
                self._refuse(line, "With its aliases written out, this is too large.")
        value = children if isinstance(event, yaml.SequenceStartEvent) else self._mapping(children)
        return Node(value, line, size, 1 + max((each.depth for each in children), default=0))

    def _mapping(self, children: list[Node]) -> dict[str, Node]:
        own: dict[str, Node] = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key.value, str):
                self._refuse(key.line, "A key must be text. Put it in quotes.")
            if key.value != key.value.strip() and (hint := self._look_alike(key.line)):
                self._refuse(key.line, hint)
            if first := own.get(key.value):
                message = f'"{key.value}" is already given on line {first.line}.'
                self._repeats.append(Mistake(self._file, key.line, message))
            own.setdefault(key.value, replace(value, line=key.line))
        if merged := own.pop("<<", None):
            for source in merged.value if isinstance(merged.value, list) else [merged]:
                if not isinstance(source.value, dict):
                    self._refuse(merged.line, "<< takes a mapping, or a list of them.")
                own = source.value | own
        return own

    def _refuse_syntax(self, error: yaml.MarkedYAMLError) -> NoReturn:
        line = self._line(error.problem_mark.index if error.problem_mark else 0)
        begun = self._line(error.context_mark.index) if error.context_mark else line
        for suspect in (line, line - 1, begun):
            if hint := self._look_alike(suspect):
                self._refuse(suspect, hint)
        if error.problem == "mapping values are not allowed here":
            self._refuse(line, 'Check the indentation. Text that holds ": " needs quotes.')
        if "quoted scalar" in (error.context or "") or "simple key" in (error.context or ""):
            line = begun  # the parser notices only further on
        where = f" ({error.context}, from line {begun})" if error.context and begun != line else ""
        self._refuse(line, f"This is not YAML: {error.problem}{where}.")

    def _look_alike(self, line: int) -> str | None:
        text = self._text.split("\n")[max(line, 1) - 1]
        return next((hint for pattern, hint in _LOOK_ALIKES.items() if re.match(pattern, text)), None)

    def _line(self, index: int) -> int:
        """As an editor counts. PyYAML also counts U+0085 and U+2028 as line breaks."""
        return bisect_left(self._breaks, index) + 1

    def _refuse(self, line: int, message: str) -> NoReturn:
        raise Mistakes(*self._repeats, Mistake(self._file, line, message)) from None
