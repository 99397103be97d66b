"""A response that lasts until its reader is closed or its client leaves."""

import asyncio

from fastapi import Request, Response
from starlette.types import Receive, Scope, Send

from roost.api.auth import may_have_lapsed
from roost.api.services import Services
from roost.protocol.errors import Unauthorized
from roost.runtime.reader import Extras
from roost.sessions.access import Access
from roost.workspace import admissions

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
        self._admission = admissions.of(access.caller, access.workspace_id)
        self._reader = services.live.reader(access.session_id, self._admission, after_seq, extras)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._reader as reader:
            await self._services.live.ready(self._session_id)
            # A revocation since the caller was identified found no reader to end. Any later one will.
            if may_have_lapsed(Request(scope)) and await self._has_lapsed():
                raise Unauthorized("The token no longer opens this session.")
            leaving = asyncio.create_task(_disconnect(receive))
            leaving.add_done_callback(lambda _: reader.close())
            try:
                await send({"type": "http.response.start", "status": 200, "headers": [*_HEADERS]})
                async for chunk in reader.chunks(self._services.settings.keep_alive_secs):
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
                await send({"type": "http.response.body", "body": b""})
            finally:
                leaving.cancel()

    async def _has_lapsed(self) -> bool:
        return bool(await self._services.database.read(lambda tx: admissions.lapsed(tx, [self._admission])))


async def _disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
