"""Letting go of a file that may be large. Freeing a gibibyte takes the kernel tenths of a second."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager
from typing import TypeVar

T = TypeVar("T")


@asynccontextmanager
async def closed_in_thread(file: AbstractContextManager[T]) -> AsyncIterator[T]:
    stack = ExitStack()
    opened = stack.enter_context(file)
    try:
        yield opened
    finally:
        await asyncio.shield(asyncio.get_running_loop().run_in_executor(None, stack.close))
