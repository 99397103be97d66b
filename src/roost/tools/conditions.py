"""Conditions on a call's arguments, in CEL. The library bounds their depth and their loops."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from roost.engine.replies import Ruling
from roost.protocol.base import JsonObject
from roost.tools.source import Failure

if TYPE_CHECKING:
    from cel_expr_python import cel

_MAX_REASON_CHARS = 300


def check(condition: str) -> None:
    """Raises Failure unless it could give true or false."""
    _compiled(condition)


def ruling(condition: str, arguments: JsonObject) -> Ruling:
    """Anything but a plain false asks a person."""
    if _has_nul(arguments):  # the library would see a text only up to there
        return Ruling(condition, asks=True, problem="An argument holds the character U+0000")
    try:
        outcome = _compiled(condition).eval(data={"args": arguments})
        kind, value = outcome.type().name(), outcome.value()
    except Exception as error:
        return Ruling(condition, asks=True, problem=_reason(error))
    if kind == "BOOL":
        return Ruling(condition, asks=value)
    problem = _reason(value) if kind == "ERROR" else "It gave neither true nor false"
    return Ruling(condition, asks=True, problem=problem)


def _has_nul(value: object) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_nul, (*value, *value.values()) if isinstance(value, dict) else value))
    return isinstance(value, str) and "\0" in value


@cache
def _environment() -> "cel.Env":
    from cel_expr_python import cel  # large, and most servers have no condition

    return cel.NewEnv(variables={"args": cel.Type.Map(cel.Type.STRING, cel.Type.DYN)})


@lru_cache(maxsize=512)
def _compiled(condition: str) -> "cel.Expression":
    try:
        expression = _environment().compile(condition)
    except RuntimeError as error:
        raise Failure(f"{_reason(error)}. A condition is CEL, such as args.amount > 10000.") from None
    if expression.return_type().name() not in ("BOOL", "DYN"):
        raise Failure("It must give true or false, as args.amount > 10000 does.")
    return expression


def _reason(error: object) -> str:
    """Without the library's status codes, or the picture of the source that follows."""
    line = re.sub(
        r"^([A-Z_]+: )+(<input>:)?| \[[A-Z_]+\]$| \(in container ''\)", "", str(error).split("\n")[0]
    )
    return line[:_MAX_REASON_CHARS].rstrip(".")
