"""Turns a tool's output, whatever its size, into a result that a model can be given."""

import asyncio
import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from typing import Protocol
from uuid import UUID

from roost.db.faults import FilesFault
from roost.engine.turns import Image, Text
from roost.protocol.events import KeptResult
from roost.settings import Settings
from roost.storage.blobs import Blobs
from roost.tools import images, long_results
from roost.tools.documents.kinds import MAX_BYTES as MAX_KEPT_BYTES
from roost.tools.failure import Failure
from roost.tools.source import CallScope, Outcome, Output, Scope

MAX_IMAGES = 8

log = logging.getLogger(__name__)
# One thread, so that only one large image is unpacked at a time.
_image_thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="images")


class ResultSaver(Protocol):
    async def save(self, data: bytes, scope: CallScope) -> str:
        """Puts a copy of a long result where tools can work on it. Returns what to tell the model."""


def room(scope: Scope, max_chars: int) -> int:
    """The most characters of a result. One is at worst a token, so half of a small window stays free."""
    return min(max_chars, scope.config.model.context_window // 2)


async def present(
    output: Output, scope: CallScope, blobs: Blobs, settings: Settings, saver: ResultSaver | None = None
) -> Outcome:
    parts: list[str | Image] = []
    seen = 0
    for piece in output.pieces:
        if isinstance(piece, str):
            parts.append(piece)
        elif (seen := seen + 1) <= MAX_IMAGES:
            parts.append(await shown_image(piece, scope, blobs))
    if seen > MAX_IMAGES:
        parts.append(f"[Only the first {MAX_IMAGES} of {seen} images are shown.]")

    parts, limit = list(_joined(parts)), room(scope, settings.max_tool_result_chars)
    texts = [part for part in parts if isinstance(part, str)]
    kept, hint = None, ""
    if sum(map(len, texts)) > limit:
        data = await asyncio.to_thread(_encoded, texts)
        kept, hint = await _keep(data, scope.session_id, scope.call_id, blobs, settings, limit)
        if saver:
            hint += await saver.save(data, scope)
    content = tuple(
        Text(_without_surrogates(part)) if isinstance(part, str) else part
        for part in _joined([*_excerpt(parts, limit, hint), *output.notes])
        if not isinstance(part, str) or part.strip()
    )
    if_empty = "The tool failed and gave no reason." if output.is_error else "The tool returned nothing."
    return Outcome(content or (Text(f"[{if_empty}]"),), output.is_error, kept)


async def excerpted(
    text: str, scope: Scope, call_id: str, blobs: Blobs, settings: Settings
) -> tuple[str, KeptResult | None]:
    """Cuts a text only if all of it can be kept. For a text that is small enough to be logged whole."""
    limit = room(scope, settings.max_tool_result_chars)
    if len(text) <= limit:
        return text, None
    kept, hint = await _keep(_encoded([text]), scope.session_id, call_id, blobs, settings, limit)
    if not (kept and kept.whole):
        return text, None
    return "".join(map(str, _excerpt([text], limit, hint))), kept


async def shown_image(data: bytes, scope: Scope, blobs: Blobs) -> Image | str:
    if not scope.can_see:
        return "[An image was left out. This model cannot see images.]"
    try:
        data = await asyncio.get_running_loop().run_in_executor(_image_thread, images.fit, data)
    except Failure as failure:
        return f"[An image was left out. {failure}]"
    try:
        return Image(images.media_type(data), await blobs.put_image(scope.session_id, data))
    except FilesFault as fault:
        return f"[An image was left out. {fault}]"
    except Exception:  # the tool has run, so the rest of its result must not be lost
        log.exception("An image could not be stored")
        return "[An image was left out. It could not be stored.]"


def _encoded(texts: list[str]) -> bytes:
    """The text, up to one character more than can be kept, which shows whether there is more."""
    return _without_surrogates("\n".join(texts)[: MAX_KEPT_BYTES + 1]).encode()


def first_bytes(data: bytes, size: int) -> bytes:
    return data if len(data) <= size else data[:size].decode(errors="ignore").encode()


async def _keep(
    data: bytes, session_id: UUID, call_id: str, blobs: Blobs, settings: Settings, limit: int
) -> tuple[KeptResult | None, str]:
    """What was kept of a long result, and how the model can read on."""
    start = await asyncio.to_thread(first_bytes, data, MAX_KEPT_BYTES)
    try:
        size = await long_results.keep(blobs, session_id, call_id, start, settings.max_kept_result_bytes)
    except FilesFault as fault:
        return None, f" They could not be kept. {fault}"
    except Exception:  # the tool has run, so the excerpt must not be lost
        log.exception("A long result could not be kept")
        return None, " They could not be kept."
    if not size:
        return None, " This session has no room left to keep them."
    how = f' To read on, call {long_results.READER} with call_id="{call_id}", offset={_head(limit)}.'
    whole = size == len(data)
    return KeptResult(bytes=size, whole=whole), how if whole else f"{how} Only {size:,} bytes were kept."


def _joined(parts: list[str | Image]) -> Iterator[str | Image]:
    for is_text, group in groupby(parts, key=lambda part: isinstance(part, str)):
        run = list(group)
        yield from ["\n".join(map(str, run))] if is_text else run


def _head(limit: int) -> int:
    return limit - limit // 5


def _excerpt(parts: list[str | Image], limit: int, hint: str) -> Iterator[str | Image]:
    """Cuts from the middle, since output tends to begin with its subject and end with its conclusion."""
    total = sum(len(part) for part in parts if isinstance(part, str))
    if total <= limit:
        yield from parts
        return
    start, end = _head(limit), total - limit // 5
    left_out = f"{total - limit:,} of its {total:,} characters are left out"
    mark = f"\n[The result was cut here: {left_out}.{hint}]\n"
    for part in parts:
        if isinstance(part, str):
            yield part[: max(start, 0)] + (mark if 0 <= start < len(part) else "") + part[max(end, 0) :]
            start, end = start - len(part), end - len(part)
        else:
            yield part


def _without_surrogates(text: str) -> str:
    """A lone surrogate has no UTF-8 form, so it could be neither logged nor sent."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
