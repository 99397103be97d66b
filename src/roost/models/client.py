"""Calls a model in any format: one attempt, over one HTTP and event-stream path."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import replace

import aiohttp
import orjson
from yarl import URL

from roost.models import model_entries, quirks
from roost.models.access import PLAIN
from roost.models.call import Answer, Endpoint, ModelError, Request, Watcher
from roost.models.cloud import addresses, envelope, event_stream
from roost.models.cloud.credentials import Credentials
from roost.models.connections import Connections
from roost.models.failures import (
    Fault,
    ProviderError,
    TimeFault,
    explain,
    malformed,
    stalled,
    too_large,
    too_slow,
)
from roost.models.formats import anthropic, openai_chat, openai_responses
from roost.models.formats.adapter import Adapter, Decoder
from roost.models.partial_reply import PartialReply
from roost.models.quirks import Refusals
from roost.models.request_cache import RequestCache
from roost.models.secrets import without_secrets
from roost.models.sse import EventParser
from roost.models.strict_json import parse
from roost.protocol.config import Format
from roost.security.guard import Guard
from roost.settings import Settings

ADAPTERS: dict[Format, Adapter] = {
    "anthropic": anthropic.ADAPTER,
    "openai_responses": openai_responses.ADAPTER,
    "openai_chat": openai_chat.ADAPTER,
}

MAX_SENDS = 5
MAX_ERROR_BYTES = 64 * 1024
MAX_REMEMBERED_MODELS = 1024
MAX_LIST_PAGES = 50
STREAM_OVERHEAD = 16  # how many times the reply's limit its stream may be: each token comes wrapped in JSON
END_WAIT_SECS = 0.25
PROBE_MODEL = "roost-connection-test"

# What reading JSON of an unexpected shape raises.
_SHAPE_ERRORS = (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError)


class Models:
    def __init__(self, settings: Settings, guard: Guard) -> None:
        self._settings = settings
        self._connections = Connections(guard, settings.model_idle_timeout_secs)
        self._credentials = Credentials(settings, self._connections)
        self._refusals: dict[int, Refusals] = {}
        self._request_cache = RequestCache()

    async def call(self, endpoint: Endpoint, request: Request, watcher: Watcher) -> Answer:
        """One attempt, or ModelError. A request refused for one of its extras is sent again without it."""
        adapter = ADAPTERS[request.model.format]
        target = hash((endpoint, request.model.format, request.model.model))
        refused = self._refusals.get(target, frozenset())
        sends = 0
        while True:
            sends += 1
            reply = self._new_reply(request, watcher)
            reply.thinking_is_updates = adapter.thinking_is_updates(request, refused)
            try:
                answer = await self._exchange(adapter, endpoint, request, refused, reply)
            except Fault as fault:
                raise _failure(fault, endpoint, reply) from None
            except ProviderError as reported:
                named = quirks.refused_extras(reported, adapter.extras, request, refused)
                # A refusal may come inside a stream. After part of a reply, the watcher could not start over.
                if not named or reply.parts or sends == MAX_SENDS:
                    raise explain(reported, endpoint, request.model.model) from None
                refused |= named
            else:
                self._remember(target, refused)
                return replace(answer, refused=refused) if refused else answer

    async def describe_models(self, format: Format, endpoint: Endpoint) -> list[model_entries.ModelEntry]:
        adapter = ADAPTERS[format]
        found: dict[str, model_entries.ModelEntry] = {}
        try:
            if not addresses.lists_models(endpoint, format):
                return await self._probe(format, endpoint)
            url = addresses.url_of(endpoint, format, adapter, None)
            for _ in range(MAX_LIST_PAGES):
                async with self._send(endpoint, url, _headers(adapter, endpoint)) as response, self._timed():
                    body = await _read(response, self._settings.max_model_reply_bytes)
                try:
                    if isinstance(page := parse(body), list):  # Together's has no envelope
                        page = {"data": page}
                    found |= {model.name: model for model in map(model_entries.read, page["data"] or ())}
                    if not (page.get("has_more") and page.get("last_id")):
                        break
                    url = url.update_query(after_id=page["last_id"])
                except _SHAPE_ERRORS:
                    raise Fault("bad_reply", "sent no list of models. Check its base URL.") from None
        except (Fault, ProviderError) as failure:
            raise explain(failure, endpoint) from None
        return list(found.values())

    def forget(self, cache_key: str) -> None:
        self._request_cache.forget(cache_key)

    async def close(self) -> None:
        self._credentials.close()
        await self._connections.close()

    async def _probe(self, format: Format, endpoint: Endpoint) -> list[model_entries.ModelEntry]:
        """Tests a provider that has no list, with a call that has no input and so reaches no model.

        A cloud checks the credentials first. If it objects only to the body or the model, they are good.
        """
        deployment = addresses.azure_deployment(endpoint)
        model = deployment or PROBE_MODEL
        body = orjson.dumps({"model": model, "stream": True})
        headers = _headers(ADAPTERS[format], endpoint) | {"content-type": "application/json"}
        try:
            async with self._post(endpoint, format, model, headers, body):
                pass
        except ProviderError as reported:
            code = explain(reported, endpoint, model).code
            if code == "model_not_found" and deployment:
                raise Fault(code, f'has no deployment named "{deployment}". Check its base URL.') from None
            is_about_body = reported.status in (400, 422) and code == "provider_refused"
            # AWS knows the caller, whose policy allows only certain models.
            is_about_model = reported.says(f"not authorized to perform.*{PROBE_MODEL}")
            if not (is_about_body or is_about_model or code == "model_not_found"):
                raise
        return [model_entries.read({"id": deployment})] if deployment else []

    def _post(
        self, endpoint: Endpoint, format: Format, model: str, headers: dict[str, str], body: bytes
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        url = addresses.url_of(endpoint, format, ADAPTERS[format], model)
        return self._send(endpoint, url, headers, body, addresses.names_model_in_path(endpoint, format))

    @asynccontextmanager
    async def _send(
        self,
        endpoint: Endpoint,
        url: URL,
        headers: dict[str, str],
        body: bytes | None = None,
        is_model_in_path: bool = False,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Adds the provider's headers and credentials. Gives a response with a good status, or raises."""
        headers = envelope.headers_for(endpoint, headers)
        if body and is_model_in_path:
            headers, body = await asyncio.to_thread(envelope.for_model_in_path, endpoint, headers, body)
        sent = headers
        try:
            for is_last_try in (False, True):
                if endpoint.access.auth:
                    sent = await self._credentials.add(endpoint, url, headers, body)
                async with self._connections.request(url, sent, body) as response:
                    # A token can be revoked before it expires.
                    if (
                        response.status == 401
                        and not is_last_try
                        and self._credentials.discard_token(endpoint)
                    ):
                        continue
                    if response.status >= 300:
                        async with self._timed():
                            await _check_status(response)
                    yield response
                    return
        except ProviderError as reported:
            if endpoint.access is not PLAIN:
                reported.message = await asyncio.to_thread(without_secrets, reported.message, endpoint, sent)
            raise

    @asynccontextmanager
    async def _timed(self) -> AsyncIterator[Callable[[], None]]:
        """Limits the time to read a body. Gives a function that restarts the idle timer."""
        idle, most = self._settings.model_idle_timeout_secs, self._settings.model_call_timeout_secs
        clock = asyncio.get_running_loop().time
        end = clock() + most
        try:
            async with asyncio.timeout(min(idle, most)) as timeout:
                yield lambda: None if timeout.expired() else timeout.reschedule(min(clock() + idle, end))
        except TimeoutError:
            raise (too_slow(most) if (timeout.when() or 0) >= end else stalled(idle)) from None

    def _remember(self, target: int, refused: Refusals) -> None:
        if refused := refused - quirks.OF_ONE_REQUEST:
            self._refusals[target] = refused
            if len(self._refusals) > MAX_REMEMBERED_MODELS:
                del self._refusals[next(iter(self._refusals))]

    def _new_reply(self, request: Request, watcher: Watcher) -> PartialReply:
        size, depth = self._settings.max_model_reply_bytes, self._settings.max_body_depth
        return PartialReply(watcher, max_tokens=request.max_tokens, max_size=size, max_depth=depth)

    async def _exchange(
        self, adapter: Adapter, endpoint: Endpoint, request: Request, refused: Refusals, reply: PartialReply
    ) -> Answer:
        request = self._request_cache.with_encoded_turns(adapter, request, refused)
        headers = _headers(adapter, endpoint) | {"content-type": "application/json"}
        headers |= adapter.call_headers(request, refused)
        body = (
            await asyncio.to_thread(encode, request, refused) if request.images else encode(request, refused)
        )
        limit = self._settings.max_model_reply_bytes
        try:
            sending = self._post(endpoint, request.model.format, request.model.model, headers, body)
            async with sending as response, self._timed() as progressed:
                reply.is_begun = True
                await _read_stream(response, adapter.decoder(reply), reply, limit, progressed)
        except TimeFault:
            if reply.stop_reason is None:  # otherwise the reply is whole, and only its stream was left open
                raise
        try:
            return reply.finish()
        except _SHAPE_ERRORS:
            raise malformed() from None


