"""Says when an idle stream needs a keep-alive, at little cost to a busy one or to thousands of idle ones."""

import asyncio
from collections.abc import Callable

STEPS = 15  # the timer fires up to one step early, so that many streams wake together


class KeepAliveTimer:
    def __init__(self, longest_secs: float, wake: Callable[[], None]) -> None:
        self.is_due = False
        self._longest_secs = longest_secs
        self._wake = wake
        self._loop = asyncio.get_running_loop()
        self._began = self._loop.time()
        self._timer = self._set()

    def begin(self) -> None:
        """Something was sent."""
        self._began = self._loop.time()
        if self.is_due:
            self.is_due, self._timer = False, self._set()

    def close(self) -> None:
        self._timer.cancel()

    def _set(self) -> asyncio.TimerHandle:
        step = self._longest_secs / STEPS
        end = (self._began + self._longest_secs) // step * step
        return self._loop.call_at(end, self._fire, self._began)

    def _fire(self, began: float) -> None:
        if began == self._began:
            self.is_due = True
            self._wake()
        else:
            self._timer = self._set()
