"""Tracebacks that are fit for a log: an exception's message often quotes the value that caused it."""

import traceback
from collections.abc import Iterator
from textwrap import indent

from sqlalchemy.exc import DBAPIError

_ABOUT_CODE = (AssertionError, AttributeError, ImportError, NameError, RecursionError, TypeError)


def describe(error: BaseException) -> str:
    """Every frame and type, with the causes first, but only those messages that are known to hold no data."""
    return "".join(_lines(error, set())).rstrip()


def _lines(error: BaseException, seen: set[int]) -> Iterator[str]:
    seen.add(id(error))
    cause = error.__cause__ if error.__suppress_context__ else error.__context__
    if cause is not None and id(cause) not in seen:
        yield from _lines(cause, seen)
        yield "That led to:\n"
    yield "Traceback (most recent call last):\n"
    yield from traceback.format_tb(error.__traceback__)
    name = f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins.")
    yield f"{name}: {message}\n" if (message := _safe_message(error)) else f"{name}\n"
    if isinstance(error, BaseExceptionGroup):
        for member in error.exceptions:
            yield indent("".join(_lines(member, seen)), "  | ")


def _safe_message(error: BaseException) -> str | None:
    match error:
        case DBAPIError(orig=cause):
            return str(cause).partition("\n")[0]  # PostgreSQL quotes the row on later lines
        case OSError(strerror=reason):
            return reason
        case _:
            return str(error) if isinstance(error, _ABOUT_CODE) else None
