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
    """Work that is done at the start, and again `secs` after each time. A single server does every job."""

    work: Work
    secs: float = 1
    on: Literal["one worker", "every worker", "every node"] = "one worker"  # in a cluster


async def once(work: Work) -> None:
    try:
        await work()
    except StorageFault:
        pass  # the database has logged it
    except Exception:
        logger.exception("Recurring work failed, and will be done again")


@asynccontextmanager
async def every(seconds: float, work: Work) -> AsyncIterator[None]:
    """Do `work` now, and again `seconds` after each time that it ends or fails."""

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
    """For a task that loops. A library can lose a cancellation, as Python 3.11's `wait_for` does."""
    while not task.done():
        task.cancel()
        await asyncio.wait([task], timeout=CANCEL_AGAIN_SECS)
