"""A response that lasts until its reader is closed or its client leaves."""

import asyncio
from contextlib import aclosing, nullcontext
from functools import partial

from fastapi import Request, Response
from starlette.types import Receive, Scope, Send

from roost.db.database import Tx
from roost.http.authentication import may_have_lapsed
from roost.identity import stream_access
from roost.log import reads
from roost.protocol.errors import Unauthorized
from roost.runtime.reader import Extras
from roost.services import Services
from roost.sessions.access import Access

_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    # These two keep proxies from holding frames back, or compressing them into one block.
    (b"cache-control", b"no-store, no-transform"),
    (b"x-accel-buffering", b"no"),
]


class EventStream(Response):
    def __init__(self, services: Services, access: Access, after_seq: int, extras: Extras) -> None:
        super().__init__()
        self._services = services
        self._session_id = access.session_id
        self._admission = stream_access.of(access.caller, access.workspace_id)
        self._reader = services.live.reader(access.session_id, self._admission, after_seq, extras)
        limit = services.settings.max_token_streams_per_session
        self._counted = services.live.token_stream(access.session_id, limit) if access.view else nullcontext()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._counted, self._reader as reader:
            live = self._services.live
            await live.ready(self._session_id)
            look = partial(self._look_again, may_have_lapsed(Request(scope)))
            if head := await self._services.database.read(look):
                reader.note_end(head.last_seq)
                live.fetch_previews(self._session_id, at_work=head.runnable)
            leaving = asyncio.create_task(_disconnect(receive))
            leaving.add_done_callback(lambda _: reader.close())
            try:
                await send({"type": "http.response.start", "status": 200, "headers": [*_HEADERS]})
                async with aclosing(reader.chunks(self._services.settings.keep_alive_secs)) as chunks:
                    async for chunk in chunks:
                        await send({"type": "http.response.body", "body": chunk, "more_body": True})
                await send({"type": "http.response.body", "body": b""})
            finally:
                leaving.cancel()

    def _look_again(self, may_have_lapsed: bool, tx: Tx) -> reads.Head | None:
        """What happened since the caller was identified found no reader to tell. Anything later will."""
        if may_have_lapsed and not stream_access.holds(tx, self._admission):
            raise Unauthorized("The token no longer opens this session.")
        return reads.head(tx, self._session_id)


async def _disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
