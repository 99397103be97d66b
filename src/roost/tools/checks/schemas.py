"""Rewrites a tool's input schema into one that every provider accepts.

The rewritten schema only guides the model, and may admit more than the original. Arguments are
checked against the original. The input decides the cost, so call this through `schema_checks`.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import unquote

import orjson

from roost.tools.checks.validation import check_current_draft, validator
from roost.tools.failure import Failure

JsonObject = dict[str, Any]  # importing the protocol's would slow the start of the checker's process

_MAX_GROWTH = 4  # each reference copies its target, so a small schema could become a huge one
_MAX_DEPTH = 48
_MAX_APPLIED = 2000

_BRANCHES = ("allOf", "anyOf", "oneOf")
_SAME_VALUE = (*_BRANCHES, "not", "if", "then", "else", "dependentSchemas", "dependencies")
_HOLDS_LIST = (*_BRANCHES, "prefixItems")
_HOLDS_MAP = ("properties", "patternProperties", "dependentSchemas", "dependencies")
_HOLDS_ONE = (
    *("items", "additionalItems", "unevaluatedItems", "contains", "not", "if", "then", "else"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames", "contentSchema"),
)
_HOLDS_ITEMS = ("items", "prefixItems", "additionalItems")
_ALLOWS_OTHERS = ("additionalProperties", "patternProperties", "unevaluatedProperties")
_DROPPED = ("$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$defs", "definitions")
_KEPT_AT_ROOT = ("title", "description", "additionalProperties", "patternProperties")
_PROPERTY_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")  # Anthropic's rule


def check_schema(schema_json: bytes) -> None:
    """Raises Failure unless values can be checked against it."""
    schema = orjson.loads(schema_json)
    if _nests_beyond(schema, _MAX_DEPTH):
        raise Failure("Its input schema is nested too deeply.")
    _check_reference_expansion(schema)
    validator(schema_json)


def adapt(schema_json: bytes) -> tuple[JsonObject, JsonObject | None]:
    """Returns the schema for the model, and the original if that differs. Raises Failure."""
    original = orjson.loads(schema_json)
    if not isinstance(original, dict) or not _admits(original, "object"):
        raise Failure("Its input schema does not describe an object.")
    check_schema(schema_json)
    try:
        shown = _Rewriter(original).rewritten()
        if len(orjson.dumps(shown)) > _MAX_GROWTH * len(schema_json) + 4096:
            raise Failure(f"Its input schema grows over {_MAX_GROWTH} times in the form that models take.")
        check_current_draft(shown)
    except RecursionError:
        raise Failure("Its input schema is nested too deeply.") from None
    except (TypeError, AttributeError):
        # A draft ignores the keywords of other drafts, so those may hold anything.
        raise Failure("Its input schema is not valid JSON Schema.") from None
    unchanged = shown == {key: value for key, value in original.items() if key != "$schema"}
    return shown, None if unchanged else original


def undeclared(root: JsonObject, path: Sequence[str | None]) -> tuple[int, list[str]] | None:
    """The position of the first name in `path` that the schema lacks, and the names that it has there.

    None in the path is any item. An object that lists no properties, or allows others, has every name.
    """
    holders: list[Any] = [root]
    for depth, step in enumerate(path):
        parts = _applied(root, holders)
        if step is None:
            holders = [child for part in parts for key, child in _children(part) if key in _HOLDS_ITEMS]
            continue
        declared = [part["properties"] for part in parts if isinstance(part.get("properties"), dict)]
        if not (holders := [properties[step] for properties in declared if step in properties]):
            names = [name for properties in declared for name in properties]
            names += [
                name for part in parts if isinstance(part.get("required"), list) for name in part["required"]
            ]
            is_open = any(part.get(key, False) is not False for part in parts for key in _ALLOWS_OTHERS)
            is_closed = any(part.get("additionalProperties") is False for part in parts)
            lists_names = is_closed or any(declared)
            return (depth, names) if lists_names and not is_open and step not in names else None
    return None


def _applied(root: JsonObject, schemas: list[Any]) -> list[JsonObject]:
    """These schemas, and all that they may apply to the same value."""
    found: dict[int, JsonObject] = {}
    waiting = list(schemas)
    while waiting:
        if isinstance(schema := waiting.pop(), dict) and id(schema) not in found:
            found[id(schema)] = schema
            waiting += [_target(root, schema["$ref"])] if "$ref" in schema else []
            waiting += [child for key, child in _children(schema) if key in _SAME_VALUE]
    return list(found.values())


def _nests_beyond(value: Any, depth: int) -> bool:
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth < 0 or any(_nests_beyond(child, depth - 1) for child in children)


def _admits(schema: JsonObject, kind: str) -> bool:
    declared = schema.get("type", kind)
    return kind in declared if isinstance(declared, list) else bool(declared == kind)


def _target(root: JsonObject, reference: Any) -> Any:
    if not isinstance(reference, str) or not re.match(r"#(/|$)", reference):
        raise Failure("Its input schema has a $ref that is not a pointer into the schema itself.")
    node: Any = root
    try:
        for step in unquote(reference).split("/")[1:]:
            node = node[int(step) if isinstance(node, list) else step.replace("~1", "/").replace("~0", "~")]
    except (LookupError, TypeError, ValueError):
        raise Failure(f"Its input schema refers to {reference[:80]!r}, which it does not contain.") from None
    return node


def _children(schema: JsonObject) -> Iterator[tuple[str, Any]]:
    for key, value in schema.items():
        if key in _HOLDS_MAP and isinstance(value, dict):
            yield from ((key, child) for child in value.values())
        elif key in _HOLDS_LIST or key in _HOLDS_ONE:
            yield from ((key, child) for child in (value if isinstance(value, list) else [value]))


def _check_reference_expansion(root: JsonObject) -> None:
    """A few lines of references can apply billions of schemas to one value, or loop for ever."""
    counts: dict[int, int] = {}
    waiting = [root]

    def applied(schema: Any, depth: int) -> int:
        if not isinstance(schema, dict):
            return 1
        if "$dynamicRef" in schema or "$recursiveRef" in schema:
            raise Failure("Its input schema has a dynamic reference.")
        if id(schema) not in counts and depth <= _MAX_DEPTH:
            same_value = [_target(root, schema["$ref"])] if "$ref" in schema else []
            for key, child in _children(schema):
                (same_value if key in _SAME_VALUE else waiting).append(child)
            counts[id(schema)] = 1 + sum(applied(child, depth + 1) for child in same_value)
        if depth > _MAX_DEPTH or counts[id(schema)] > _MAX_APPLIED:
            raise Failure("Its input schema is too complex to check arguments against.")
        return counts[id(schema)]

    while waiting:
        applied(waiting.pop(), 0)


class _Rewriter:
    def __init__(self, root: JsonObject) -> None:
        self._root = root
        self._names: dict[str, str] = {}
        self._definitions: JsonObject = {}

    def rewritten(self) -> JsonObject:
        """Providers want a plain object at the root: no allOf, anyOf, oneOf, not, enum or $ref."""
        properties, required = self._members(self._root)
        flat = {key: self._root[key] for key in _KEPT_AT_ROOT if key in self._root}
        flat |= {"type": "object", "properties": properties}
        if required or "required" in self._root:
            flat["required"] = required
        shown = self._rewrite(flat)
        return shown | {"$defs": self._definitions} if self._definitions else shown

    def _members(self, schema: Any) -> tuple[JsonObject, list[str]]:
        """Every property that some branch allows, and those that all branches require."""
        if not isinstance(schema, dict):
            return {}, []
        properties, required = dict(schema.get("properties", {})), list(schema.get("required", []))
        referred = [_target(self._root, schema["$ref"])] if "$ref" in schema else []
        for part in [*referred, *schema.get("allOf", [])]:
            more, needed = self._members(part)
            properties |= {name: value for name, value in more.items() if name not in properties}
            required += needed
        for keyword in ("anyOf", "oneOf"):
            branches = [self._members(branch) for branch in schema.get(keyword, [])]
            for name in dict.fromkeys(name for more, _ in branches for name in more):
                forms = list(
                    {orjson.dumps(more[name]): more[name] for more, _ in branches if name in more}.values()
                )
                properties.setdefault(name, forms[0] if len(forms) == 1 else {"anyOf": forms})
            if branches:
                required += [name for name in branches[0][1] if all(name in needed for _, needed in branches)]
        return properties, list(dict.fromkeys(required))

    def _rewrite(self, schema: Any) -> JsonObject:
        if not isinstance(schema, dict):
            return {} if schema else {"not": {}}
        shown: JsonObject = {}
        for key, value in _in_current_draft(schema).items():
            if key == "$ref":
                shown[key] = self._reference(value)
            elif key in _HOLDS_MAP:
                shown[key] = {
                    name: self._rewrite(child) for name, child in value.items() if child is not False
                }
            elif key in _HOLDS_LIST:
                shown[key] = [self._rewrite(child) for child in value]
            elif key in _HOLDS_ONE:
                shown[key] = value if isinstance(value, bool) and key != "items" else self._rewrite(value)
            elif key not in _DROPPED:
                shown[key] = value
        if "type" in shown and _admits(shown, "array"):
            shown.setdefault("items", {})  # OpenAI refuses an array without
        _describe_unportable_pattern(shown)
        _describe_unportable_names(shown)
        return shown

    def _reference(self, reference: str) -> str:
        """Moves the target under $defs, since the place where it stood may be rewritten away."""
        if reference not in self._names:
            name = re.sub(r"[^A-Za-z0-9_.-]", "_", reference.rpartition("/")[2])[:64]
            while name in self._names.values():
                name += "_"
            self._names[reference] = name
            self._definitions[name] = self._rewrite(_target(self._root, reference))
        return f"#/$defs/{self._names[reference]}"


def _in_current_draft(schema: JsonObject) -> JsonObject:
    """Anthropic checks a schema against draft 2020-12, whichever draft it names."""
    schema = dict(schema)
    schema.pop("dependencies", None)
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema["items"]
        schema["items"] = schema.pop("additionalItems", {})
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and bound in schema:
            schema[exclusive] = schema.pop(bound)
    return schema


def _describe_unportable_pattern(schema: JsonObject) -> None:
    """Moves an unportable pattern into the description.

    Each provider compiles patterns with its own engine, and refuses syntax that this engine lacks.
    """
    pattern = schema.get("pattern")
    if pattern is None:
        return
    anchored = pattern.startswith("^") and pattern.endswith("$")
    if not anchored or re.search(r"\(\?[^:]|\\(?![dswDSWnrt])[A-Za-z0-9]|\[\^?\]|\\[dsw]-[^\]]", pattern):
        _describe(schema, f"Must match the regular expression {schema.pop('pattern')}")


def _describe_unportable_names(schema: JsonObject) -> None:
    """Moves properties whose names a provider would refuse into the description.

    The model still writes the real names, so the call that a person approves is the call that is sent.
    """
    properties = schema.get("properties", {})
    odd = {name: properties.pop(name) for name in list(properties) if not _PROPERTY_NAME.fullmatch(name)}
    if not odd:
        return
    required = schema.get("required", [])
    rest = {"properties": odd, "required": [name for name in required if name in odd]}
    _describe(schema, f"Also has these properties, under exactly these names: {orjson.dumps(rest).decode()}")
    schema["required"] = [name for name in required if name not in odd]
    schema["additionalProperties"] = True


def _describe(schema: JsonObject, sentence: str) -> None:
    schema["description"] = f"{schema.get('description', '')}\n{sentence}".lstrip()
