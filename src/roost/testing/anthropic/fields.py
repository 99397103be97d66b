"""Checks of a JSON object's shape, in the words of Anthropic's errors."""

import re
from collections.abc import Collection
from typing import Any, TypeVar

from roost.protocol.base import JsonObject
from roost.testing.wire import Rejection

T = TypeVar("T")
_NAMES = {str: "string", int: "integer", bool: "boolean", list: "list", dict: "dictionary"}


class Fields:
    def __init__(self, value: Any, path: str = "") -> None:
        if not isinstance(value, dict):
            raise Rejection(f"{path}: Input should be a valid dictionary")
        self.value: JsonObject = value
        self.path = path

    def at(self, key: str) -> str:
        return f"{self.path}.{key}" if self.path else key

    def fault(self, key: str, message: str) -> Rejection:
        return Rejection(f"{self.at(key)}: {message}")

    def need(self, key: str, kind: type[T]) -> T:
        if key not in self.value:
            raise self.fault(key, "Field required")
        value: T = self.value[key]
        if type(value) is not kind:
            raise self.fault(key, f"Input should be a valid {_NAMES[kind]}")
        return value

    def get(self, key: str, kind: type[T]) -> T | None:
        return None if self.value.get(key) is None else self.need(key, kind)

    def child(self, key: str) -> "Fields":
        return Fields(self.need(key, dict), self.at(key))

    def children(self, key: str) -> "list[Fields]":
        return [Fields(item, self.at(f"{key}.{i}")) for i, item in enumerate(self.need(key, list))]

    def choice(self, key: str, options: Collection[str]) -> str:
        if (value := self.need(key, str)) not in options:
            raise self.fault(key, f"Input should be {' or '.join(map(repr, options))}")
        return value

    def matching(self, key: str, pattern: str) -> str:
        if not re.fullmatch(pattern, value := self.need(key, str)):
            raise self.fault(key, f"String should match pattern '^{pattern}$'")
        return value

    def at_least(self, key: str, minimum: int) -> int:
        if (value := self.need(key, int)) < minimum:
            raise self.fault(key, f"Input should be greater than or equal to {minimum}")
        return value

    def only(self, names: str) -> None:
        allowed = names.split()
        for key in self.value:
            if key not in allowed:
                raise self.fault(key, "Extra inputs are not permitted")
