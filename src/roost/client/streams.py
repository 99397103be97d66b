"""A session's log: its pages, and its stream, which resumes with no gap and no repeat."""

import asyncio
import json
import random
from collections.abc import AsyncGenerator, Iterator
from contextlib import suppress
from typing import Literal

import httpx2

from roost.client.connection import BROKEN, FIRST_PAUSE_SECS, Backoff, unreachable
from roost.client.endpoint import Endpoint
from roost.client.errors import UnexpectedAnswer
from roost.client.feeds import Feed, Pages, first
from roost.client.modes import M
from roost.client.reading import UnknownEvent, read
from roost.protocol import events
from roost.protocol.base import JsonObject, Order, Wire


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


Event = events.AnyEvent | UnknownEvent
Frame = Event | Delta | Discard | Output
RunEnd = events.RunCompleted | events.RunFailed | events.RunCancelled

_PIECE = {"text": "text", "thinking": "thinking", "tool_call": "arguments"}


def log(
    session: Endpoint[M],
    order: Order,
    after_seq: int | None = None,
    before_seq: int | None = None,
    limit: int | None = None,
    first_page: int = 50,
) -> Pages[Event, M]:
    query = {"order": order, "after_seq": after_seq, "before_seq": before_seq}
    cursor = "after_seq" if order == "asc" else "before_seq"
    return (session / "events").paged(events.Event, query, cursor, limit, first_page)


async def last_seq(session: Endpoint[M], at_least: int = 0) -> int:
    newest = await first(log(session, "desc", after_seq=at_least, first_page=2))
    return newest.seq if newest else at_least


def stream(
    session: Endpoint[M], after_seq: int, deltas: bool = False, output: bool = False
) -> Feed[Frame, M]:
    async def batches() -> AsyncGenerator[list[Frame]]:
        place, connection, backoff = _Place(after_seq), session.connection, Backoff()
        while True:
            query = {"after_seq": place.seq, "deltas": deltas, "output": output}
            response = await connection.send(
                (session / "events" / "stream").request("GET", query, streamed=True)
            )
            opened = False
            try:
                with suppress(*BROKEN):
                    async for sent in httpx2.EventSource(response, max_event_size=None):
                        opened = True
                        if frames := list(place.advance(sent)):
                            yield frames
            except httpx2.SSEError as error:
                raise UnexpectedAnswer(str(error)) from None
            finally:
                await response.aclose()
            if opened:
                backoff = Backoff()
                await asyncio.sleep(FIRST_PAUSE_SECS * random.uniform(1, 3))
            else:
                silence = EOFError("the stream sends nothing. Does a proxy buffer it?")
                await backoff.pause_or_raise(unreachable(connection.url, silence), connection.retry_secs)

    return Feed(session.mode, batches)


class _Place:
    """How far a reader has come, in the log and in the reply that is being written."""

    def __init__(self, seq: int) -> None:
        self.seq = seq
        self._model_call_id: str | None = None
        self._n = -1

    def advance(self, sent: httpx2.ServerSentEvent) -> Iterator[Frame]:
        if sent.event == "delta":
            yield from self._deltas(json.loads(sent.data))
        elif sent.event == "output":
            yield read(Output, json.loads(sent.data))
        elif sent.data and sent.id.isdecimal() and int(sent.id) > self.seq:
            event = read(events.Event, json.loads(sent.data))
            self.seq = event.seq
            if isinstance(event, events.MessageAssistant | RunEnd):
                if isinstance(event, RunEnd) or event.message.model_call_id != self._model_call_id:
                    yield from self._discard()
                self._model_call_id = None
            yield event

    def _deltas(self, frame: JsonObject) -> Iterator[Delta | Discard]:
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
