"""Threads for files that may be on another machine, so that a store that hangs holds up nothing else."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_threads = ThreadPoolExecutor(32, thread_name_prefix="roost-files")


async def on_file_thread(work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    return await asyncio.get_running_loop().run_in_executor(_threads, work, *arguments)