def encode(request: Request, refused: Refusals) -> bytes:
    return orjson.dumps(ADAPTERS[request.model.format].encode(quirks.without(request, refused), refused))


def _failure(fault: Fault, endpoint: Endpoint, reply: PartialReply) -> ModelError:
    error = explain(fault, endpoint)
    error.was_given_up = isinstance(fault, TimeFault) and reply.is_begun
    error.is_whole_reply = reply.stop_reason is not None
    return error


def _headers(adapter: Adapter, endpoint: Endpoint) -> dict[str, str]:
    key = endpoint.api_key.strip()
    if not (key.isascii() and key.isprintable()):
        raise Fault("provider_auth", "has an API key with a character that no key has. Enter the key again.")
    return adapter.headers(key)


async def _read(response: aiohttp.ClientResponse, limit: int) -> bytes:
    """The body's first `limit` bytes."""
    try:
        return await response.content.readexactly(limit)
    except asyncio.IncompleteReadError as shorter:
        return shorter.partial


async def _check_status(response: aiohttp.ClientResponse) -> None:
    if response.status >= 300:
        body = b""
        with suppress(aiohttp.ClientError):  # the status says enough
            body = await _read(response, MAX_ERROR_BYTES)
        raise ProviderError.from_response(response.status, response.headers, body)


