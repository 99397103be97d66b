"""Checks a call's arguments against a JSON Schema that someone else wrote."""

from functools import lru_cache
from itertools import islice
from typing import Any

import jsonschema_rs
import orjson

from roost.engine.tools import Tool
from roost.protocol.base import JsonObject
from roost.tools.source import Failure

# Only a pattern with look-around or back-references backtracks; the others run in linear time.
_PATTERNS = jsonschema_rs.FancyRegexOptions(backtrack_limit=20_000)
_OLDER_DRAFTS = ("http://json-schema.org/draft-07/schema#", "http://json-schema.org/draft-04/schema#")


def refusal(schema: JsonObject, arguments: JsonObject) -> str | None:
    try:
        found = _faults(schema, arguments, "arguments")
    except (Failure, ValueError) as error:
        return f"The arguments could not be checked, so the tool did not run. {error}"
    if not found:
        return None
    lines = (f"- {fault}" for fault in found)
    return "\n".join(["The arguments do not fit the tool's schema, so it did not run:", *lines])


def faults_for(tool: Tool, arguments: JsonObject) -> list[str]:
    return faults(tool.original_schema or tool.parameters, arguments, "arguments")


def faults(schema: JsonObject, value: Any, name: str) -> list[str]:
    """The first few ways in which `value`, which is called `name`, breaks the schema."""
    try:
        return _faults(schema, value, name)
    except (Failure, ValueError) as error:
        return [f"{name} could not be checked. {error}"]


def _faults(schema: JsonObject, value: Any, name: str) -> list[str]:
    errors = islice(validator(orjson.dumps(schema)).iter_errors(value), 5)
    return [f"{_path(error) or name}: {_clipped(error.message)}" for error in errors]


@lru_cache(maxsize=512)
def validator(schema_json: bytes) -> jsonschema_rs.Validator:
    """Raises Failure for a schema that is valid in no draft."""
    schema = orjson.loads(schema_json)
    errors = []
    # Many servers write an older draft, and name none or the wrong one.
    for reading in (schema, *({**schema, "$schema": draft} for draft in _OLDER_DRAFTS)):
        try:
            return jsonschema_rs.validator_for(
                reading, offline=True, validate_formats=False, pattern_options=_PATTERNS
            )
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            errors.append(str(error).partition("\n")[0])
    raise Failure(f"Its input schema is not valid JSON Schema: {_clipped(errors[0])}")


def check_current_draft(schema: JsonObject) -> None:
    try:
        jsonschema_rs.Draft202012Validator(schema, offline=True, pattern_options=_PATTERNS)
    except (ValueError, jsonschema_rs.ReferencingError):
        raise Failure("Its input schema cannot be put in the form that models take.") from None


def _path(error: jsonschema_rs.ValidationError) -> str:
    return _clipped(".".join(map(str, error.instance_path)))


def _clipped(text: str) -> str:
    # A message begins with the value, which may be long, and ends with what is wrong with it.
    return text if len(text) <= 400 else f"{text[:150]} … {text[-250:]}"
