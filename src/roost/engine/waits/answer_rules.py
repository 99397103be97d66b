"""Reads an answer by its question's rules."""

import math
import re
import unicodedata
from collections.abc import Sized
from contextlib import suppress
from datetime import date, datetime

from roost.protocol.forms import Rules

_NUMBER = r"[+-]?(\d{1,100}(\.\d*)?|\.\d+)(e[+-]?\d+)?"
_MOST_NORMALIZED_CHARS = 1000
_FORMATS = {
    "integer": (r"[+-]?\d{1,100}", "a whole number, such as 1200"),
    "number": (_NUMBER, "a number, such as 1200.5"),
    "email": (r"[^\s@]+@[^\s@.]+(\.[^\s@.]+)*", "an email address"),
    "uri": (r"[a-z][a-z0-9+.-]*:\S+", "a full address, such as https://example.com"),
    "date": (r"\d{4}-\d\d-\d\d", "a date, such as 2027-03-04"),
    "date-time": (
        r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)",
        "a time with its offset, such as 2027-03-04T15:00:00+09:00",
    ),
}


class Broken(Exception):
    """The message completes "The answer ..."."""


def read_text(rules: Rules, text: str) -> str | int | float:
    value = _formatted(rules.format, text) if rules.format else text
    if isinstance(value, str):
        check_length(rules, value, "characters")
    else:
        _check_range(value, rules.minimum, rules.maximum, "must be {}.")
    return value


def check_length(rules: Rules, value: Sized, unit: str) -> None:
    _check_range(len(value), rules.min_length, rules.max_length, f"must have {{}} {unit}.")


def _check_range(number: float, least: float | None, most: float | None, sentence: str) -> None:
    if least is not None and number < least:
        raise Broken(sentence.format(f"at least {least}"))
    if most is not None and number > most:
        raise Broken(sentence.format(f"at most {most}"))


def _formatted(format: str, text: str) -> str | int | float:
    pattern, wanted = _FORMATS[format]
    # A Japanese keyboard gives full-width digits and signs. Normalizing a long run of marks takes minutes.
    if format != "uri" and len(text) <= _MOST_NORMALIZED_CHARS:
        text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    if re.fullmatch(pattern, text := text.strip(), re.ASCII | re.IGNORECASE):
        with suppress(ValueError):
            match format:
                case "integer" | "number" if text.lstrip("+-").isdigit():
                    return int(text)
                case "number" if math.isfinite(float(text)):
                    return float(text)
                case "date":
                    return date.fromisoformat(text).isoformat()
                case "date-time":
                    return datetime.fromisoformat(text.upper()).isoformat()
                case "email" | "uri":
                    return text
    raise Broken(f"must be {wanted}.")
