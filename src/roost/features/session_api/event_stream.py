"""A response that lasts until its reader is closed or its client leaves."""

import asyncio
from contextlib import aclosing
from functools import partial

from fastapi import Request, Response
from starlette.types import Receive, Scope, Send

from roost.http.authentication import may_have_lapsed
from roost.http.dependencies import services_of
from roost.runtime.reader import Extras
from roost.sessions.access import Access
from roost.sessions.subscriptions import Subscriptions

_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    # These two keep proxies from holding frames back, or compressing them into one block.
    (b"cache-control", b"no-store, no-transform"),
    (b"x-accel-buffering", b"no"),
]


class EventStream(Response):
    def __init__(self, request: Request, access: Access, after_seq: int, extras: Extras) -> None:
        super().__init__()
        services, lapsed = services_of(request), partial(may_have_lapsed, request)
        self._reader = services[Subscriptions].reader(access, after_seq, extras, lapsed)
        self._keep_alive_secs = services.settings.keep_alive_secs

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._reader as reader:
            leaving = asyncio.create_task(_disconnect(receive))
            leaving.add_done_callback(lambda _: reader.close())
            try:
                await send({"type": "http.response.start", "status": 200, "headers": [*_HEADERS]})
                async with aclosing(reader.chunks(self._keep_alive_secs)) as chunks:
                    async for chunk in chunks:
                        await send({"type": "http.response.body", "body": chunk, "more_body": True})
                await send({"type": "http.response.body", "body": b""})
            finally:
                leaving.cancel()


async def _disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
