"""Bounds on a client that sends its body slowly, goes on sending after a refusal, or does not read."""

import asyncio
import time
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from roost.protocol.errors import InvalidRequest
from roost.settings import MIB

LEAST_BYTES_PER_SEC = 1024
PIECE_BYTES = 256 * 1024
KEPT_ALIVE_BYTES = 64 * 1024  # an unread body up to this size is skipped, and its connection stays open
MAX_DISCARDED_BYTES = 64 * MIB
MAX_DISCARDING = 8
DISCARD_SECS = 10


class _Body:
    """`receive`, with a deadline that each byte moves back a little."""

    def __init__(self, scope: Scope, receive: Receive, timeout_secs: float) -> None:
        headers = Headers(scope=scope)
        self.length = None if "transfer-encoding" in headers else int(headers.get("content-length", 0))
        self.is_unfinished = self.length != 0
        self.is_late = False
        self._receive = receive
        self._timeout_secs = self._secs_left = timeout_secs

    async def __call__(self) -> Message:
        if not self.is_unfinished:
            return await self._receive()
        began = time.monotonic()
        try:
            async with asyncio.timeout(self._secs_left):
                message = await self._receive()
        except TimeoutError:
            self.is_late = True
            raise InvalidRequest(
                f"The body came too slowly. It may pause for {self._timeout_secs:g} seconds, "
                f"and must average {LEAST_BYTES_PER_SEC} bytes a second."
            ) from None
        earned = len(message.get("body", b"")) / LEAST_BYTES_PER_SEC - (time.monotonic() - began)
        self._secs_left = min(self._secs_left + earned, self._timeout_secs)
        self.is_unfinished = message.get("more_body", False)
        return message

    @property
    def ends_connection(self) -> bool:
        """Whether an answer now would leave more unread than is worth skipping."""
        return self.is_unfinished and (self.is_late or self.length is None or self.length > KEPT_ALIVE_BYTES)


class Timeouts:
    def __init__(self, app: ASGIApp, timeout_secs: float) -> None:
        self._app = app
        self._timeout_secs = timeout_secs
        self._discarding = asyncio.Semaphore(MAX_DISCARDING)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        body = _Body(scope, receive, self._timeout_secs)

        async def send_bounded(message: Message) -> None:
            if message["type"] == "http.response.start":
                if body.ends_connection:
                    message["headers"] = [*message.get("headers", ()), (b"connection", b"close")]
                await send(message)
            elif body.ends_connection and not message.get("more_body"):
                await _send_in_pieces({**message, "more_body": True}, send)
                await self._discard(body)
                await send({"type": "http.response.body"})
            else:
                await _send_in_pieces(message, send)

        await self._app(scope, body, send_bounded)

    async def _discard(self, body: _Body) -> None:
        """Some clients read nothing until they have sent all, and would see only a broken connection."""
        if body.is_late or self._discarding.locked():
            return
        with suppress(TimeoutError, InvalidRequest):
            async with self._discarding, asyncio.timeout(DISCARD_SECS):
                discarded = 0
                while body.is_unfinished and discarded < MAX_DISCARDED_BYTES:
                    discarded += len((await body()).get("body", b""))


async def _send_in_pieces(message: Message, send: Send) -> None:
    """The server waits for the client between pieces, so a request stays open until its answer is read."""
    data = message.get("body", b"")
    last = max(len(data) - 1, 0) // PIECE_BYTES * PIECE_BYTES
    for start in range(0, last, PIECE_BYTES):
        await send(
            {"type": "http.response.body", "body": data[start : start + PIECE_BYTES], "more_body": True}
        )
    await send({**message, "body": data[last:]} if last else message)
