"""A command's output in bounded memory: its start and end for the result, its latest for live readers."""

import asyncio
import codecs
from collections import deque
from collections.abc import Callable

from roost.runtime.call_output import KEPT_CHARS
from roost.security.redaction import Redactor

GATHER_SECS = 0.1


class _Tail:
    """The end of a text."""

    def __init__(self, max_chars: int) -> None:
        self._max_chars = max_chars
        self._pieces: deque[str] = deque()
        self._kept = 0
        self._dropped = 0

    def add(self, text: str) -> None:
        self._pieces.append(text)
        self._kept += len(text)
        while self._kept - len(self._pieces[0]) >= self._max_chars:
            oldest = len(self._pieces.popleft())
            self._kept -= oldest
            self._dropped += oldest

    def take(self) -> tuple[str, bool]:
        """Returns the text and whether its start is missing, and empties the buffer."""
        taken = "".join(self._pieces)[-self._max_chars :], self._kept + self._dropped > self._max_chars
        self._pieces.clear()
        self._kept = self._dropped = 0
        return taken


class Capture:
    """Only what is shown is searched for secrets, so a flood of output costs little."""

    def __init__(self, max_chars: int, redactor: Redactor, show: Callable[[str, bool], None]) -> None:
        self._max_chars = max_chars
        self._redactor = redactor
        self._show = show
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._bytes = 0
        self._head = ""
        self._head_chars = max_chars // 2
        self._tail = _Tail(max_chars - self._head_chars + redactor.reach)
        self._unshown = _Tail(KEPT_CHARS + 2 * redactor.reach)
        self._timer: asyncio.TimerHandle | None = None

    def add(self, data: bytes) -> None:
        self._bytes += len(data)
        self._add(self._decoder.decode(data))
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(GATHER_SECS, self._flush)

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._add(self._decoder.decode(b"", final=True))

    def excerpt(self) -> str:
        tail, cut = self._tail.take()
        if not cut and len(self._head) + len(tail) <= self._max_chars:
            return self._redactor.text(self._head + tail)
        head, _ = self._redactor.settled(self._head)
        # Drop the first characters: they may be the end of a secret, which could not be recognized.
        tail = self._redactor.text(tail)[self._redactor.reach :]
        return (
            f"{head}\n[The middle of {self._bytes:,} bytes of output is left out. "
            f"To see it all, send it to a file and read that in parts.]\n{tail}"
        )

    def _add(self, text: str) -> None:
        if text:
            self._unshown.add(text)
            room = self._head_chars - len(self._head)
            self._head += text[:room]
            if rest := text[room:]:
                self._tail.add(rest)

    def _flush(self) -> None:
        self._timer = None
        unshown, cut = self._unshown.take()
        text, held = self._redactor.settled(unshown)
        if held:
            self._unshown.add(held)
        if text or cut:
            self._show(text[self._redactor.reach :] if cut else text, cut)
