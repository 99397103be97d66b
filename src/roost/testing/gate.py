"""A point at which a reply waits for the test, so that races are tested with no sleeps."""

import asyncio
import threading


class Gate:
    """Holds every reply that reaches it until `open` is called. Usable from any thread.

    The `wait_` methods block. If the client runs on the test's own event loop, call them through
    `asyncio.to_thread`.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._opened = False
        self._held: dict[asyncio.Event, asyncio.AbstractEventLoop] = {}
        self._reached = threading.Event()
        self._abandoned = threading.Event()

    def open(self) -> None:
        """Let held replies go on, and later ones pass."""
        with self._lock:
            self._opened = True
            for event, loop in self._held.items():
                loop.call_soon_threadsafe(event.set)

    def wait_reached(self, timeout: float = 30) -> None:
        """Return once everything before the gate has been sent."""
        if not self._reached.wait(timeout):
            raise TimeoutError(f"No reply reached the gate within {timeout} s.")

    def wait_abandoned(self, timeout: float = 30) -> None:
        """Return once a client has closed its connection while held here."""
        if not self._abandoned.wait(timeout):
            raise TimeoutError(f"No client closed its connection at the gate within {timeout} s.")

    async def _hold(self) -> None:
        event = asyncio.Event()
        with self._lock:
            self._reached.set()
            if self._opened:
                return
            self._held[event] = asyncio.get_running_loop()
        try:
            await event.wait()
        except asyncio.CancelledError:
            self._abandoned.set()
            raise
        finally:
            with self._lock:
                del self._held[event]
