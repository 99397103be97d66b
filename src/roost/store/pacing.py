"""Long work in Python on a thread, done so that it does not slow the event loop."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
WORK_SECS = 0.001


def paced(items: Iterable[T]) -> Iterator[T]:
    """Sleeps for a moment after each millisecond of work. Never use it on the loop or in a write.

    The loop releases the GIL at each system call and each statement. A thread that never sleeps makes it
    wait 5 ms to get the GIL back, every time.
    """
    until = time.perf_counter() + WORK_SECS
    for item in items:
        yield item
        if time.perf_counter() >= until:
            time.sleep(WORK_SECS)
            until = time.perf_counter() + WORK_SECS
