"""The YAML at the top of a SKILL.md, as JSON.

Many published skills have frontmatter that is not valid YAML, such as `argument-hint: [file] [month]`, and
other agents take them. So if the whole does not parse, each key is read alone, and a value that still does
not parse is kept as text.
"""

import json
import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import yaml

from roost.protocol.base import JsonObject
from roost.protocol.errors import InvalidRequest

REQUIRED = {"name": 200, "description": 4096}  # the keys that Roost uses, and their longest values

_MAX_CHARS = 32 * 1024
_MAX_DEPTH = 16
_MAX_BRACKETS = 64
_FIRST_LINE = 2  # after the opening ---
_FENCED = re.compile(r"---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_JSON_LITERAL = re.compile(r"true|false|null|-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,15})?")
# The second form is for `key:value`, and for the full-width colon that Japanese input gives.
_KEY = re.compile(
    r"""^(?:["']?(\w[\w ./-]{0,99})["']?:(?=\s)|([A-Za-z][A-Za-z0-9_-]*)[:\uff1a](?!//))""", re.MULTILINE
)
# Quoted text, a block or an alias. These are meant as YAML, so a fault in one is not taken for plain text.
_YAML_SYNTAX = re.compile(r"""["'|>]|\*[\w-]+$""")
# In "Posts to #general", YAML takes the end for a comment. In "!Urgent mail", it takes the start for a tag.
_TEXT_THAT_YAML_DROPS = re.compile(r"\A![^!]|\S[ \t]+#[^\s#]")


class _Field(NamedTuple):
    key: str
    value: Any
    line: int


@dataclass(frozen=True, slots=True)
class _Entry:
    """A top-level key, and what is written between it and the next."""

    key: str
    source: str  # with the key
    written: str  # without the key, or comment lines at the margin
    line: int


def parse(text: str) -> JsonObject:
    # Text pasted from a web page has no-break spaces, which YAML does not take for spaces.
    start = re.sub(r"\r\n?", "\n", text.lstrip()[:_MAX_CHARS]).replace("\xa0", " ")
    if not (fenced := _FENCED.match(start)):
        raise InvalidRequest(
            "SKILL.md must begin with YAML frontmatter between two lines of ---,"
            f" of at most {_MAX_CHARS} characters."
        )
    fields = _fields(textwrap.dedent(fenced[1]))
    used = {key: _required(key, [field for field in fields if field.key == key]) for key in REQUIRED}
    return _mapping((field.key, field.value) for field in fields) | used


def _fields(source: str) -> list[_Field]:
    entries = {entry.line: entry for entry in _entries(source)}
    try:
        fields = _load(source, _FIRST_LINE)
    except InvalidRequest:
        first = _KEY.search(source)
        if first is None:
            raise
        fields = _load(source[: first.start()], _FIRST_LINE)
        fields += [field for entry in entries.values() for field in _load_alone(entry)]
    return [_as_meant(field, entries.get(field.line)) for field in fields]


def _entries(source: str) -> Iterator[_Entry]:
    keys, line, counted = list(_KEY.finditer(source)), _FIRST_LINE, 0
    for key, end in zip(keys, [*(key.start() for key in keys[1:]), len(source)], strict=False):
        line, counted = line + source.count("\n", counted, key.start()), key.start()
        written = re.sub(r"\n#.*", "", source[key.end() : end]).strip()
        yield _Entry((key[1] or key[2]).strip(), source[key.start() : end], written, line)


def _load_alone(entry: _Entry) -> list[_Field]:
    # The parser's time is quadratic in a line's open brackets, and here it would be spent for every key.
    brackets = max(line.count("[") + line.count("{") for line in entry.source.split("\n"))
    if brackets > _MAX_BRACKETS and not (entry.key in REQUIRED and _YAML_SYNTAX.match(entry.written)):
        return [_as_text(entry) if entry.key in REQUIRED else _as_written(entry)]
    try:
        # The parser takes no tab as indentation, or around a value.
        return _load(entry.source.replace("\t", "  "), entry.line)
    except InvalidRequest:
        if entry.key not in REQUIRED:
            return [_as_written(entry)]
        if _YAML_SYNTAX.match(entry.written) or (entry.key == "name" and "\n" in entry.written):
            raise
        return [_as_text(entry)]


