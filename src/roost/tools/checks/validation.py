"""Validates a value against a JSON Schema. The input decides the cost, so call this through `checker`."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import jsonschema_rs
import orjson

from roost.tools.failure import Failure

# Only a pattern with look-around or back-references backtracks. The library's own size limit, 10 MiB, would
# call `^#\p{L}{1,255}$` invalid, so it is raised above what `pattern_costs` allows.
_PATTERNS = jsonschema_rs.FancyRegexOptions(backtrack_limit=20_000, size_limit=128 * 1024 * 1024)
_OLDER_DRAFTS = ("http://json-schema.org/draft-07/schema#", "http://json-schema.org/draft-04/schema#")


def faults(schema_json: bytes, value: Any, name: str) -> Iterator[list[str]]:
    """Yields how `value` breaks the schema: first roughly, and then in detail. `name` is what to call it.

    The details can take time and memory that are exponential in the value's depth, even where the answer
    itself takes a millisecond.
    """
    compiled = validator(schema_json)
    if compiled.is_valid(value):
        yield []
        return
    yield [
        f"{name}: some part breaks the schema, and the value is too large or deeply nested to say which."
        " Check the type of each value, or send a simpler one."
    ]
    errors = islice(compiled.iter_errors(value), 5)
    if details := [f"{_path(error) or name}: {_clipped(error.message)}" for error in errors]:
        yield details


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


def check_current_draft(schema: dict[str, Any]) -> None:
    try:
        jsonschema_rs.Draft202012Validator(schema, offline=True, pattern_options=_PATTERNS)
    except (ValueError, jsonschema_rs.ReferencingError):
        raise Failure("Its input schema cannot be put in the form that models take.") from None


def load_drafts() -> None:
    """Compiles each draft's meta-schema now. The library would do it at first use, in every fork."""
    for schema in ({}, *({"$schema": draft} for draft in _OLDER_DRAFTS)):
        validator(orjson.dumps(schema))


def _path(error: jsonschema_rs.ValidationError) -> str:
    return _clipped(".".join(map(str, error.instance_path)))


def _clipped(text: str) -> str:
    # A message begins with the value, which may be long, and ends with what is wrong with it.
    return text if len(text) <= 400 else f"{text[:150]} … {text[-250:]}"
