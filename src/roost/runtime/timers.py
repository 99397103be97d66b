"""Work that recurs."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from roost.store.faults import StorageFault

CANCEL_AGAIN_SECS = 2

logger = logging.getLogger(__name__)

Chore = Callable[[], Awaitable[object]]


async def once(work: Chore) -> None:
    try:
        await work()
    except StorageFault:
        pass  # the database has logged it
    except Exception:
        logger.exception("Recurring work failed, and will be done again")


@asynccontextmanager
async def every(seconds: float, work: Chore) -> AsyncIterator[None]:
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
