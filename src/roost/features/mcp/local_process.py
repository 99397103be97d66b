"""One process of a local MCP server, and the official SDK's client on its pipes."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, nullcontext, suppress
from typing import Any

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp import Client, ClientSession, ConnectionClosedError, MCPError, types
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from roost.features.mcp.elicitation import Elicit, NotSent
from roost.features.mcp.process_group import Child, spawn_in_group
from roost.features.mcp.programs import START_SECS, Program
from roost.features.mcp.raw_responses import LimitExceeded, ResponseCounter, repair
from roost.features.mcp.requests import (
    HandshakeResult,
    ServerError,
    check_result_type,
    client_options,
    describe_error,
    is_ignored,
    keep_result,
    refuse_outside_call,
    send_for_raw_result,
)
from roost.protocol.base import JsonObject
from roost.protocol.errors import RoostError
from roost.security.redaction import Redactor
from roost.tools.failure import Failure
from roost.tools.source import UNKNOWN

_LINES_BETWEEN_YIELDS = 50  # reading buffered lines never yields to the event loop
_UNREADABLE = types.ErrorData(code=types.PARSE_ERROR, message="")

log = logging.getLogger(__name__)

# Keeps a session's runs on this worker. Its arguments are `Process.stop` and `Process.stop_if_idle`.
Lease = Callable[[Callable[[], None], Callable[[], None]], AbstractAsyncContextManager[None]]


class Process:
    """Runs in a task of its own, so that a cancelled caller cannot leave it half started or half stopped."""

    def __init__(
        self, program: Program, max_bytes: int, after: "Process | None", lease: Lease | None
    ) -> None:
        self.users = 0
        self._program = program
        self._max_bytes = self._bytes_left = max_bytes
        self._counter = ResponseCounter(is_stream=True)
        self._awaited: set[str] = set()  # ids of requests
        self._session: ClientSession | None = None
        self._handshake_done = asyncio.Event()  # set when the handshake is done or has failed
        self._scope = anyio.CancelScope()
        self._problem: str | None = None
        self._one_call = asyncio.Lock()
        self._elicit: Elicit = refuse_outside_call
        self.task: asyncio.Task[None] = asyncio.create_task(self._run(after, lease))

    @property
    def ending(self) -> bool:
        return self._scope.cancel_called

    def stop(self) -> None:
        self._scope.cancel()

    def stop_if_idle(self) -> None:
        if not self.users:
            self.stop()

    async def handshake(self) -> HandshakeResult:
        await self._handshake_done.wait()
        if self._session is None or self.ending:
            raise NotSent(self._stop_reason())
        handshake = self._session.discover_result or self._session.initialize_result
        assert handshake
        return handshake

    async def call(self, request: types.ClientRequest, elicit: Elicit) -> JsonObject:
        # An older server does not say which call a question is about, so it gets one call at a time.
        stateless = isinstance(handshake := await self.handshake(), types.DiscoverResult)
        async with nullcontext() if stateless else self._one_call:
            with nullcontext() if stateless else self._answering(elicit):
                result = await self.send(request, UNKNOWN)
        try:
            return check_result_type(result, handshake)
        except Failure as failure:
            raise Failure(f"{failure} {UNKNOWN}") from None

    async def send(self, request: types.ClientRequest, if_lost: str = "") -> JsonObject:
        """Sends the request once, and returns the raw result.

        `if_lost` is added to the error if the outcome is unknown.
        """
        await self.handshake()
        assert self._session
        try:
            return await send_for_raw_result(self._session, request)
        except ConnectionClosedError:
            self.stop()
            await asyncio.wait([self.task])
            raise Failure(f"{self._stop_reason()} {if_lost}".strip()) from None
        except MCPError as error:
            if error.error == _UNREADABLE:
                raise Failure(f"The MCP server's answer could not be read. {if_lost}".strip()) from None
            if error.code == types.INTERNAL_ERROR:
                raise Failure(f"{describe_error(error)} {if_lost}".strip()) from None
            raise ServerError(describe_error(error)) from None

    @contextmanager
    def _answering(self, elicit: Elicit) -> Iterator[None]:
        """Sends the server's questions to `elicit`.

        The process outlives the call, so questions that are still open at the end are cancelled.
        """
        questions: list[anyio.CancelScope] = []

        async def until_call_ends(params: JsonObject) -> JsonObject:
            with anyio.CancelScope() as question:
                questions.append(question)
                return await elicit(params)
            return {"action": "cancel"}

        self._elicit = until_call_ends
        try:
            yield
        finally:
            self._elicit = refuse_outside_call
            for question in questions:
                question.cancel()

    def _stop_reason(self) -> str:
        return f"The local MCP server {self._problem or 'was stopped'}."

    async def _run(self, after: "Process | None", lease: Lease | None) -> None:
        try:
            if after:
                await asyncio.wait([after.task])
            async with lease(self.stop, self.stop_if_idle) if lease else nullcontext():
                await self._spawn()
        except RoostError as error:
            self._problem = f"could not be started. {str(error).rstrip('.')}"
        except OSError as error:
            self._problem = f"could not be started: {error.strerror}"
        except ValueError:
            self._problem = "could not be started: its command or environment cannot be encoded here"
        finally:
            self.stop()
            self._handshake_done.set()

    async def _spawn(self) -> None:
        # Some older servers exit at a first request that is not `initialize`.
        for mode in ("auto", "legacy"):
            if not self.ending:
                self._problem = None
                async with spawn_in_group(self._program, self._max_bytes) as child:
                    closed_output = await self._serve(child, mode)
                if closed_output and not self._problem:
                    self._problem = f"exited with status {child.process.returncode}"
                if self._session or not closed_output or mode == "legacy":
                    self._log_problem(child)
                    break
                self._scope = anyio.CancelScope() if not self.ending else self._scope

    async def _serve(self, child: Child, mode: str) -> bool:
        """Returns when the process must end: True if the server closed its output."""
        closed = asyncio.Event()
        options = client_options(lambda params: self._elicit(params))
        client = Client(self._streams(child, closed), mode=mode, middleware=[keep_result], **options)
        try:
            with self._scope, anyio.fail_after(START_SECS) as starting:
                async with client:
                    starting.deadline, self._session = float("inf"), client.session
                    self._handshake_done.set()
                    await closed.wait()
                    self.stop()
        except TimeoutError:
            self._problem = f"did not start within {START_SECS} seconds"
        except Exception:
            if not closed.is_set():
                self._problem = "does not speak a version of MCP that Roost knows"
        return closed.is_set()

    @asynccontextmanager
    async def _streams(self, child: Child, closed: asyncio.Event) -> AsyncIterator[Any]:
        to_client, incoming = anyio.create_memory_object_stream[SessionMessage]()
        outgoing, from_client = anyio.create_memory_object_stream[SessionMessage]()
        with to_client, incoming, outgoing, from_client:
            async with anyio.create_task_group() as pumps:
                pumps.start_soon(self._read, child, to_client, closed)
                pumps.start_soon(self._write, child, from_client)
                yield incoming, outgoing
                pumps.cancel_scope.cancel()

    async def _read(self, child: Child, to: ObjectSendStream[SessionMessage], closed: asyncio.Event) -> None:
        skipped = 0
        try:
            while line := await child.stdout.readline():
                self._bytes_left -= len(line)
                if self._bytes_left < 0:
                    raise ValueError
                self._counter.add(line)
                if message := self._message(repair(line)):
                    await to.send(SessionMessage(message))
                elif (skipped := skipped + 1) % _LINES_BETWEEN_YIELDS == 0:
                    await asyncio.sleep(0)
        except (ValueError, LimitExceeded) as error:
            limit = error if isinstance(error, LimitExceeded) else f"{self._max_bytes:,} bytes"
            self._problem = f"wrote more than {limit} for one answer, and was stopped"
            child.process.terminate()  # it is writing, and would not notice its stdin close
        except (OSError, anyio.BrokenResourceError):
            pass
        closed.set()
        await to.aclose()

    def _message(self, line: bytes) -> types.JSONRPCMessage | None:
        """Returns None for a line that needs no action.

        Many servers print a banner or logs between their messages.
        """
        if not line.lstrip().startswith(b"{"):
            return None
        message: types.JSONRPCMessage | None
        try:
            message = types.jsonrpc_message_adapter.validate_json(line, by_name=False)
        except ValidationError:
            message = _as_unreadable(line)
        if isinstance(message, types.JSONRPCResponse | types.JSONRPCError):
            if str(message.id) not in self._awaited:
                return None
            self._awaited.remove(str(message.id))
            self._reset_limits()
        return None if message is None or is_ignored(message) else message

    def _reset_limits(self) -> None:
        self._bytes_left, self._counter = self._max_bytes, ResponseCounter(is_stream=True)

    async def _write(self, child: Child, messages: ObjectReceiveStream[SessionMessage]) -> None:
        async for each in messages:
            if isinstance(each.message, types.JSONRPCRequest):
                self._awaited.add(str(each.message.id))
                self._reset_limits()
            if not child.stdin.is_closing():
                child.stdin.write(
                    each.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n"
                )

    def _log_problem(self, child: Child) -> None:
        if self._problem:
            stderr = Redactor(self._program.secrets).text(child.stderr.data.decode(errors="replace"))
            log.warning(
                "The local MCP server %r %s. Its stderr ends: %r",
                self._program.name,
                self._problem,
                stderr[-2000:],
            )


def _as_unreadable(line: bytes) -> types.JSONRPCError | None:
    """Turns a malformed response into an error, since its request will get no other response."""
    with suppress(ValueError, RecursionError):
        match json.loads(line, strict=False):
            case {"id": int(answered) | str(answered), "jsonrpc": _, **rest} if "method" not in rest:
                return types.JSONRPCError(jsonrpc="2.0", id=answered, error=_UNREADABLE)
    return None
