"""Conditions on a call's arguments, in CEL. The input decides the cost, so call this through `checker`."""

import re
from collections.abc import Callable
from difflib import get_close_matches
from functools import cache
from itertools import product
from typing import TYPE_CHECKING, Any

import orjson

from roost.tools.checks import condition_syntax, schemas
from roost.tools.failure import Failure

if TYPE_CHECKING:
    from cel_expr_python import cel

_MAX_REASON_CHARS = 300
# In CEL, values of different types are unequal, so "0" would pass a condition on 0. These fail instead.
_STRICT = {"_==_": "_eq_", "_!=_": "_ne_", "@in": "_in"}
_KINDS = {
    **dict.fromkeys(("int", "float", "int64", "uint64", "double"), "number"),
    **dict.fromkeys(("NoneType", "null_type"), "null"),
    "str": "string",
    "dict": "map",
}


def check(condition: str) -> None:
    """Raises Failure unless the condition compiles and can give true or false."""
    try:
        expression = environment().compile(condition)
    except RuntimeError as error:
        raise Failure(f"{_reason(error)}. A condition is CEL, such as args.amount > 10000.") from None
    if expression.return_type().name() not in ("BOOL", "DYN"):
        raise Failure("It must give true or false, as args.amount > 10000 does.")


def unknown_argument(schema_json: bytes, condition: str) -> str | None:
    """Returns a message if the condition names an argument that the schema does not have."""
    schema = orjson.loads(schema_json)
    for path in condition_syntax.argument_paths(_parsed(condition)):
        if missing := schemas.undeclared(schema, path):
            depth, known = missing
            named = "".join("[]" if step is None else f".{step}" for step in path[: depth + 1])
            for meant in get_close_matches(str(path[depth]), known, 1):
                return f'The tool has no argument args{named}. Did you mean "{meant[:100]}"?'
            return f"The tool has no argument args{named}."
    return None


def evaluate(condition: str, arguments: dict[str, Any]) -> bool:
    """Raises Failure if it gives neither true nor false."""
    if _has_nul(arguments):  # the library would cut a string there
        raise Failure("An argument holds the character U+0000")
    strict = condition_syntax.with_operators_renamed(_parsed(condition), _STRICT)
    try:
        outcome = environment().deserialize(strict).eval(data={"args": arguments})
        kind, value = outcome.type().name(), outcome.value()
    except Exception as error:
        raise Failure(_reason(error)) from None
    if kind != "BOOL":
        raise Failure(_reason(value) if kind == "ERROR" else "It gave neither true nor false")
    return bool(value)


@cache
def environment() -> "cel.Env":
    from cel_expr_python import cel  # a heavy library, and most servers have no condition

    kind = cel.Type
    holders = [kind.List(kind.DYN), kind.Map(kind.DYN, kind.DYN)]
    # The library finds a function by the exact types of its arguments, so each pair is declared.
    kinds = [kind.NULL, kind.BOOL, kind.INT, kind.UINT, kind.DOUBLE, kind.STRING, kind.BYTES, *holders]
    kinds += [kind.TIMESTAMP, kind.DURATION]

    def declared(name: str, work: Callable[[Any, Any], bool], second: list[cel.Type]) -> cel.FunctionDecl:
        pairs = enumerate(product(kinds, second))
        return cel.FunctionDecl(
            name, [cel.Overload(f"{name}{n}", kind.BOOL, list(pair), impl=work) for n, pair in pairs]
        )

    return cel.NewEnv(
        variables={"args": kind.Map(kind.STRING, kind.DYN)},
        functions=[
            declared(_STRICT["_==_"], _equal, kinds),
            declared(_STRICT["_!=_"], lambda left, right: not _equal(left, right), kinds),
            declared(_STRICT["@in"], _is_in, holders),
        ],
    )


def _parsed(condition: str) -> bytes:
    return bytes(environment().compile(condition, disable_check=True).serialize())


def _equal(left: Any, right: Any) -> bool:
    if (kinds := (_kind(left), _kind(right)))[0] != kinds[1]:
        raise Failure(_mismatch(*kinds))
    if isinstance(left, list):
        return len(left) == len(right) and all(map(_equal, left, right))
    if isinstance(left, dict):
        return left.keys() == right.keys() and all(_equal(left[key], right[key]) for key in left)
    return bool(left == right)


def _is_in(value: Any, holder: Any) -> bool:
    """A match is enough. Without one, every item but null must be of the value's type."""
    if any(_kind(item) == _kind(value) and item == value for item in holder):
        return True
    return any(_equal(value, item) for item in holder if item is not None)


def _kind(value: object) -> str:
    return _KINDS.get(type(value).__name__, type(value).__name__)


def _mismatch(*kinds: str) -> str:
    left, right = (_KINDS.get(kind, kind) for kind in kinds)
    return f"It compares values of different types: {left} and {right}"


def _has_nul(value: object) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_nul, (*value, *value.values()) if isinstance(value, dict) else value))
    return isinstance(value, str) and "\0" in value


def _reason(error: object) -> str:
    """The error's message, without the library's status codes or its excerpt of the source."""
    line = re.sub(
        r"^([A-Z_]+: )+(<input>:)?| \[[A-Z_]+\]$| \(in container ''\)", "", str(error).split("\n")[0]
    )
    ordered = re.search(r"overloads found : _[<>]=?_\((\w+), (\w+)\)", line)
    if ordered and ordered[1] != ordered[2]:
        return _mismatch(*ordered.groups())
    return line[:_MAX_REASON_CHARS].rstrip(".")
