"""Starts `child.py`, sends it files, and yields its answers."""

import asyncio
import json
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import AsyncGenerator, AsyncIterable
from contextlib import suppress
from typing import Any

import anyio

from roost.tools import child_process
from roost.tools.documents import child, formats
from roost.tools.documents.text import Unreadable

_slots = anyio.Semaphore(4)


class Crashed(Unreadable):
    """The child died while it was reading a file."""


async def answers(
    files: AsyncIterable[tuple[str, bytes]], search: tuple[str, bool] | None = None
) -> AsyncGenerator[dict[str, Any]]:
    """Yields the child's answers. `search` is a pattern, and whether case matters.

    Closing the generator ends the process.
    """
    async with _slots:
        process = await asyncio.create_subprocess_exec(
            *child_process.command(child),
            *([json.dumps(search)] if search else []),
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            env=child_process.environment(),
            limit=12 * formats.MAX_DOCUMENT_CHARS + 65536,
        )
        assert process.stdin
        assert process.stdout
        feeding = asyncio.create_task(_feed(process.stdin, files))
        deadline = asyncio.get_running_loop().time() + child.MAX_SECS
        try:
            while True:
                async with asyncio.timeout_at(deadline):
                    line = await process.stdout.readline()
                if not line.endswith(b"\n"):
                    break
                yield json.loads(line)
            if await process.wait():
                raise Crashed("It takes more memory than is allowed, or is damaged.")
            await feeding
        except TimeoutError:
            raise Unreadable(f"It takes longer than {child.MAX_SECS} seconds.") from None
        finally:
            feeding.cancel()
            with suppress(ProcessLookupError):
                process.kill()
            await asyncio.gather(feeding, process.stdout.read(), process.wait(), return_exceptions=True)


async def _feed(stdin: asyncio.StreamWriter, files: AsyncIterable[tuple[str, bytes]]) -> None:
    try:
        async for name, data in files:
            stdin.writelines([json.dumps([name, len(data)]).encode(), b"\n", data])
            await stdin.drain()
    finally:
        stdin.close()
