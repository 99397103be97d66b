"""The frames of a stream that are not events. They are never stored."""

from collections.abc import Iterator
from typing import Literal

from roost.protocol import events
from roost.protocol.base import JsonObject, Wire


class Delta(Wire):
    """A piece of the reply that is being written. Its `MessageAssistant` follows, or else a `Discard`."""

    type: Literal["delta"] = "delta"
    run_id: str
    model_call_id: str
    index: int  # of the block in the message
    kind: Literal["text", "thinking", "tool_call"]
    text: str  # in a call, a piece of its arguments' JSON
    name: str | None = None  # of the tool that is called


class Discard(Wire):
    """The deltas of this model call lead to no message, so take them back."""

    type: Literal["discard"] = "discard"
    model_call_id: str


class Output(Wire):
    """What a running command prints."""

    type: Literal["output"] = "output"
    call_id: str
    text: str
    replace: bool  # drop this call's earlier output first
    truncated: bool


RunEnd = events.RunCompleted | events.RunFailed | events.RunCancelled

_PIECE = {"text": "text", "thinking": "thinking", "tool_call": "arguments"}


class ReplyPreview:
    """Turns one stream's delta frames into `Delta`s, and a `Discard` when they lead to no message."""

    def __init__(self) -> None:
        self._model_call_id: str | None = None
        self._n = -1

    def before(self, event: object) -> Iterator[Discard]:
        """Call with each event, before it is passed on."""
        if isinstance(event, events.MessageAssistant | RunEnd):
            if isinstance(event, RunEnd) or event.message.model_call_id != self._model_call_id:
                yield from self._discard()
            self._model_call_id = None

    def read(self, frame: JsonObject) -> Iterator[Delta | Discard]:
        if frame["target"]["type"] != "model_call":
            return
        model_call_id, change = frame["target"]["data"]["model_call_id"], frame["delta"]
        if model_call_id != self._model_call_id:
            yield from self._discard()  # a server that crashed sent none
            self._model_call_id, self._n = model_call_id, -1
        if frame["n"] <= self._n:
            return  # a new connection is sent the reply from its start
        self._n = frame["n"]
        if change["type"] == "discard":
            yield from self._discard()
        for part in change["data"]["parts"] if change["type"] == "append" else ():
            if piece := _PIECE.get(part["type"]):
                yield Delta(
                    run_id=frame["run_id"],
                    model_call_id=model_call_id,
                    index=part["data"]["index"],
                    kind=part["type"],
                    text=part["data"][piece],
                    name=part["data"].get("name"),
                )

    def _discard(self) -> Iterator[Discard]:
        if self._model_call_id:
            yield Discard(model_call_id=self._model_call_id)
        self._model_call_id = None
