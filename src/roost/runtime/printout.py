"""What a running call has printed lately. It is never stored: the call's result takes its place."""

from collections.abc import Callable

import orjson

KEPT_CHARS = 32_000


class Printout:
    def __init__(self, call_id: str, changed: Callable[[], None]) -> None:
        self.end = 0  # the position after its last character
        self._call_id = call_id
        self._changed = changed
        self._text = ""

    def add(self, text: str, after_gap: bool) -> None:
        self._text = (text if after_gap else self._text + text)[-KEPT_CHARS:]
        self.end += after_gap + len(text)  # a gap takes a position, so that every reader finds it missed one
        self._changed()

    def frame(self, position: int) -> bytes:
        """All that a reader at `position` lacks, as far as it is still kept."""
        start = self.end - len(self._text)
        data = {
            "call_id": self._call_id,
            "text": self._text[max(position - start, 0) :],
            "replace": position == 0 or position < start,
            "truncated": position < start,
        }
        return b"event: output\ndata: %b\n\n" % orjson.dumps(data)
