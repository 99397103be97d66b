"""The HTTP server, and the queue of replies behind it."""

import asyncio
import socket
import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from http.client import responses as status_phrases
from types import TracebackType
from typing import Self

import orjson
from aiohttp import web

from roost.protocol.config import Format
from roost.testing import anthropic, openai, playback, tokens
from roost.testing.gate import Gate
from roost.testing.request import Request
from roost.testing.script import Part, Reply
from roost.testing.wire import Dialect, Failed, Rejection, encode, fresh_id

_ROUTES: dict[Format, tuple[str, Dialect]] = {
    "anthropic": ("/v1/messages", anthropic.MESSAGES),
    "openai_responses": ("/v1/responses", openai.RESPONSES),
    "openai_chat": ("/v1/chat/completions", openai.CHAT),
}


@dataclass(frozen=True, slots=True)
class _Failure:
    rejection: Rejection
    headers: Mapping[str, str]
    body: str | None
    gate: Gate | None


class ScriptedModel:
    """A model provider on a loopback port, served from a thread of its own inside a `with` block.

    `respond` answers requests for which nothing is queued. It runs on the server's thread, so it must not
    block: to wait, return a `Gate` among the parts. `context_window` limits a request's tokens.
    `rule` adds a server's own strictness: it gives the words of a 400, or None to let a request in.
    An empty `api_key` lets every request in.
    """

    def __init__(
        self,
        *,
        respond: Callable[[Request], Part | Iterable[Part]] | None = None,
        context_window: int | None = None,
        name: str = "scripted-model",
        api_key: str = "scripted-api-key",
        port: int = 0,
        rule: Callable[[Request], str | None] | None = None,
    ) -> None:
        self.respond = respond
        self.context_window = context_window
        self.rule = rule
        self.name = name
        self.api_key = api_key
        self.port = port
        self.requests: list[Request] = []
        """Every request for a reply, refused or not, in order of arrival."""
        self.refusals: list[str] = []
        """Why requests were refused. Any left here when the `with` block ends fail the test."""
        self._queue: deque[Reply | _Failure] = deque()

    def base_url(self, format: Format) -> str:
        """The address to give a client of this format."""
        if format not in _ROUTES:
            raise ValueError(f"Unknown format {format!r}: choose from {', '.join(_ROUTES)}.")
        return f"http://127.0.0.1:{self.port}" + ("" if format == "anthropic" else "/v1")

    def reply(self, *parts: Part) -> None:
        """Queue one reply. A string is a block of text."""
        self._queue.append(Reply.of(parts))

    def fail(
        self,
        status: int,
        message: str | None = None,
        *,
        retry_after: float | str | None = None,
        code: str | None = None,
        headers: Mapping[str, str] | None = None,
        body: str | None = None,
        gate: Gate | None = None,
    ) -> None:
        """Queue an HTTP error in the format's own shape.

        `code` replaces Anthropic's error type or OpenAI's error code, and `body` the whole body.
        `gate` holds the request before any header is sent.
        """
        sent = dict(headers or {})
        if retry_after is not None:
            sent["Retry-After"] = str(retry_after)
        message = message or status_phrases.get(status, "Overloaded")
        self._queue.append(_Failure(Rejection(message, status=status, code=code), sent, body, gate))

    def __enter__(self) -> Self:
        listener = socket.create_server(("127.0.0.1", self.port), backlog=1024)
        self.port = listener.getsockname()[1]
        self._stop: Future[None] = Future()
        self._thread = threading.Thread(
            target=asyncio.run, args=(self._serve(listener),), name="scripted-model", daemon=True
        )
        self._thread.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._stop.set_result(None)
        self._thread.join()
        if self.refusals:
            report = "The scripted model refused:\n" + "\n".join(f"- {why}" for why in self.refusals)
            if error is None:
                raise AssertionError(report)
            error.add_note(report)

    async def _serve(self, listener: socket.socket) -> None:
        app = web.Application(client_max_size=512 * 2**20)
        for name, (path, dialect) in _ROUTES.items():
            app.router.add_post(path, partial(self._answer, name, dialect))
        app.router.add_get("/v1/models", self._list_models)
        app.on_response_prepare.append(_add_request_id)
        runner = web.AppRunner(app, handler_cancellation=True, access_log=None, shutdown_timeout=0.01)
        await runner.setup()
        await web.SockSite(runner, listener, backlog=1024).start()
        await asyncio.wrap_future(self._stop)
        assert runner.server
        for connection in runner.server.connections:
            if connection.transport:
                connection.transport.abort()
        await runner.cleanup()

    async def _list_models(self, http: web.Request) -> web.Response:
        # Both providers use this path, so only the headers tell which is meant.
        is_anthropic = "anthropic-version" in http.headers or "x-api-key" in http.headers
        dialect = anthropic.MESSAGES if is_anthropic else openai.CHAT
        try:
            dialect.check_headers(http.headers, self.api_key)
        except Rejection as rejection:
            self.refusals.append(f"GET /v1/models: {rejection}")
            return _error(dialect, rejection)
        return web.json_response(
            anthropic.model_list(self.name, self.context_window)
            if is_anthropic
            else openai.model_list(self.name)
        )

    async def _answer(self, name: Format, dialect: Dialect, http: web.Request) -> web.StreamResponse:
        try:
            request = self._admit(name, dialect, http, await http.read())
            prompt_tokens = tokens.input_tokens(request)
            self._check_length(dialect, request, prompt_tokens)
            if self.rule and (objection := self.rule(request)):
                raise Failed(Rejection(objection))
            match self._next(request):
                case _Failure(rejection, headers, body, gate):
                    if gate:
                        await gate._hold()
                    if body is not None:
                        return web.Response(status=rejection.status, headers=headers, body=body.encode())
                    return _error(dialect, rejection, headers)
                case Reply() as reply:
                    usage = reply.usage or tokens.estimate(prompt_tokens, reply)
                    play = playback.stream if request.body.get("stream") else playback.whole
                    return await play(http, reply, dialect.writer(request, reply, usage))
        except Failed as failed:
            return _error(dialect, failed.rejection)
        except Rejection as rejection:
            self.refusals.append(f"{name}: {rejection}")
            return _error(dialect, rejection)

    def _admit(self, name: Format, dialect: Dialect, http: web.Request, data: bytes) -> Request:
        try:
            body = orjson.loads(data)
        except orjson.JSONDecodeError as error:
            raise Rejection(f"The request body is not valid JSON: {error}") from None
        if not isinstance(body, dict):
            raise Rejection("The request body must be a JSON object.")
        request = Request(name, http.headers, body)
        try:
            dialect.check_headers(http.headers, self.api_key)
            if isinstance(model := body.get("model"), str) and model != self.name:
                raise dialect.unknown_model(model)
            dialect.read(request)
        finally:
            # Only now, so that a test on another thread never sees a request that is half read.
            self.requests.append(request)
        return request

    def _check_length(self, dialect: Dialect, request: Request, prompt_tokens: int) -> None:
        if self.context_window is not None:
            try:
                dialect.check_length(request, prompt_tokens, self.context_window)
            except Rejection as overflow:
                raise Failed(overflow) from None

    def _next(self, request: Request) -> Reply | _Failure:
        if self._queue:
            return self._queue.popleft()
        if self.respond is None:
            raise Rejection(f"No reply is queued for the request that ends with {request.transcript[-1:]}.")
        try:
            parts = self.respond(request)
            return Reply.of([parts] if isinstance(parts, Part) else parts)
        except Exception as error:
            raise Rejection(f"The respond function raised {error!r}.") from error


def _error(dialect: Dialect, rejection: Rejection, headers: Mapping[str, str] | None = None) -> web.Response:
    response = web.Response(
        status=rejection.status, body=encode(dialect.error_body(rejection)), content_type="application/json"
    )
    response.headers.update(headers or {})
    return response


async def _add_request_id(http: web.Request, response: web.StreamResponse) -> None:
    for path, dialect in _ROUTES.values():
        if http.path == path:
            response.headers.setdefault(dialect.request_id_header, fresh_id("req_"))
