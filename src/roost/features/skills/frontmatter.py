"""The YAML at the top of a SKILL.md, as JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from roost.protocol.base import JsonObject
from roost.protocol.errors import InvalidRequest

_MAX_CHARS = 32 * 1024
_MAX_DEPTH = 16
_REQUIRED = {"name": 200, "description": 4096}
_FENCED = re.compile(r"---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_JSON_LITERAL = re.compile(r"true|false|null|-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,15})?")
_BARE_DESCRIPTION = re.compile(r"^description:[ \t]+(?=[^\s\"'|>])", re.MULTILINE)


def parse(text: str) -> JsonObject:
    # Text pasted from a web page has no-break spaces, which YAML does not take for spaces.
    start = re.sub(r"\r\n?", "\n", text.lstrip()[:_MAX_CHARS]).replace("\xa0", " ")
    if not (fenced := _FENCED.match(start)):
        raise InvalidRequest(
            "SKILL.md must begin with YAML frontmatter between two lines of ---,"
            f" of at most {_MAX_CHARS} characters."
        )
    try:
        frontmatter = _load(fenced[1])
    except InvalidRequest as refusal:
        # "description: Use when: ..." is not YAML, but it is common and other agents take it.
        try:
            frontmatter = _load(_BARE_DESCRIPTION.sub("description: >-\n  ", fenced[1]))
        except InvalidRequest:
            raise refusal from None
    for key, most in _REQUIRED.items():
        value = frontmatter.get(key) if isinstance(frontmatter, dict) else None
        if not isinstance(value, str) or not 0 < len(value.strip()) <= most:
            raise _refusal(f"needs a {key}: text of 1 to {most} characters")
        frontmatter[key] = value.strip()
    return dict(frontmatter)


def _load(source: str) -> Any:
    events = yaml.parse(source, yaml.BaseLoader)
    try:
        first = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
        value = first and _value(first, events, 0)
        if any(isinstance(event, yaml.NodeEvent) for event in events):
            raise _refusal("is more than one YAML document")
    except yaml.MarkedYAMLError as error:
        line = f", on line {error.problem_mark.line + 2}" if error.problem_mark else ""
        raise _refusal(f"is not valid YAML{line}: {error.problem}") from None
    except (yaml.YAMLError, ValueError, OverflowError):
        raise _refusal("has a character that YAML does not allow") from None
    return value


def _value(event: yaml.Event, events: Iterator[yaml.Event], depth: int) -> Any:
    """Builds a value from parser events, so that no alias is expanded and only JSON's types are made."""
    if isinstance(event, yaml.AliasEvent):
        raise _refusal("uses a YAML alias (*name). Write the value out")
    if isinstance(event, yaml.ScalarEvent):
        if re.search(r"[\x00\ud800-\udfff]", event.value):
            raise _refusal("has a character that YAML does not allow")
        is_literal = event.style is None and _JSON_LITERAL.fullmatch(event.value)
        return json.loads(event.value) if is_literal else event.value
    if depth == _MAX_DEPTH:
        raise _refusal(f"nests more than {_MAX_DEPTH} deep")
    items = []
    while not isinstance(child := next(events), yaml.CollectionEndEvent):
        items.append(_value(child, events, depth + 1))
    if isinstance(event, yaml.SequenceStartEvent):
        return items
    if any(isinstance(key, list | dict) for key in items[::2]):
        raise _refusal("has a key that is not text")
    keys = [key if isinstance(key, str) else json.dumps(key) for key in items[::2]]
    return dict(zip(keys, items[1::2], strict=True))


def _refusal(cause: str) -> InvalidRequest:
    return InvalidRequest(f"The frontmatter of SKILL.md {cause}.")
