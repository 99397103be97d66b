"""Reads a parsed CEL expression, which the library gives only as a serialized protocol buffer.

The field numbers are those of `cel/expr/syntax.proto` in the CEL specification.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

# From `args` down: a property's name, or None for any item of a list.
Path = tuple[str | None, ...]

_CONSTANT, _IDENTIFIER, _SELECT, _CALL, _LIST, _STRUCT, _COMPREHENSION = range(3, 10)
_NULL, _STRING = 1, 6  # of a constant


@dataclass(frozen=True, slots=True)
class _Field:
    """A view of a field's bytes, through which they can be changed in place."""

    data: memoryview

    def all(self, number: int) -> list["_Field"]:
        return [field for each, field in self._fields() if each == number]

    def has(self, number: int) -> bool:
        return bool(self.all(number))

    def __getitem__(self, number: int) -> "_Field":
        """An absent field reads as an empty one, as the format defines."""
        return next(iter(self.all(number)), _Field(self.data[:0]))

    def __str__(self) -> str:
        return str(self.data, "utf-8")

    def _fields(self) -> Iterator[tuple[int, "_Field"]]:
        at = 0
        while at < len(self.data):
            tag, at = self._varint(at)
            match tag & 7:
                case 0:
                    size = self._varint(at)[1] - at
                case 2:
                    size, at = self._varint(at)
                case fixed:
                    size = 8 if fixed == 1 else 4
            yield tag >> 3, _Field(self.data[at : at + size])
            at += size

    def _varint(self, at: int) -> tuple[int, int]:
        value = shift = 0
        while True:
            byte, at = self.data[at], at + 1
            value, shift = value | (byte & 0x7F) << shift, shift + 7
            if byte < 0x80:
                return value, at


def with_operators_renamed(parsed: bytes, names: Mapping[str, str]) -> bytes:
    """Each new name is as long as the old. A test of a value's type, or for null, keeps its operator."""
    changed = bytearray(parsed)
    for expression, _ in _walk(_root(changed), {}):
        call = expression[_CALL]
        if (name := names.get(str(call[2]))) and not any(map(_is_null_or_type, call.all(3))):
            call[2].data[:] = name.encode()
    return bytes(changed)


def argument_paths(parsed: bytes) -> list[Path]:
    """The parts of `args` that the expression reads or tests for."""
    found = []
    for expression, bound in _walk(_root(bytearray(parsed)), {"args": ()}):
        found.append(_path(expression, bound))
        if str(expression[_CALL][2]) == "@in":
            key, holder = expression[_CALL].all(3)
            if key[_CONSTANT].has(_STRING) and (path := _path(holder, bound)) is not None:
                found.append((*path, str(key[_CONSTANT][_STRING])))
    return [path for path in found if path]


def _root(parsed: bytearray) -> _Field:
    return _Field(memoryview(parsed))[2][2]  # Any.value, and then ParsedExpr.expr


_Bound = Mapping[str, Path | None]  # what each variable stands for


def _walk(expression: _Field, bound: _Bound) -> Iterator[tuple[_Field, _Bound]]:
    yield expression, bound
    call, loop = expression[_CALL], expression[_COMPREHENSION]
    children = [*expression[_SELECT].all(1), *call.all(1), *call.all(3), *expression[_LIST].all(1)]
    children += [part for entry in expression[_STRUCT].all(2) for part in (*entry.all(3), *entry.all(4))]
    for child in (*children, *loop.all(2), *loop.all(4), *loop.all(7)):  # a loop's range, start and result
        yield from _walk(child, bound)
    for child in (*loop.all(5), *loop.all(6)):  # its condition and step
        over = _path(loop[2], bound)
        yield from _walk(child, {**bound, str(loop[1]): None if over is None else (*over, None)})


def _path(expression: _Field, bound: _Bound) -> Path | None:
    step: str | None
    if expression.has(_SELECT):
        holder, step = expression[_SELECT][1], str(expression[_SELECT][2])
    elif str(expression[_CALL][2]) == "_[_]":
        holder, key = expression[_CALL].all(3)
        step = str(key[_CONSTANT][_STRING]) if key[_CONSTANT].has(_STRING) else None
    else:
        return bound.get(str(expression[_IDENTIFIER][1]))
    path = _path(holder, bound)
    return None if path is None else (*path, step)


def _is_null_or_type(expression: _Field) -> bool:
    return expression[_CONSTANT].has(_NULL) or str(expression[_CALL][2]) == "type"