def _as_meant(field: _Field, entry: _Entry | None) -> _Field:
    """Undoes what valid YAML does to plain text against its author's intent."""
    if entry is None or _YAML_SYNTAX.match(entry.written):
        return field
    if field.key == "name" and type(field.value) in (int, float):
        return field._replace(value=entry.written.split()[0])
    is_text = isinstance(field.value, str)
    if field.key == "description" and is_text and _TEXT_THAT_YAML_DROPS.search(entry.written):
        return _as_text(entry)
    return field


def _as_written(entry: _Entry) -> _Field:
    return _Field(entry.key, entry.written.replace("\0", "\ufffd"), entry.line)


def _as_text(entry: _Entry) -> _Field:
    """Goes through a folded block, which joins the lines and checks their characters."""
    lines = "".join(f"  {line.strip()}\n" for line in entry.written.split("\n"))
    return _load(f"{entry.key}: >-\n{lines}", entry.line - 1)[0]._replace(line=entry.line)


def _required(key: str, given: list[_Field]) -> str:
    for field in given:
        if field.value != given[0].value:
            raise _refusal(f"has a second {key}, on line {field.line}")
    value = given[0].value if given else None
    if not isinstance(value, str) or not 0 < len(value.strip()) <= REQUIRED[key]:
        raise _refusal(f"needs a {key}: text of 1 to {REQUIRED[key]} characters")
    return value.strip()


def _load(source: str, first_line: int) -> list[_Field]:
    events = yaml.parse(source, yaml.BaseLoader)
    try:
        first = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
        if first is None:
            return []
        if not isinstance(first, yaml.MappingStartEvent):
            raise _refusal(f'is not valid YAML, on line {first_line}: expected "key: value"')
        fields = [field._replace(line=first_line + field.line) for field in _pairs(events, 1)]
        if any(isinstance(event, yaml.NodeEvent) for event in events):
            raise _refusal("is more than one YAML document")
    except yaml.MarkedYAMLError as error:
        # An unclosed quote is found only at the end, so the line where it opens is the one to show.
        mark = error.context_mark if "scanning" in (error.context or "") else None
        mark = mark or error.problem_mark
        line = f", on line {first_line + mark.line}" if mark else ""
        raise _refusal(f"is not valid YAML{line}: {error.problem}") from None
    except (yaml.YAMLError, ValueError, OverflowError):
        raise _refusal("has a character that YAML does not allow") from None
    return fields


def _pairs(events: Iterator[yaml.Event], depth: int) -> Iterator[_Field]:
    while not isinstance(event := next(events), yaml.CollectionEndEvent):
        if isinstance(key := _value(event, events, depth), list | dict):
            raise _refusal("has a key that is not text")
        line = event.start_mark.line if event.start_mark else 0
        yield _Field(
            key if isinstance(key, str) else json.dumps(key), _value(next(events), events, depth), line
        )


def _value(event: yaml.Event, events: Iterator[yaml.Event], depth: int) -> Any:
    """Builds a value from parser events, so that no alias is expanded and only JSON's types are made."""
    if isinstance(event, yaml.AliasEvent):
        raise _refusal("uses a YAML alias (*name). Write the value out")
    if isinstance(event, yaml.ScalarEvent):
        if "\0" in event.value:
            raise _refusal("has a character that YAML does not allow")
        if event.style is None and _JSON_LITERAL.fullmatch(event.value):
            return json.loads(event.value)
        # Joins the two escapes that JSON writers give for an emoji. Half of a pair raises a ValueError.
        return event.value.encode("utf-16", "surrogatepass").decode("utf-16")
    if depth == _MAX_DEPTH:
        raise _refusal(f"nests more than {_MAX_DEPTH} deep")
    if isinstance(event, yaml.MappingStartEvent):
        return _mapping((field.key, field.value) for field in _pairs(events, depth + 1))
    items = []
    while not isinstance(child := next(events), yaml.CollectionEndEvent):
        items.append(_value(child, events, depth + 1))
    return items


def _mapping(pairs: Iterable[tuple[str, Any]]) -> JsonObject:
    """A key that is given more than once gets a list of its values."""
    given: dict[str, list[Any]] = {}
    for key, value in pairs:
        given.setdefault(key, []).append(value)
    return {key: values if len(values) > 1 else values[0] for key, values in given.items()}


def _refusal(cause: str) -> InvalidRequest:
    return InvalidRequest(f"The frontmatter of SKILL.md {cause}.")
