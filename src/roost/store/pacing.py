"""Long work in Python on a thread, done so that it does not slow the event loop."""

import asyncio
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import Executor
from typing import TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")
WORK_SECS = 0.001
BRIEF_SECS = 0.005
REST_PER_WORK = 2


def paced(items: Iterable[T]) -> Iterator[T]:
    """Sleeps for a moment after each millisecond of work. Never on the loop, in a write or nested.

    The loop releases the GIL at each system call and each statement. A thread that never sleeps makes it
    wait 5 ms to get the GIL back, every time.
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
    """

    def __init__(self, threads: Executor) -> None:
        self._threads = threads
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    async def run(self, owner: Hashable, work: Callable[[], T]) -> T:
        loop, lock = asyncio.get_running_loop(), self._locks.setdefault(owner, asyncio.Lock())
        secs = 0.0

        def timed() -> T:
            nonlocal secs
            began = time.thread_time()
            try:
                return work()
            finally:
                secs = time.thread_time() - began

        def rest(job: asyncio.Future[T]) -> None:
            if not job.cancelled():
                job.exception()  # the caller may have left
            if secs > BRIEF_SECS:
                loop.call_later(REST_PER_WORK * secs, lock.release)
            else:
                lock.release()

        await lock.acquire()
        job = loop.run_in_executor(self._threads, timed)
        job.add_done_callback(rest)
        return await asyncio.shield(job)  # hanging up does not end the turn early
