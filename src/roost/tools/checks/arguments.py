"""Checks a call's arguments against a JSON Schema that someone else wrote."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

import jsonschema_rs
import orjson

from roost.engine.tools import Tool
from roost.protocol.base import JsonObject
from roost.tools.checks import validation
from roost.tools.checks.checker import Checker
from roost.tools.failure import Failure

# With only these keywords, each part of a schema is applied at most once to each part of a value.
_SIMPLE_KEYWORDS = frozenset(
    {
        *("type", "required", "enum", "const", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
        *("minLength", "maxLength", "minItems", "maxItems"),
        *("$schema", "title", "description", "default", "examples", "format"),
    }
)
_MAX_SIMPLE_BYTES = 8192
_MAX_SIMPLE_PARTS = 300
_MAX_SIMPLE_WORK = 200_000  # the parts of the schema, times the bytes of the value


async def refusal(checker: Checker, schema: JsonObject, arguments: JsonObject) -> str | None:
    try:
        found = await _faults(checker, schema, arguments, "arguments")
    except Failure as failure:
        return f"The arguments could not be checked, so the tool did not run. {failure}"
    if not found:
        return None
    lines = (f"- {fault}" for fault in found)
    return "\n".join(["The arguments do not fit the tool's schema, so it did not run:", *lines])


async def faults_for(checker: Checker, tool: Tool, arguments: JsonObject) -> list[str]:
    return await faults(checker, tool.schema_to_check, arguments, "arguments")


async def faults(checker: Checker, schema: JsonObject, value: Any, name: str) -> list[str]:
    """The first few ways in which `value` breaks the schema. `name` is what the messages call it."""
    try:
        return await _faults(checker, schema, value, name)
    except Failure as failure:
        return [f"{name} could not be checked. {failure}"]


async def _faults(checker: Checker, schema: JsonObject, value: Any, name: str) -> list[str]:
    schema_json = orjson.dumps(schema)
    if _fits_simply(schema_json, value):
        return []
    found: list[str] = await checker.run("faults", schema_json, value, name)
    return found


def _fits_simply(schema_json: bytes, value: Any) -> bool:
    """Accepts the usual call without a child process. False means only that a child must decide."""
    if len(schema_json) > _MAX_SIMPLE_BYTES:
        return False
    parts = schema_json.count(b",") + schema_json.count(b"{") + schema_json.count(b"[")
    with suppress(Failure, ValueError, orjson.JSONEncodeError):
        if parts <= _MAX_SIMPLE_PARTS and parts * len(orjson.dumps(value)) <= _MAX_SIMPLE_WORK:
            compiled = _simple_validator(schema_json)
            return compiled is not None and compiled.is_valid(value)
    return False


@lru_cache(maxsize=256)
def _simple_validator(schema_json: bytes) -> jsonschema_rs.Validator | None:
    return validation.validator(schema_json) if _is_simple(orjson.loads(schema_json)) else None


def _is_simple(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return isinstance(schema, bool)
    children: list[Any] = []
    for keyword, value in schema.items():
        match keyword, value:
            case "properties", dict():
                children += value.values()
            case "anyOf", list():
                children += value
            case "items" | "additionalProperties", _:
                children.append(value)
            case _ if keyword not in _SIMPLE_KEYWORDS:
                return False
    return all(map(_is_simple, children))
