"""A reply while it is being written: delta frames, encoded once for all readers and never stored."""

import asyncio
from collections.abc import Callable
from typing import Literal

import orjson

from roost.protocol.base import JsonObject

GATHER_SECS = 0.04  # pieces after the first are gathered for this long, and sent together
MAX_BYTES = 2 * 1024 * 1024
_FRAME_START = b"event: delta\ndata: "


class Preview:
    def __init__(self, run_id: str, model_call_id: str, seen_seq: int, changed: Callable[[], None]) -> None:
        self.model_call_id = model_call_id
        self.seen_seq = seen_seq
        self.changed = changed
        self.frames: list[bytes] = []
        self._head = {
            "run_id": run_id,
            "target": {"type": "model_call", "data": {"model_call_id": model_call_id}},
            "seen_seq": seen_seq,
        }
        self._room = MAX_BYTES
        self._pending: list[tuple[str, str, JsonObject, list[str]]] = []
        self._timer: asyncio.TimerHandle | None = None

    def reads_up_to(self, seq: int) -> None:
        """For a reply that leaves some of the messages before it to later replies."""
        self._head["seen_seq"] = seq

    def add(self, kind: Literal["text", "thinking", "tool_call"], piece: str, **fields: object) -> None:
        """Past `MAX_BYTES` nothing is added. The message itself still arrives whole."""
        if self._room <= 0:
            return
        if self._pending and self._pending[-1][2] == fields:
            self._pending[-1][3].append(piece)
        else:
            self._pending.append((kind, "arguments" if kind == "tool_call" else kind, fields, [piece]))
        if not self.frames:
            self.flush()
        elif self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(GATHER_SECS, self.flush)

    def flush(self) -> None:
        parts = [
            {"type": kind, "data": {**fields, key: "".join(pieces)}}
            for kind, key, fields, pieces in self._pending
        ]
        self._drop_pending()
        if parts:
            self._send({"type": "append", "data": {"parts": parts}})

    def discard(self) -> None:
        """The call yields no message."""
        self._drop_pending()
        if self.frames:
            self._send({"type": "discard"})

    def _drop_pending(self) -> None:
        self._pending.clear()
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _send(self, delta: JsonObject) -> None:
        frame = _frame({**self._head, "n": len(self.frames), "delta": delta})
        self.frames.append(frame)
        self._room -= len(frame)
        self.changed()


class TextOnly:
    """One preview without its thinking and calls. Frames and blocks are numbered again, with no gaps."""

    def __init__(self) -> None:
        self._sent = 0
        self._indexes: dict[int, int] = {}

    def shown(self, frame: bytes) -> bytes:
        """Give it each frame in order. Empty if nothing of this one is shown."""
        data = orjson.loads(frame.removeprefix(_FRAME_START))
        if data["delta"]["type"] == "append":
            appended = data["delta"]["data"]
            appended["parts"] = [part for part in appended["parts"] if part["type"] == "text"]
            for text in (part["data"] for part in appended["parts"]):
                text["index"] = self._indexes.setdefault(text["index"], len(self._indexes))
            if not appended["parts"]:
                return b""
        elif not self._sent:
            return b""
        data["n"], self._sent = self._sent, self._sent + 1
        return _frame(data)


def _frame(data: JsonObject) -> bytes:
    return b"%b%b\n\n" % (_FRAME_START, orjson.dumps(data))
