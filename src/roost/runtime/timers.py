"""Work that recurs."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from roost.store.faults import StorageFault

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
        task.cancel()
        await asyncio.wait([task])
