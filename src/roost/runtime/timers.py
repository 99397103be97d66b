"""Work that recurs."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Literal

from roost.db.faults import StorageFault

HOUR = 3600
CANCEL_AGAIN_SECS = 2

logger = logging.getLogger(__name__)

Work = Callable[[], Awaitable[object]]


@dataclass(frozen=True, slots=True)
class Job:
    """Work that is done at the start, and again `secs` after each time that it ends.

    A single server does every job. In a cluster, `on` says which nodes do it. For "one worker", a worker is
    chosen anew each second. It does the job unless it has itself done it within the last `secs`.
    """

    work: Work
    secs: float = 1
    on: Literal["one worker", "every worker", "every node"] = "one worker"


async def once(work: Work) -> None:
    """Does `work`, and logs its failure instead of raising it."""
    try:
        await work()
    except StorageFault:
        pass  # the database has logged it
    except Exception:
        logger.exception("Recurring work failed, and will be done again")


@asynccontextmanager
async def every(seconds: float, work: Work) -> AsyncIterator[None]:
    """Does `work` now, and again `seconds` after each time that it ends or fails."""

    async def repeat() -> None:
        while True:
            await once(work)
            await asyncio.sleep(seconds)

    task = asyncio.create_task(repeat())
    try:
        yield
    finally:
        await end(task)


async def end(task: asyncio.Task[None]) -> None:
    """Cancels the task until it ends. A library can lose a cancellation, as Python 3.11's `wait_for` does."""
    while not task.done():
        task.cancel()
        await asyncio.wait([task], timeout=CANCEL_AGAIN_SECS)
