"""The model's provider, in the place of the HTTP connections.

So the adapters write every request and read every stream, and `roost.testing` judges and answers them.
"""

import asyncio
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from types import SimpleNamespace
from uuid import UUID

import orjson
from multidict import CIMultiDict

from roost.testing import Request, StreamError, anthropic, openai, tokens
from roost.testing.script import Reply
from roost.testing.wire import Rejection, encode

DIALECTS = {
    "messages": ("anthropic", anthropic.MESSAGES),
    "responses": ("openai_responses", openai.RESPONSES),
    "completions": ("openai_chat", openai.CHAT),
}
SESSION = ContextVar("session")  # whose run the current task works on
BROKEN_OFF = "broken-off"
ERRORS = {
    "overloaded": (529, "Overloaded"),
    "rate limit": (429, "Rate limit reached"),
    "wrong key": (401, "Incorrect API key provided: {key}"),
    "overflow": (400, "prompt is too long: 250000 tokens > 200000 maximum"),
    "stale thinking": (400, "messages.1.content.0: Invalid `signature` in `thinking` block"),
    "content filter": (400, "The prompt was refused under the content management policy: content_filter"),
}
BREAKS = ("cut", "stream error", "garbage", "stall")


class _Body(asyncio.StreamReader):
    async def readany(self):
        return await self.read(2**16)

    def is_eof(self):
        return True  # the stream's last event always comes with its end


@dataclass(eq=False)
class Exchange:
    name: str  # every reply's text holds it, which ties a logged message to its request
    session_id: UUID
    request: Request
    dialect: object
    response: asyncio.Future
    body: _Body
    refusal: str | None = None  # why the real provider would refuse it
    closed: bool = False
    answered: bool = False
    whole: bool = False
    # The world notes the rest when the request arrives.
    story: object = None
    run_id: str | None = None
    rows_before: int = 0
    is_stale: bool = False  # its server may not know of the latest rows

    @property
    def text(self):
        return "\n".join(str(entry[1:]) for entry in self.request.transcript)

    @property
    def model(self):
        return self.request.format, self.request.body["model"]

    @property
    def is_for_summary(self):
        return not self.request.tools  # the agents here always have one

    def reply(self, *parts):
        if self.response.done():  # it has stalled, and can only end
            return self._send(200, b"")
        self.whole = True
        return self._send(200, b"".join(self._events(Reply.of(parts))[1]))

    def refuse(self, rejection):
        body = b"" if self.response.done() else encode(self.dialect.error_body(rejection))
        self._send(rejection.status, body)

    def fail(self, fault, key):
        if fault in ERRORS:
            status, message = ERRORS[fault]
            return self.refuse(Rejection(message.format(key=key), status=status))
        writer, events = self._events(Reply.of([BROKEN_OFF]))
        begun = b"" if self.response.done() else next(events) + next(events) + next(events)
        ending = {"stream error": writer.error(StreamError()), "garbage": b"data: {]\n\n"}.get(fault, b"")
        return self._send(200, begun + ending, end=fault != "stall")

    def _events(self, reply):
        usage = tokens.estimate(tokens.input_tokens(self.request), reply)
        writer = self.dialect.writer(self.request, reply, usage)

        def events():
            yield writer.start()
            for block in reply.blocks:
                yield writer.open(block)
                yield from (writer.chunk(block, chunk) for chunk in block.chunks)
                yield writer.close(block)
            yield writer.finish()

        return writer, events()

    def _send(self, status, data, end=True):
        if not self.response.done():
            kind = "text/event-stream" if status == 200 else "application/json"
            head = SimpleNamespace(status=status, headers=CIMultiDict(), content_type=kind, content=self.body)
            self.response.set_result(head)
        self.body.feed_data(data)
        if end:
            self.answered = True
            self.body.feed_eof()


class Provider:
    def __init__(self, site, names):
        self.exchanges = []
        self._site = site
        self._names = names

    @property
    def waiting(self):
        return [each for each in self.exchanges if not each.closed and not each.answered]

    @asynccontextmanager
    async def request(self, url, headers, body):
        format, dialect = DIALECTS[url.name]
        request = Request(format, CIMultiDict(headers), orjson.loads(body))
        future = asyncio.get_running_loop().create_future()
        exchange = Exchange(self._names("reply"), SESSION.get(), request, dialect, future, _Body())
        self.exchanges.append(exchange)
        try:
            dialect.check_headers(request.headers, self._site.provider_key)
            dialect.read(request)
        except Rejection as rejection:
            exchange.refusal = str(rejection)
        try:
            dialect.check_length(request, tokens.input_tokens(request), self._site.window_of(request))
        except Rejection as overflow:
            exchange.refuse(overflow)
        try:
            yield await future
        finally:
            exchange.closed = True

    async def close(self):
        pass
