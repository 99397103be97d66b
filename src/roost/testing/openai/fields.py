"""Checks that both of OpenAI's APIs make, in the words of its errors."""

import re
from collections.abc import Collection, Iterator
from typing import Any, TypeVar

from roost.protocol.base import JsonObject
from roost.testing import images
from roost.testing.wire import Rejection

T = TypeVar("T")
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_NAMES = {str: "a string", int: "an integer", bool: "a boolean", list: "an array", dict: "an object"}


class Fields:
    def __init__(self, value: Any, path: str = "") -> None:
        if not isinstance(value, dict):
            raise Rejection(
                f"Invalid type for '{path}': expected an object.", param=path, code="invalid_type"
            )
        self.value: JsonObject = value
        self.path = path

    def at(self, key: str) -> str:
        return f"{self.path}.{key}" if self.path else key

    def fault(self, key: str, message: str, code: str | None = "invalid_value") -> Rejection:
        return Rejection(f"Invalid '{self.at(key)}': {message}", param=self.at(key), code=code)

    def need(self, key: str, kind: type[T]) -> T:
        at = self.at(key)
        if key not in self.value:
            raise Rejection(
                f"Missing required parameter: '{at}'.", param=at, code="missing_required_parameter"
            )
        value: T = self.value[key]
        if type(value) is not kind:
            raise Rejection(
                f"Invalid type for '{at}': expected {_NAMES[kind]}.", param=at, code="invalid_type"
            )
        return value

    def get(self, key: str, kind: type[T]) -> T | None:
        return self.need(key, kind) if self.has(key) else None

    def has(self, key: str) -> bool:
        return self.value.get(key) is not None

    def child(self, key: str) -> "Fields":
        return Fields(self.need(key, dict), self.at(key))

    def children(self, key: str) -> "list[Fields]":
        return [Fields(item, f"{self.at(key)}[{i}]") for i, item in enumerate(self.need(key, list))]

    def some_children(self, key: str) -> "list[Fields]":
        if not (children := self.children(key)):
            raise self.fault(key, "empty array. Expected an array with minimum length 1.", "empty_array")
        return children

    def choice(self, key: str, options: Collection[str]) -> str:
        if (value := self.need(key, str)) not in options:
            message = f"Invalid value: '{value}'. Supported values are: {', '.join(map(repr, options))}."
            raise Rejection(message, param=self.at(key), code="invalid_value")
        return value

    def sized(self, key: str, maximum: int) -> str:
        if not (value := self.need(key, str)):
            raise self.fault(key, "empty string. Expected a string with minimum length 1.", "empty_string")
        if len(value) > maximum:
            message = f"string too long. Expected a string with maximum length {maximum}."
            raise self.fault(key, message, "string_above_max_length")
        return value

    def name(self, maximum: int) -> str:
        if not re.fullmatch("[a-zA-Z0-9_-]+", name := self.sized("name", maximum)):
            message = "string does not match pattern. Expected a string that matches '^[a-zA-Z0-9_-]+$'."
            raise self.fault("name", message)
        return name

    def at_least(self, key: str, minimum: int) -> None:
        if (value := self.get(key, int)) is not None and value < minimum:
            message = f"integer below minimum value. Expected a value >= {minimum}, but got {value} instead."
            raise self.fault(key, message, "integer_below_min_value")

    def only(self, names: str) -> None:
        allowed = names.split()
        for key in self.value:
            if key not in allowed:
                at = self.at(key)
                raise Rejection(f"Unknown parameter: '{at}'.", param=at, code="unknown_parameter")


def read_function(function: Fields, longest_name: int) -> str:
    name = function.name(longest_name)
    schema = function.get("parameters", dict)
    if schema and (fault := next(_schema_faults(schema, bool(function.get("strict", bool))), None)):
        raise Rejection(
            f"Invalid schema for function '{name}': {fault}",
            param=function.at("parameters"),
            code="invalid_function_parameters",
        )
    return name


def _schema_faults(root: JsonObject, strict: bool) -> Iterator[str]:
    if root.get("type") != "object":
        yield f"""schema must be a JSON Schema of 'type: "object"', got 'type: "{root.get("type")}"'."""
    if root.keys() & {"oneOf", "anyOf", "allOf", "enum", "not"}:
        yield (
            "schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf'/'enum'/'not' "
            "at the top level."
        )
    pending: list[Any] = [root]
    while pending:
        if not isinstance(schema := pending.pop(), dict):
            continue
        properties = schema["properties"] if isinstance(schema.get("properties"), dict) else {}
        if schema.get("type") == "array" and "items" not in schema:
            yield "array schema missing items."
        if strict and schema.get("type") == "object":
            if schema.get("additionalProperties") is not False:
                yield "'additionalProperties' is required to be supplied and to be false."
            if any(key not in schema.get("required", ()) for key in properties):
                yield "'required' is required to be supplied and to include every key in properties."
        pending += [*properties.values(), schema.get("items"), *(schema.get("anyOf") or ())]


def read_image(owner: Fields, key: str) -> str:
    """The media type of the image whose URL is under `key`."""
    url = owner.need(key, str)
    if url.startswith(("http://", "https://")):
        return "image/*"
    head, found, data = url.partition(";base64,")
    if not (found and head.startswith("data:image/")):
        raise owner.fault(key, "expected a base64-encoded data URL with an image MIME type.")
    if images.inspect(data) is None:
        raise Rejection(
            "You uploaded an unsupported image. Please make sure your image has one of the following "
            "formats: ['png', 'jpeg', 'gif', 'webp'].",
            code="invalid_image_format",
        )
    return head.removeprefix("data:")
