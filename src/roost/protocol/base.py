"""Conventions that every wire type shares."""

import os
import threading
import time
from datetime import UTC, datetime
from typing import Annotated, Any, Generic, Literal, TypeVar
from uuid import UUID

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

JsonObject = dict[str, Any]
T = TypeVar("T")


class Wire(BaseModel):
    """An immutable JSON object. Unknown keys are refused in a request's body, and ignored elsewhere."""

    model_config = ConfigDict(frozen=True, json_schema_serialization_defaults_required=True)


class Closed(Wire):
    """A JSON object in which an unknown key is a mistake wherever it is read, as in a file."""

    model_config = ConfigDict(extra="forbid")


def omitted() -> Any:
    """The default of an optional field that is left out of the JSON, rather than sent as null."""
    return Field(default=None, exclude_if=lambda value: value is None)


def _refuse_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not contain the character U+0000")
    return text


# For any text that is stored in a column of its own: PostgreSQL cannot hold U+0000 there.
NoNul = AfterValidator(_refuse_nul)


def _refuse_huge_integers(value: T) -> T:
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        raise ValueError("must not hold an integer beyond 64 bits")
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            _refuse_huge_integers(each)
    return value


# For JSON of the caller's own shape that is passed on to a model or a tool, which could not read it exactly.
Portable = AfterValidator(_refuse_huge_integers)
PortableObject = Annotated[JsonObject, Portable]


def _refuse_reserved(key: str) -> str:
    if key.startswith("subako_"):
        raise ValueError('the prefix "subako_" is reserved')
    return key


MetadataKey = Annotated[
    str, StringConstraints(pattern=r"^[a-z0-9_]{1,64}$"), AfterValidator(_refuse_reserved)
]
MetadataValue = Annotated[str, StringConstraints(max_length=500), NoNul]
Metadata = Annotated[dict[MetadataKey, MetadataValue], Field(max_length=50)]
DisplayName = Annotated[str, StringConstraints(max_length=200), NoNul]
Order = Literal["asc", "desc"]


class Switch(Closed):
    type: Literal["enabled", "disabled"]


class Page(Wire, Generic[T]):
    items: list[T]
    next_cursor: str | None
    prev_cursor: str | None


def now() -> datetime:
    """The time in UTC, to the millisecond."""
    return datetime.fromtimestamp(time.time_ns() // 1_000_000 / 1000, UTC)


_id_lock = threading.Lock()
_last_tick = 0
_MAX_LEAD_TICKS = 1000 << 12  # one second


def new_id() -> UUID:
    """A UUIDv7. Ids double as list cursors, so each sorts after the last one made by this process.

    An id also says when it was made, so it follows a clock that is set back by more than a second.
    """
    global _last_tick
    with _id_lock:
        clock = time.time_ns() // 1_000_000 << 12
        tick = _last_tick = _last_tick + 1 if 0 <= _last_tick - clock < _MAX_LEAD_TICKS else clock
    random = int.from_bytes(os.urandom(8)) >> 2
    return UUID(int=(tick >> 12) << 80 | 7 << 76 | (tick & 0xFFF) << 64 | 2 << 62 | random)
