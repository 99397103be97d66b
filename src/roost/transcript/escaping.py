"""Makes text safe to print in a terminal. Control characters are shown as JSON escapes, so none is hidden."""

import json
import re
from collections.abc import Mapping

# Control characters except tab and newline; line separators; direction overrides; lone surrogates.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_controls(text: str) -> str:
    return _CONTROLS.sub(lambda found: _escape(found[0]), text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return re.sub(r"[\n\t]+", " ", escape_controls(text))


def escape_invisible(line: str) -> str:
    """For what a person approves: invisible characters are shown too."""
    return "".join(each if each.isprintable() or each == "\u3000" else _escape(each) for each in line)


def json_text(value: object, indent: int | None = None) -> str:
    """JSON that is safe to print.

    It parses back to `value`, since control characters occur only in strings.
    """
    return escape_controls(json.dumps(value, ensure_ascii=False, indent=indent))


def brief(arguments: Mapping[str, object], most: int = 200) -> str:
    text = json_text(arguments) if arguments else ""
    return text if len(text) <= most else text[:most] + "…"


def _escape(character: str) -> str:
    return "\\u007f" if character == "\x7f" else json.dumps(character)[1:-1]
