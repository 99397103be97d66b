"""A request's query and body, checked against what its route declares. An unknown name is refused."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter, ValidationError

from roost.protocol.base import JsonObject
from roost.protocol.errors import InvalidRequest

MAX_PROBLEMS = 5
MAX_NAME_CHARS = 80

Step = str | int

# Pydantic's own words for these quote the input, which may be a secret, or name Python's types.
_WORDING = {
    "missing": "is required",
    "uuid_parsing": "must be a UUID",
    "uuid_type": "must be a UUID",
    "dict_type": "must be an object",
    "model_type": "must be an object",
    "model_attributes_type": "must be an object",
    "union_tag_invalid": "{discriminator} must be one of {expected_tags}",
    "union_tag_not_found": "{discriminator} is required",
    "value_error": "{error}",
}


def check_query(
    pairs: Iterable[tuple[str, str]], single: Collection[str], lists: Collection[str], maps: Collection[str]
) -> None:
    """`lists` may be repeated, and `maps` are written as `name[key]=value`."""
    seen: dict[str, str] = {}
    for name, value in pairs:
        if name in single:
            if seen.setdefault(name, value) != value:
                raise InvalidRequest(f"{name}: is given twice, with different values")
        elif name not in lists and name.partition("[")[0] not in maps:
            name = name[:MAX_NAME_CHARS]
            spelled_as_maps = (f"{each}[{name.partition('.')[2] or 'key'}]" for each in maps)
            hint = _hint(name, [*single, *lists, *spelled_as_maps])
            raise InvalidRequest(f"{name}: is not a known parameter ({hint})")


class BodyType:
    def __init__(self, annotation: Any) -> None:
        self._adapter: TypeAdapter[Any] = TypeAdapter(annotation)

    def validate(self, body: Any) -> Any:
        try:
            # The same types read stored rows and a newer server's answers, where extras are fine.
            return self._adapter.validate_python(body, extra="forbid")
        except ValidationError as error:
            problems = error.errors(include_url=False, include_input=False)
        # A misspelt field is also reported as missing, and the misspelling says more.
        problems.sort(key=lambda problem: problem["type"] != "extra_forbidden")
        raise InvalidRequest("; ".join(self._describe(each, body) for each in problems[:MAX_PROBLEMS]))

    def _describe(self, problem: Mapping[str, Any], body: Any) -> str:
        steps = _steps_in(body, problem["loc"], absent_field=problem["type"] == "missing")
        if problem["type"] != "extra_forbidden":
            return describe(problem, steps, "body")
        known = self._fields_at(steps[:-1], body)
        return f"{_dotted(steps)}: is not a known field ({_hint(str(steps[-1])[:MAX_NAME_CHARS], known)})"

    @cached_property
    def _schema(self) -> JsonObject:
        return self._adapter.json_schema()

    def _fields_at(self, steps: Sequence[Step], value: Any) -> list[str]:
        schemas = list(self._forms(self._schema, value))
        for step in steps:
            value = value[step]
            inner = (_schema_of_part(schema, step) for schema in schemas)
            schemas = [form for schema in inner for form in self._forms(schema, value)]
        return list(dict.fromkeys(name for schema in schemas for name in schema.get("properties", ())))

    def _forms(self, schema: JsonObject, value: Any) -> Iterator[JsonObject]:
        """The members of a union whose tag `value` has, or else the schema itself."""
        if reference := schema.get("$ref"):
            yield from self._forms(self._schema["$defs"][reference.rpartition("/")[2]], value)
        elif members := schema.get("anyOf") or schema.get("oneOf"):
            for member in members:
                yield from self._forms(member, value)
        elif not isinstance(value, dict) or all(
            value.get(name, field["const"]) == field["const"]
            for name, field in schema.get("properties", {}).items()
            if "const" in field
        ):
            yield schema


def describe(problem: Mapping[str, Any], steps: Sequence[Step], source: str) -> str:
    """One of Pydantic's errors, for whoever sent the request."""
    wording = _WORDING.get(problem["type"])
    message = wording.format_map(problem.get("ctx", {})) if wording else problem["msg"]
    return f"{_dotted(steps) or source}: {message}"


def _hint(name: str, known: Sequence[str]) -> str:
    if nearest := get_close_matches(name.lower(), known, n=1):
        return f"did you mean {nearest[0]}?"
    return f"known here: {', '.join(known) or 'none'}"


def _schema_of_part(schema: JsonObject, step: Step) -> JsonObject:
    part = schema.get("items") if isinstance(step, int) else schema.get("properties", {}).get(step)
    return part or {}


def _dotted(steps: Sequence[Step]) -> str:
    parts = (f"[{step}]" if isinstance(step, int) else f".{step[:MAX_NAME_CHARS]}" for step in steps)
    return "".join(parts).removeprefix(".")


def _steps_in(value: Any, steps: Sequence[Step], *, absent_field: bool) -> list[Step]:
    """Pydantic's path also names the branches of unions, which the sender never wrote."""
    written: list[Step] = []
    for step in steps[:-1] if absent_field else steps:
        if (isinstance(value, dict) and step in value) or (isinstance(value, list) and isinstance(step, int)):
            written.append(step)
            value = value[step]  # type: ignore[index]
    return [*written, steps[-1]] if absent_field else written
