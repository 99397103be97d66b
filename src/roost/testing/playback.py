"""Sends one scripted reply to one client."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress

from aiohttp import web

from roost.testing.gate import Gate
from roost.testing.script import Block, Cut, Interruption, Raw, Repeat, Reply, StreamError
from roost.testing.wire import Failed, Rejection, Writer, encode, frame

_STATUS_OF = {"overloaded": 529, "rate_limit": 429}


def _steps(reply: Reply, writer: Writer) -> Iterator[bytes | Interruption]:
    if not reply.is_raw:
        yield writer.start()
    for step in reply.steps:
        if isinstance(step, Block):
            yield writer.open(step)
            for chunk in step.chunks:
                yield writer.chunk(step, chunk) if isinstance(chunk, str) else chunk
            yield writer.close(step)
        else:
            yield step
    if not reply.is_raw:
        yield writer.finish()


def _framed(raw: Raw) -> bytes:
    return raw.data if isinstance(raw.data, bytes) else frame(raw.data, raw.event)


def _drop(http: web.Request) -> None:
    # Unlike abort(), close() first delivers what was already written.
    if http.transport:
        http.transport.close()


async def stream(http: web.Request, reply: Reply, writer: Writer) -> web.StreamResponse:
    response = web.StreamResponse(
        headers={"Content-Type": "text/event-stream; charset=utf-8", "Cache-Control": "no-cache"}
    )
    with suppress(ConnectionError):  # the client may leave at any time
        await response.prepare(http)
        for step in _steps(reply, writer):
            match step:
                case bytes():
                    await response.write(step)
                case Gate():
                    await step._hold()
                case Raw():
                    await response.write(_framed(step))
                case Repeat(event, every_secs):
                    while True:
                        await response.write(_framed(event))
                        await asyncio.sleep(every_secs)
                case StreamError():
                    await response.write(writer.error(step))
                    break
                case Cut(clean):
                    if not clean:
                        _drop(http)
                    break
    return response


async def whole(http: web.Request, reply: Reply, writer: Writer) -> web.StreamResponse:
    for step in _steps(reply, writer):
        match step:
            case Gate():
                await step._hold()
            case Raw() | Repeat():
                raise Rejection("The scripted reply has Raw events, but the request asks for no stream.")
            case StreamError(kind, message):
                raise Failed(Rejection(message or kind, status=_STATUS_OF.get(kind, 500)))
            case Cut(clean):
                if not clean:
                    _drop(http)
                return web.Response(content_type="application/json")
    return web.Response(body=encode(writer.whole()), content_type="application/json")
