"""Long work in Python on a thread, done so that it does not slow the event loop."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator
from concurrent.futures import Executor
from functools import partial
from typing import TypeVar
from weakref import WeakValueDictionary

from roost.db.database import Database, Tx

T = TypeVar("T")
WORK_SECS = 0.001
BRIEF_SECS = 0.005
REST_PER_WORK = 2


def paced(items: Iterable[T]) -> Iterator[T]:
    """Sleeps for a moment after each millisecond of work. Never on the loop, in a write or nested.

    The loop releases the GIL at each system call and each statement. A thread that never sleeps makes it
    wait a whole switch interval to get the GIL back, every time.
    """
    until = time.perf_counter() + WORK_SECS
    for item in items:
        yield item
        if time.perf_counter() >= until:
            time.sleep(WORK_SECS)
            until = time.perf_counter() + WORK_SECS


class Turns:
    """Shares threads fairly. Each owner has one job running, and rests after one that was not brief.

    For work that holds the GIL in calls which cannot be `paced`, such as parsing megabytes of JSON.
    The result comes after the rest, since what the owner does with it next is likely to be heavy too.
    """

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    async def run(self, owner: Hashable, threads: Executor, work: Callable[[], T]) -> T:
        return await self._take(owner, partial(asyncio.get_running_loop().run_in_executor, threads), work)

    async def read(self, owner: Hashable, database: Database, work: Callable[[Tx], T]) -> T:
        return await self._take(owner, database.read, work)

    async def _take(
        self, owner: Hashable, start: Callable[[Callable[..., T]], Awaitable[T]], work: Callable[..., T]
    ) -> T:
        lock, secs = self._locks.setdefault(owner, asyncio.Lock()), 0.0

        def timed(*arguments: object) -> T:
            nonlocal secs
            began = time.thread_time()
            try:
                return work(*arguments)
            finally:
                secs = time.thread_time() - began

        async def work_and_rest() -> T:
            try:
                return await start(timed)
            finally:
                if secs > BRIEF_SECS:
                    await asyncio.sleep(REST_PER_WORK * secs)

        def release(job: asyncio.Task[T]) -> None:
            lock.release()
            if not job.cancelled():
                job.exception()  # the caller may have left

        await lock.acquire()
        job = asyncio.create_task(work_and_rest())
        job.add_done_callback(release)
        return await asyncio.shield(job)  # a caller that leaves does not end the turn early
