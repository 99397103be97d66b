"""A session's log: its pages, and its stream, which resumes with no gap and no repeat."""

import asyncio
import json
import random
from collections.abc import AsyncGenerator, Iterator
from contextlib import suppress

import httpx2

from roost.client.connection import BROKEN, FIRST_PAUSE_SECS, Backoff, unreachable
from roost.client.decoding import UnknownEvent, read
from roost.client.endpoint import Endpoint
from roost.client.errors import UnexpectedAnswer
from roost.client.feeds import Feed, Pages, first
from roost.client.sync_async import M
from roost.protocol import events
from roost.protocol.base import Order
from roost.protocol.frames import Delta, Discard, Output, ReplyPreview

Event = events.AnyEvent | UnknownEvent
Frame = Event | Delta | Discard | Output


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
        self._reply = ReplyPreview()

    def advance(self, sent: httpx2.ServerSentEvent) -> Iterator[Frame]:
        if sent.event == "delta":
            yield from self._reply.read(json.loads(sent.data))
        elif sent.event == "output":
            yield read(Output, json.loads(sent.data))
        elif sent.data and sent.id.isdecimal() and int(sent.id) > self.seq:
            event = read(events.Event, json.loads(sent.data))
            self.seq = event.seq
            yield from self._reply.before(event)
            yield event
