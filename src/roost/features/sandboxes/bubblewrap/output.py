"""The pipe that a command prints to."""

import asyncio
import os
from collections.abc import Callable

PIPE_BYTES = 1024 * 1024  # the most that a pipe can be made to hold


class Output:
    def __init__(self, limit: int, on_output: Callable[[bytes], None]) -> None:
        self._fd, self.write_end = os.pipe()
        self._room = limit
        self._on_output: Callable[[bytes], None] | None = on_output
        self._loop = asyncio.get_running_loop()
        self.open = True
        # Done at the limit, or with what `on_output` raised.
        self.cut: asyncio.Future[Exception | None] = self._loop.create_future()
        os.set_blocking(self._fd, False)
        self._loop.add_reader(self._fd, self._read, 65536)

    def _read(self, most: int) -> None:
        try:
            chunk = os.read(self._fd, most)
        except BlockingIOError:
            return
        try:
            if self._on_output and (allowed := chunk[: self._room]):
                self._on_output(allowed)
        except Exception as error:
            self.cut.set_result(error)
        self._room -= len(chunk)
        if self._room < 0 and not self.cut.done():
            self.cut.set_result(None)
        if not chunk or self.cut.done():
            self.close()

    def drain(self) -> None:
        if self.open:
            self._read(PIPE_BYTES)

    def discard(self) -> None:
        """What background processes print from now on is read and dropped, up to the same limit."""
        self._on_output = None

    def close(self) -> None:
        if self.open:
            self.open = False
            self._loop.remove_reader(self._fd)
            os.close(self._fd)