async def _read_stream(
    response: aiohttp.ClientResponse,
    decoder: Decoder,
    reply: PartialReply,
    limit: int,
    progressed: Callable[[], None],
) -> None:
    is_framed = response.content_type == event_stream.CONTENT_TYPE
    parser = event_stream.FrameParser(limit) if is_framed else EventParser(limit)
    head: bytes | None = None if is_framed else b""  # the start of the body, until it proves to be a stream
    room = limit * STREAM_OVERHEAD
    while chunk := await response.content.readany():
        if (room := room - len(chunk)) < 0:
            raise too_large()
        if events := parser.feed(chunk):
            head = None
        elif head is not None and len(head) < MAX_ERROR_BYTES:
            head += chunk
        before = reply.progress
        for name, data in events:
            is_first = not reply.parts
            if _decode(decoder, name, data):
                await _wait_for_end(response)
                return
            if is_first and reply.parts:
                await asyncio.sleep(0)  # so that readers get the first words before the rest is decoded
        if reply.progress != before:
            progressed()
    for name, data in parser.feed(b"" if is_framed else b"\n"):  # some leave out the last blank line
        _decode(decoder, name, data)
    if head and response.content_type != "text/event-stream":
        raise _not_a_stream(head)


def _decode(decoder: Decoder, name: bytes, data: bytearray) -> bool:
    if data == b"[DONE]":
        decoder.done()
        return True
    try:
        event = parse(data)
        if name == b"error" or event.get("error") or event.get("type") == "error":
            raise ProviderError(event)
        return decoder.read(event)
    except _SHAPE_ERRORS:
        raise malformed() from None


async def _wait_for_end(response: aiohttp.ClientResponse) -> None:
    """Waits briefly for the end of the body. Without it, the connection cannot be reused."""
    if not response.content.is_eof():
        with suppress(TimeoutError, aiohttp.ClientError):
            async with asyncio.timeout(END_WAIT_SECS):
                await response.content.wait_eof()


def _not_a_stream(head: bytes) -> Fault | ProviderError:
    with suppress(*_SHAPE_ERRORS):
        if (body := parse(head))["error"]:
            return ProviderError(body)
    return Fault("bad_reply", "did not answer with an event stream. Check its base URL and its format.")
