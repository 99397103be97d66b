"""The checks of a tool's schema that run before the tool is offered, with a cache of their results."""

import asyncio
import hashlib
from collections import OrderedDict
from collections.abc import Iterable
from typing import Any

import orjson

from roost.protocol.base import JsonObject
from roost.tools.checks import pattern_costs
from roost.tools.checks.checker import Checker, NotChecked
from roost.tools.checks.checker_child import Job
from roost.tools.failure import Failure
from roost.tools.source import MAX_SCHEMA_BYTES

_MAX_CACHED_BYTES = 32 * 1024 * 1024


class _Cache:
    """Bounded in bytes, since one answer may be a thousand times the size of another."""

    def __init__(self) -> None:
        self._entries: OrderedDict[bytes, tuple[Any, int]] = OrderedDict()  # least recently used first
        self._bytes = 0

    async def answer(self, checker: Checker, job: Job, schema_json: bytes, *more: str) -> Any:
        key = hashlib.sha256(orjson.dumps([job, *more]) + schema_json).digest()
        if key not in self._entries:
            try:
                await check_patterns([schema_json])
                self._put(key, {"value": await checker.run(job, schema_json, *more)})
            except NotChecked:
                raise
            except Failure as failure:
                self._put(key, {"failure": str(failure)})
        self._entries.move_to_end(key)
        answer, _ = self._entries[key]
        if "failure" in answer:
            raise Failure(answer["failure"])
        return answer["value"]

    def _put(self, key: bytes, answer: JsonObject) -> None:
        written = orjson.dumps(answer)
        size = 500 + len(written) + 100 * sum(map(written.count, b",{["))  # roughly, as Python objects
        self._bytes += size - self._entries.pop(key, (None, 0))[1]
        self._entries[key] = answer, size
        while self._bytes > _MAX_CACHED_BYTES and len(self._entries) > 1:
            self._bytes -= self._entries.popitem(last=False)[1][1]


_cache = _Cache()


async def adapted(checker: Checker, schema_json: bytes) -> tuple[JsonObject, JsonObject | None]:
    """`schemas.adapt`, within limits. Sessions share what it returns, so that must not be changed."""
    _check_size(schema_json)
    shown, original = await _cache.answer(checker, "adapt", schema_json)
    return shown, original


async def check(checker: Checker, schema: JsonObject) -> None:
    """Raises Failure unless values can be checked against it."""
    _check_size(schema_json := orjson.dumps(schema))
    await _cache.answer(checker, "check_schema", schema_json)


async def unknown_argument(checker: Checker, schema: JsonObject, condition: str) -> str | None:
    """`conditions.unknown_argument`, within limits. Raises Failure."""
    found: str | None = await _cache.answer(checker, "unknown_argument", orjson.dumps(schema), condition)
    return found


async def check_patterns(schemas_json: Iterable[bytes]) -> None:
    """`pattern_costs.check`. It is plain Python, so on a thread it does not keep the GIL."""
    if with_patterns := [each for each in schemas_json if b'"pattern' in each]:
        await asyncio.to_thread(pattern_costs.check, with_patterns)


def _check_size(schema_json: bytes) -> None:
    if len(schema_json) > MAX_SCHEMA_BYTES:
        raise Failure(f"Its input schema is larger than {MAX_SCHEMA_BYTES:,} bytes.")
