"""Graceful shutdown: work that the next server could not repeat gets time to finish."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

logger = logging.getLogger(__name__)


class Shutdown:
    def __init__(self, grace_secs: float) -> None:
        self.beginning = asyncio.Event()
        self._grace_secs = grace_secs
        self._awaited: set[asyncio.Future[None]] = set()

    @property
    def begun(self) -> bool:
        return self.beginning.is_set()

    def waits_for(self, work: asyncio.Future[None]) -> None:
        self._awaited.add(work)
        work.add_done_callback(self._awaited.discard)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Shutdown waits for this block to end."""
        self.waits_for(block := asyncio.get_running_loop().create_future())
        try:
            yield
        finally:
            block.set_result(None)

    async def finish(self) -> None:
        """Begins the shutdown, and waits for the work under way until the grace period ends."""
        self.beginning.set()
        if self._awaited:
            logger.info(
                "Waiting up to %g s for running tool calls. Signal again to stop now", self._grace_secs
            )
        with suppress(TimeoutError):
            async with asyncio.timeout(self._grace_secs):
                while self._awaited:
                    await asyncio.wait(self._awaited)
