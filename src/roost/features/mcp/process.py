"""One run of a local MCP server, and the official client on its pipes."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from typing import Any

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp import Client, ClientSession, ConnectionClosedError, MCPError, types
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from roost.features.mcp.elicitation import Elicit, NotSent
from roost.features.mcp.process_group import Child, kept
from roost.features.mcp.programs import START_SECS, Program
from roost.features.mcp.reading import Excess, Tally, mend
from roost.features.mcp.requests import (
    Declined,
    Greeting,
    checked,
    client_options,
    is_ignored,
    no_call_is_open,
    quoted,
)
from roost.protocol.base import JsonObject
from roost.protocol.errors import RoostError
from roost.security.redaction import Redactor
from roost.tools.source import UNKNOWN, Failure

_LINES_A_TURN = 50  # reading what is already buffered never yields to other sessions
_UNREADABLE = types.ErrorData(code=types.PARSE_ERROR, message="")

log = logging.getLogger(__name__)
_written: ContextVar[JsonObject] = ContextVar("written")

# Keeps a session's runs on this worker. It is given what stops the process, and what stops it if it is idle.
Lease = Callable[[Callable[[], None], Callable[[], None]], AbstractAsyncContextManager[None]]


class Process:
    """Its own task holds it, so no caller that is cancelled can leave it half started or half stopped."""

    def __init__(
        self, program: Program, max_bytes: int, after: "Process | None", lease: Lease | None
    ) -> None:
        self.users = 0
        self._program = program
        self._max_bytes = self._allowance = max_bytes
        self._tally = Tally(in_lines=True)
        self._awaited: set[str] = set()  # ids of requests
        self._session: ClientSession | None = None
        self._settled = asyncio.Event()  # it has greeted, or never will
        self._scope = anyio.CancelScope()
        self._trouble: str | None = None
        self._one_call = asyncio.Lock()
        self._elicit: Elicit = no_call_is_open
        self.task: asyncio.Task[None] = asyncio.create_task(self._run(after, lease))

    @property
    def ending(self) -> bool:
        return self._scope.cancel_called

    def stop(self) -> None:
        self._scope.cancel()

    def stop_if_idle(self) -> None:
        if not self.users:
            self.stop()

    async def greeting(self) -> Greeting:
        await self._settled.wait()
        if self._session is None or self.ending:
            raise NotSent(self._why())
        greeting = self._session.discover_result or self._session.initialize_result
        assert greeting
        return greeting

    async def call(self, request: types.CallToolRequest, elicit: Elicit) -> JsonObject:
        # An older server does not say which call a question is about, so its calls take turns.
        stateless = isinstance(greeting := await self.greeting(), types.DiscoverResult)
        async with nullcontext() if stateless else self._one_call:
            with nullcontext() if stateless else self._answering(elicit):
                result = await self.ask(request, UNKNOWN)
        try:
            return checked(result, greeting)
        except Failure as failure:
            raise Failure(f"{failure} {UNKNOWN}") from None

    async def ask(self, request: types.ClientRequest, if_lost: str = "") -> JsonObject:
        """Sends the request once, and returns the result as the server wrote it."""
        await self.greeting()
        assert self._session
        _written.set({})
        try:
            with suppress(ValidationError):  # the SDK rejects a whole result for one bad item
                await self._session.send_request(request, types.Result)
        except ConnectionClosedError:
            self.stop()
            await asyncio.wait([self.task])
            raise Failure(f"{self._why()} {if_lost}".strip()) from None
        except MCPError as error:
            if error.error == _UNREADABLE:
                raise Failure(f"The MCP server's answer could not be read. {if_lost}".strip()) from None
            if error.code == types.INTERNAL_ERROR:
                raise Failure(f"{quoted(error)} {if_lost}".strip()) from None
            raise Declined(quoted(error)) from None
        return _written.get()

    @contextmanager
    def _answering(self, elicit: Elicit) -> Iterator[None]:
        """The process outlasts the call, so a question that the call leaves open must be cancelled."""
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
            self._elicit = no_call_is_open
            for question in questions:
                question.cancel()

    def _why(self) -> str:
        return f"The local MCP server {self._trouble or 'was stopped'}."

    async def _run(self, after: "Process | None", lease: Lease | None) -> None:
        try:
            if after:
                await asyncio.wait([after.task])
            async with lease(self.stop, self.stop_if_idle) if lease else nullcontext():
                await self._spawn()
        except RoostError as error:
            self._trouble = f"could not be started. {str(error).rstrip('.')}"
        except OSError as error:
            self._trouble = f"could not be started: {error.strerror}"
        except ValueError:
            self._trouble = "could not be started: its command or environment cannot be encoded here"
        finally:
            self.stop()
            self._settled.set()

    async def _spawn(self) -> None:
        # Some older servers exit at a first request that is not `initialize`.
        for mode in ("auto", "legacy"):
            if not self.ending:
                self._trouble = None
                async with kept(self._program, self._max_bytes) as child:
                    hung_up = await self._serve(child, mode)
                if hung_up and not self._trouble:
                    self._trouble = f"exited with status {child.process.returncode}"
                if self._session or not hung_up or mode == "legacy":
                    self._report(child)
                    break
                self._scope = anyio.CancelScope() if not self.ending else self._scope

    async def _serve(self, child: Child, mode: str) -> bool:
        """Returns when it is to end. True if that was the server's own doing."""
        closed = asyncio.Event()
        options = client_options(lambda params: self._elicit(params))
        client = Client(self._streams(child, closed), mode=mode, middleware=[_keep_result], **options)
        try:
            with self._scope, anyio.fail_after(START_SECS) as starting:
                async with client:
                    starting.deadline, self._session = float("inf"), client.session
                    self._settled.set()
                    await closed.wait()
                    self.stop()
        except TimeoutError:
            self._trouble = f"did not start within {START_SECS} seconds"
        except Exception:
            if not closed.is_set():
                self._trouble = "does not speak a version of MCP that Roost knows"
        return closed.is_set()

    @asynccontextmanager
    async def _streams(self, child: Child, closed: asyncio.Event) -> AsyncIterator[Any]:
        arrive, incoming = anyio.create_memory_object_stream[SessionMessage]()
        outgoing, leave = anyio.create_memory_object_stream[SessionMessage]()
        with arrive, incoming, outgoing, leave:
            async with anyio.create_task_group() as pumps:
                pumps.start_soon(self._read, child, arrive, closed)
                pumps.start_soon(self._write, child, leave)
                yield incoming, outgoing
                pumps.cancel_scope.cancel()

    async def _read(self, child: Child, to: ObjectSendStream[SessionMessage], closed: asyncio.Event) -> None:
        skipped = 0
        try:
            while line := await child.stdout.readline():
                self._allowance -= len(line)
                if self._allowance < 0:
                    raise ValueError
                self._tally.add(line)
                if message := self._message(mend(line)):
                    await to.send(SessionMessage(message))
                elif (skipped := skipped + 1) % _LINES_A_TURN == 0:
                    await asyncio.sleep(0)
        except (ValueError, Excess) as error:
            limit = error if isinstance(error, Excess) else f"{self._max_bytes:,} bytes"
            self._trouble = f"wrote more than {limit} for one answer, and was stopped"
            child.process.terminate()  # it is writing, and would not notice its stdin close
        except (OSError, anyio.BrokenResourceError):
            pass
        closed.set()
        await to.aclose()

    def _message(self, line: bytes) -> types.JSONRPCMessage | None:
        """None for what needs no action. Many servers print a banner or a log among their messages."""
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
            self._count_afresh()
        return None if message is None or is_ignored(message) else message

    def _count_afresh(self) -> None:
        self._allowance, self._tally = self._max_bytes, Tally(in_lines=True)

    async def _write(self, child: Child, messages: ObjectReceiveStream[SessionMessage]) -> None:
        async for each in messages:
            if isinstance(each.message, types.JSONRPCRequest):
                self._awaited.add(str(each.message.id))
                self._count_afresh()
            if not child.stdin.is_closing():
                child.stdin.write(
                    each.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n"
                )

    def _report(self, child: Child) -> None:
        if self._trouble:
            said = Redactor(self._program.secrets).text(child.stderr.data.decode(errors="replace"))
            log.warning(
                "The local MCP server %r %s. Its stderr ends: %r",
                self._program.name,
                self._trouble,
                said[-2000:],
            )


def _as_unreadable(line: bytes) -> types.JSONRPCError | None:
    """A malformed answer is still the only one that its request will get."""
    with suppress(ValueError, RecursionError):
        match json.loads(line, strict=False):
            case {"id": int(answered) | str(answered), "jsonrpc": _, **rest} if "method" not in rest:
                return types.JSONRPCError(jsonrpc="2.0", id=answered, error=_UNREADABLE)
    return None


async def _keep_result(message: Any, call_next: Callable[[Any], Awaitable[JsonObject]]) -> JsonObject:
    _written.set(result := await call_next(message))
    return result
