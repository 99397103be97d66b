"""Reads an older server's standalone SSE stream (the GET request) for the length of one call.

Servers built with the TypeScript SDK send a question there, unless the tool links it to the call.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
import httpx2
from mcp import types
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

_OPEN_SECS = 0.25  # some servers send no headers before their first event
_AMBIGUOUS = types.ErrorData(
    code=types.INVALID_REQUEST,
    message="Several calls are open, and this request does not say which it is about. Make the call alone.",
)


@asynccontextmanager
async def with_standalone_stream(
    http: httpx2.AsyncClient, url: str, version: str, streams: Any, is_alone: Callable[[], bool]
) -> AsyncIterator[Any]:
    """Gives `streams`, with the messages of the standalone stream merged into the incoming one."""
    incoming, outgoing = streams
    sender, merged = anyio.create_memory_object_stream[Any]()
    opened = anyio.Event()

    async def forward() -> None:
        with sender, suppress(anyio.BrokenResourceError):
            async for item in incoming:
                await sender.send(item)

    async def listen() -> None:
        with suppress(Exception):  # most servers have no such stream, and the call does not depend on it
            async with http.sse(url, headers={"mcp-protocol-version": version}) as events:
                opened.set()
                async for event in events:
                    with suppress(ValidationError):  # such as a keep-alive, sent as an event
                        await receive(types.jsonrpc_message_adapter.validate_json(event.data, by_name=False))
        opened.set()

    async def receive(message: types.JSONRPCMessage) -> None:
        if isinstance(message, types.JSONRPCRequest) and message.method != "ping" and not is_alone():
            await outgoing.send(
                SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=message.id, error=_AMBIGUOUS))
            )
        elif isinstance(message, types.JSONRPCRequest | types.JSONRPCNotification):
            await sender.send(SessionMessage(message))

    with sender, merged:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(forward)
            tasks.start_soon(listen)
            with anyio.move_on_after(_OPEN_SECS):
                await opened.wait()
            yield merged, outgoing
            tasks.cancel_scope.cancel()
