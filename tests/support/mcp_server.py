"""A real MCP server, made with the official SDK, on a loopback port."""

import asyncio
import inspect
import io
import json
import socket
import threading
import time
from collections import defaultdict

import pytest
import uvicorn
from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from PIL import Image as Pillow
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

PATIENCE_SECS = 20


def _png():
    Pillow.new("RGB", (48, 32), "teal").save(encoded := io.BytesIO(), "PNG")
    return encoded.getvalue()


PICTURE = _png()


class Loopback:
    """Serves an ASGI app from a thread, until `stop` or the end of the `with`."""

    def __init__(self, app, *, port=0, **options):
        self._socket = socket.create_server(("127.0.0.1", port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = self._socket.getsockname()[1]
        config = uvicorn.Config(
            app, interface="asgi3", log_config=None, timeout_graceful_shutdown=0.1, **options
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],), daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def connections(self):
        return self._server.server_state.connections

    def stop(self):
        self._server.should_exit = True
        self._thread.join(PATIENCE_SECS)
        self._socket.close()


class McpServer:
    """Speaks the stateless revision, unless `sessions` limits it to the older ones, which keep a session."""

    def __init__(self, *, sessions=False, **transport):
        self.calls = []  # (tool, arguments), as each call begins
        self.requests = []  # (JSON-RPC method, or else HTTP method; headers), as each arrives
        self.tokens = None  # if given, the only bearer tokens that are let in
        self.sdk = MCPServer("test", log_level=None, middleware=[self._record])
        self._sessions = sessions
        self._transport = transport  # options of the SDK's HTTP app
        self._answers = {}
        self._events = defaultdict(threading.Event)
        self._lock = threading.Lock()
        self._add_tools()
        self._start(port=0)
        self.url = f"http://127.0.0.1:{self.port}/mcp"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self._loopback.stop()

    def restart(self):
        """Comes back on the same port, having forgotten every session."""
        self.stop()
        self._start(self.port)

    def release(self, key):
        self._event("released", key).set()

    def wait_started(self, key):
        assert self._event("started", key).wait(PATIENCE_SECS), f"slow({key!r}) never started"

    def wait_cancelled(self, key):
        assert self._event("cancelled", key).wait(PATIENCE_SECS), f"slow({key!r}) was never cancelled"

    def wait_idle(self):
        deadline = time.monotonic() + PATIENCE_SECS
        while self._loopback.connections:
            assert time.monotonic() < deadline, "a connection stayed open"
            time.sleep(0.005)

    def answer(self, method, reply):
        """Answers in the SDK's place with a result, a Response, or a function from params to either."""
        self._answers[method] = reply

    def drop_connections(self):
        for connection in list(self._loopback.connections):
            connection.loop.call_soon_threadsafe(connection.transport.abort)

    def count(self, method):
        return sum(seen == method for seen, _ in self.requests)

    def _start(self, port):
        self._app = self.sdk.streamable_http_app(**self._transport)
        self._loopback = Loopback(self._serve, port=port)
        self.port = self._loopback.port

    def _event(self, what, key):
        with self._lock:
            return self._events[what, key]

    async def _record(self, context, call_next):
        if context.method == "tools/call":
            self.calls.append((context.params["name"], context.params.get("arguments") or {}))
        return await call_next(context)

    async def _serve(self, scope, receive, send):
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        try:
            body = await request.body()
        except ClientDisconnect:  # Roost was killed
            return None
        message = json.loads(body or "{}")
        self.requests.append((message.get("method", request.method), request.headers))
        if response := await self._own_answer(message, request.headers):
            return await response(scope, receive, send)
        unread = [{"type": "http.request", "body": body}]

        async def replay():
            return unread.pop() if unread else await receive()

        return await self._app(scope, replay, send)

    async def _own_answer(self, message, headers):
        if self.tokens is not None and headers.get("authorization", "")[len("Bearer ") :] not in self.tokens:
            return Response(status_code=401)
        if self._sessions and headers.get("mcp-protocol-version", "") >= "2026":
            return Response("Unsupported protocol version", 400)
        reply = self._answers.get(message.get("method"))
        if inspect.isroutine(reply):
            reply = reply(message.get("params", {}))
            reply = await reply if inspect.isawaitable(reply) else reply
        if not isinstance(reply, dict):
            return reply
        body = json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": reply})
        return Response(body, media_type="application/json")

    def _add_tools(self):
        @self.sdk.tool()
        async def get_weather(city: str) -> str:
            """Get the current weather in a city."""
            return f"It is sunny in {city}."

        @self.sdk.tool()
        async def deploy(target: str) -> str:
            """Deploy the application to a target."""
            return f"Deployed to {target}."

        @self.sdk.tool()
        async def slow(key: str) -> str:
            """Wait until released."""
            self._event("started", key).set()
            try:
                while not self._event("released", key).is_set():  # noqa: ASYNC110  # set by another thread
                    await asyncio.sleep(0.005)
            except asyncio.CancelledError:
                self._event("cancelled", key).set()
                raise
            return f"Released {key}."

        @self.sdk.tool()
        async def fail() -> str:
            """Always fail."""
            raise ToolError("The tool broke.")

        @self.sdk.tool()
        async def picture() -> Image:
            """Return a picture."""
            return Image(data=PICTURE, format="png")


@pytest.fixture
def mcp():
    with McpServer() as server:
        yield server


@pytest.fixture(params=["stateless", "session-based"])
def either_mcp(request):
    with McpServer(sessions=request.param == "session-based") as server:
        yield server
