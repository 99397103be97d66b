"""A response that lasts until its reader is closed or its client leaves."""

import asyncio
from contextlib import AbstractContextManager

from fastapi import Response
from starlette.types import Receive, Scope, Send

from roost.runtime.live import Reader

_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    # These two keep proxies from holding frames back, or compressing them into one block.
    (b"cache-control", b"no-store, no-transform"),
    (b"x-accel-buffering", b"no"),
]


class EventStream(Response):
    def __init__(self, reader: AbstractContextManager[Reader], keep_alive_secs: float) -> None:
        super().__init__()
        self._reader = reader
        self._keep_alive_secs = keep_alive_secs

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._reader as reader:
            leaving = asyncio.create_task(_disconnect(receive))
            leaving.add_done_callback(lambda _: reader.close())
            try:
                await send({"type": "http.response.start", "status": 200, "headers": [*_HEADERS]})
                async for chunk in reader.chunks(self._keep_alive_secs):
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
                await send({"type": "http.response.body", "body": b""})
            finally:
                leaving.cancel()


async def _disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
