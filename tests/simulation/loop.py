"""Time and an event loop that pass only when the simulation says so."""

import asyncio
import selectors
from datetime import UTC, datetime

START = 2_000_000_000


class Clock:
    def __init__(self):
        self.elapsed = 0

    def time_ns(self):
        return (START + self.elapsed) * 10**9

    def now(self):
        return datetime.fromtimestamp(START + self.elapsed, UTC)


class _Idle(selectors.SelectSelector):
    def __init__(self, stop):
        super().__init__()
        self._stop = stop

    def select(self, timeout=None):
        if timeout != 0:  # the loop has nothing ready, and would sleep
            self._stop()
        return []


class Loop(asyncio.SelectorEventLoop):
    """`run_forever` returns as soon as every task waits. There are no threads."""

    def __init__(self, clock):
        super().__init__(_Idle(self.stop))
        self.time = lambda: clock.elapsed

    def run_in_executor(self, executor, work, *arguments):
        future = self.create_future()

        def run():
            if not future.cancelled():
                try:
                    future.set_result(work(*arguments))
                except Exception as error:
                    future.set_exception(error)

        self.call_soon(run)
        return future
