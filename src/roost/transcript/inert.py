"""Text that cannot act on a terminal. What would is shown as its JSON escape, so nothing is hidden."""

import json
import re
from collections.abc import Mapping

# Controls but for tab and newline; line separators; overrides of the text's direction; lone surrogates.
_ACTIVE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    return _ACTIVE.sub(lambda found: _escape(found[0]), text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return re.sub(r"[\n\t]+", " ", inert(text))


def exact(line: str) -> str:
    """For what a person approves: invisible characters are shown too."""
    return "".join(each if each.isprintable() or each == "\u3000" else _escape(each) for each in line)


def json_text(value: object, indent: int | None = None) -> str:
    """It parses back to `value`, since only a string can hold what `inert` escapes."""
    return inert(json.dumps(value, ensure_ascii=False, indent=indent))


def brief(arguments: Mapping[str, object], most: int = 200) -> str:
    text = json_text(arguments) if arguments else ""
    return text if len(text) <= most else text[:most] + "…"


def _escape(character: str) -> str:
    return "\\u007f" if character == "\x7f" else json.dumps(character)[1:-1]
