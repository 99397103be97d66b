"""Threads for files that may be on another machine, so that a store that hangs holds up nothing else."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager
from typing import TypeVar, TypeVarTuple

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_threads = ThreadPoolExecutor(32, thread_name_prefix="roost-files")


async def on_file_thread(work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    return await asyncio.get_running_loop().run_in_executor(_threads, work, *arguments)


@asynccontextmanager
async def closed_in_thread(file: AbstractContextManager[T]) -> AsyncIterator[T]:
    stack = ExitStack()
    opened = stack.enter_context(file)
    try:
        yield opened
    finally:
        await asyncio.shield(asyncio.get_running_loop().run_in_executor(None, stack.close))
