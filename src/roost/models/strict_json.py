"""Reads a provider's JSON into values that can be stored and sent on unchanged."""

import json
import math
import re
from typing import Any

import orjson
from pydantic_core import from_json

from roost.protocol.base import JsonObject

# What models and gateways write for a call with no arguments. Some repeat `{}`, or encode it twice.
_NO_ARGUMENTS = re.compile(r'("?)(|null|None|undefined|\[\s*\]|\(\)|(\{\s*\}\s*){1,8})\1')
_CONTEXT_CHARS = 40


def fix_surrogates(text: str) -> str:
    """Joins the halves of surrogate pairs, and puts U+FFFD for a half that has no partner."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def fix_surrogates_in(value: JsonObject) -> JsonObject:
    fixed: JsonObject = orjson.loads(fix_surrogates(json.dumps(value, ensure_ascii=False)))
    return fixed


def parse(data: bytes | bytearray) -> Any:
    """Any JSON value, whose strings may still need `fix_surrogates`. ValueError if there is none."""
    try:
        return from_json(data)  # not orjson, which turns a long integer into a float
    except ValueError:
        # Only this slower parser takes half a surrogate pair, whose partner may be in the next event.
        try:
            return json.loads(data.decode(errors="replace"))
        except RecursionError:
            raise ValueError("nested too deeply") from None


def parse_arguments(text: str, max_depth: int) -> JsonObject:
    """A call's arguments. The ValueError completes the sentence "The arguments ..."."""
    if _NO_ARGUMENTS.fullmatch(text.strip()):
        return {}
    too_deep = ValueError(f"are nested more than {max_depth} levels deep")
    try:
        value = json.loads(text, parse_int=_integer, parse_float=_finite, parse_constant=_finite)
    except json.JSONDecodeError as error:
        near = text[max(error.pos - _CONTEXT_CHARS, 0) : error.pos + _CONTEXT_CHARS]
        raise ValueError(f"are not valid JSON ({error}, near `{near}`)") from None
    except RecursionError:
        raise too_deep from None
    if not isinstance(value, dict):
        raise ValueError("are not a JSON object")
    level: list[Any] = [value]
    for _ in range(max_depth):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return fix_surrogates_in(value)
    raise too_deep


def _integer(digits: str) -> int:
    # Past 64 bits, JSON readers between here and the tool would round it.
    if len(digits) > 20 or not -(2**63) <= int(digits) < 2**64:
        raise ValueError("hold an integer too large to pass on exactly")
    return int(digits)


def _finite(digits: str) -> float:
    if not math.isfinite(number := float(digits)):
        raise ValueError("hold a number that is not finite")
    return number
