"""Reduces a tool's schema to the subset that every server takes, for a server that has refused it."""

from typing import Any

import orjson

from roost.engine.tools import Tool
from roost.protocol.base import JsonObject

_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}
_MAX_DEPTH = 4
_MAX_HOPS = 8
_MAX_EXPANDED = 50  # references can multiply: past this many objects, the words alone describe the rest


def plain(tool: Tool) -> Tool:
    """The model reads the whole schema in the description, and arguments are still checked against it."""
    parameters = _Reducer(tool.parameters).reduce(tool.parameters, _MAX_DEPTH)
    if parameters == tool.parameters:
        return tool
    schema = orjson.dumps(tool.parameters).decode()
    description = f"{tool.description}\nThe arguments must fit this JSON Schema: {schema}".lstrip()
    return tool.model_copy(update={"parameters": parameters, "description": description})


class _Reducer:
    def __init__(self, root: JsonObject) -> None:
        self._definitions = root.get("$defs", {})
        self._expanded = 0

    def reduce(self, schema: Any, depth: int) -> JsonObject:
        schema = self._first_form(schema)
        reduced: JsonObject = {"type": _type(schema)}
        if "description" in schema:
            reduced["description"] = schema["description"]
        if reduced["type"] == "array":
            reduced["items"] = self.reduce(schema.get("items") if depth > 0 else {}, depth - 1)
        elif "properties" in schema and depth > 0 and self._expanded < _MAX_EXPANDED:
            self._expanded += 1
            members = {name: self.reduce(each, depth - 1) for name, each in schema["properties"].items()}
            reduced["properties"] = members
            if "required" in schema:
                reduced["required"] = [name for name in schema["required"] if name in members]
        return reduced

    def _first_form(self, schema: Any) -> JsonObject:
        """Follows references, and of several branches the first that is not null."""
        for _ in range(_MAX_HOPS):
            if not isinstance(schema, dict):
                break
            if "type" in schema or "properties" in schema:
                return schema
            if "$ref" in schema:
                schema = self._definitions.get(schema["$ref"].rpartition("/")[2])
            elif branches := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
                schema = next((b for b in branches if isinstance(b, dict) and b.get("type") != "null"), {})
            else:
                return schema
        return {}


def _type(schema: JsonObject) -> str:
    declared = schema.get("type", [])
    named = [name for name in ([declared] if isinstance(declared, str) else declared) if name != "null"]
    if named or "properties" in schema:
        return named[0] if named else "object"
    values = schema.get("enum") or [schema.get("const")]
    return next((_TYPES[type(value)] for value in values if value is not None), "string")
