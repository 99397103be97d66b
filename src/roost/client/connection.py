"""Requests to one server: credentials, retries, and refusals as exceptions."""

import asyncio
import inspect
import random
import re
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from http.cookiejar import CookieJar
from typing import Any, Protocol
from uuid import UUID

import httpx2

from roost.client.decoding import read
from roost.client.errors import (
    BY_CODE,
    ApiError,
    NotFound,
    RoostError,
    Unauthorized,
    UnexpectedAnswer,
    Unreachable,
)
from roost.protocol.errors import ErrorBody
from roost.protocol.people import AccessToken

FIRST_CONTACT_SECS = 2  # a wrong URL should not take as long to report as a restart takes to ride out
FIRST_PAUSE_SECS = 0.1
MAX_PAUSE_SECS = 4
MAX_SERVER_FAULTS = 3
SLOW_SECS = 600
BROKEN = (httpx2.NetworkError, httpx2.TimeoutException, httpx2.RemoteProtocolError, httpx2.ProxyError)
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout)
_PASSING = (408, 429, 502, 503, 504)
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")

RenewToken = Callable[[], str | Awaitable[str]]


class Content(Protocol):
    def __aiter__(self) -> AsyncIterator[bytes]: ...

    @property
    def can_restart(self) -> bool: ...


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    url: str
    query: Mapping[str, Any] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    content: bytes | Content | None = None
    anonymous: bool = False
    repeatable: bool = True  # False where a second arrival would have a second effect
    is_slow: bool = False
    streamed: bool = False  # the caller reads the answer's body, and closes it


class Backoff:
    def __init__(self) -> None:
        self._since: float | None = None
        self._pause = FIRST_PAUSE_SECS

    async def pause_or_raise(self, error: RoostError, limit_secs: float) -> None:
        """The limit counts from the first failure."""
        self._since = self._since or time.monotonic()
        left = self._since + limit_secs - time.monotonic()
        asked = error.retry_after if isinstance(error, ApiError) else 0
        if left <= asked:
            raise error
        await asyncio.sleep(max(asked, min(left, self._pause * random.uniform(0.5, 1))))
        self._pause = min(2 * self._pause, MAX_PAUSE_SECS)


@dataclass(eq=False)
class Connection:
    url: str
    token: str = field(repr=False)
    workspace_id: UUID | str | None
    timeout_secs: float
    retry_secs: float
    tls: ssl.SSLContext | None
    renew_token: RenewToken | None = None

    def __post_init__(self) -> None:
        self.signed_in = False  # then a cookie renews the token
        self._has_answered = False
        self._renewal: asyncio.Task[None] | None = None
        self._cookies = CookieJar()
        self._pools: dict[asyncio.AbstractEventLoop, httpx2.AsyncClient] = {}

    async def send(self, request: Request) -> httpx2.Response:
        """A successful answer."""
        used = self.token
        try:
            return await self._retrying(request)
        except Unauthorized:
            if request.anonymous or not (self.signed_in or self.renew_token) or not _can_restart(request):
                raise
        if self.signed_in:
            await self.refresh()
        elif self.token == used:
            await self._renew()
        return await self._retrying(request)

    async def refresh(self) -> AccessToken:
        origin = httpx2.URL(self.url)
        headers = {"Origin": f"{origin.scheme}://{origin.netloc.decode()}"}
        request = Request("POST", f"{self.url}/v1/auth/refresh", headers=headers, anonymous=True)
        return self.adopt(read(AccessToken, json_of(await self.send(request))))

    def adopt(self, access: AccessToken) -> AccessToken:
        self.token, self.signed_in = access.access_token, True
        return access

    async def close(self) -> None:
        if pool := self._pools.pop(asyncio.get_running_loop(), None):
            await pool.aclose()

    async def _renew(self) -> None:
        """Requests that are refused together share one call of `renew_token`."""
        renewal = self._renewal
        if not renewal or renewal.done() or renewal.get_loop() is not asyncio.get_running_loop():
            renewal = self._renewal = asyncio.create_task(self._ask_for_token())
        await asyncio.shield(renewal)

    async def _ask_for_token(self) -> None:
        assert self.renew_token
        given = await asyncio.to_thread(self.renew_token)  # a plain function may block
        token = await given if inspect.isawaitable(given) else given
        if not isinstance(token, str):
            raise TypeError(f"renew_token must return the token as a string, not {type(token).__name__}.")
        self.token = token.strip()

    async def _retrying(self, request: Request) -> httpx2.Response:
        backoff, faults, may_have_arrived = Backoff(), 0, False
        while True:
            limit = self.retry_secs
            try:
                response = await self._attempt(request)
            except BROKEN as broken:
                error: RoostError = unreachable(self.url, broken)
                untouched = isinstance(broken, _NEVER_SENT)
                if untouched and not self._has_answered:
                    limit = min(limit, FIRST_CONTACT_SECS)
            else:
                self._has_answered = True
                if response.is_success:
                    return response
                error = _refusal(response)
                if isinstance(error, NotFound) and request.method == "DELETE" and may_have_arrived:
                    return httpx2.Response(204)  # the attempt whose answer was lost deleted it
                faults += response.status_code not in _PASSING
                if response.status_code not in _PASSING and not response.is_server_error:
                    raise error
                untouched = response.status_code == 429 and not request.anonymous
            if (
                faults == MAX_SERVER_FAULTS
                or not (untouched or request.repeatable)
                or not _can_restart(request)
            ):
                raise error
            may_have_arrived |= not untouched
            await backoff.pause_or_raise(error, limit)

    async def _attempt(self, request: Request) -> httpx2.Response:
        pool = self._pool()
        built = pool.build_request(
            request.method,
            request.url,
            params=request.query or None,
            headers={**request.headers, **({} if request.anonymous else self._credentials())},
            content=request.content,
            timeout=max(self.timeout_secs, SLOW_SECS if request.is_slow else 0),
        )
        response = await pool.send(built, stream=request.streamed)
        if not response.is_success:
            await response.aread()
        return response

    def _credentials(self) -> dict[str, str]:
        if not self.token:
            raise Unauthorized("There is no API key. Set ROOST_API_KEY, or pass api_key.")
        workspace = {"Kikuvi-Workspace": str(self.workspace_id)} if self.workspace_id else {}
        return {"Authorization": f"Bearer {self.token}", **workspace}

    def _pool(self) -> httpx2.AsyncClient:
        """A socket belongs to one loop, and a client may outlive its loop or be inherited by a fork."""
        loop = asyncio.get_running_loop()
        if loop not in self._pools:
            for closed in [each for each in list(self._pools) if each.is_closed()]:
                self._pools.pop(closed, None)
            # Each stream holds a connection, so any cap would let streams starve requests.
            limits = httpx2.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=2)
            options: dict[str, Any] = {"verify": self.tls or True, "limits": limits}
            if _LOOPBACK.fullmatch(httpx2.URL(self.url).host):
                # This overrides HTTP_PROXY, whose proxy would be sent the key and could not reach us.
                options = {"transport": httpx2.AsyncHTTPTransport(**options)}
            self._pools[loop] = httpx2.AsyncClient(
                headers={"User-Agent": "roost-python"}, cookies=self._cookies, **options
            )
        return self._pools[loop]


def json_of(response: httpx2.Response) -> Any:
    try:
        return response.json() if response.content else None
    except ValueError:
        raise UnexpectedAnswer(f"{response.url.host} did not answer with JSON. Is it Roost?") from None


def unreachable(url: str, cause: Exception) -> Unreachable:
    error = Unreachable(f"No answer from Roost at {url}: {str(cause) or type(cause).__name__}")
    error.__cause__ = cause
    return error


def _can_restart(request: Request) -> bool:
    return request.content is None or isinstance(request.content, bytes) or request.content.can_restart


def _refusal(response: httpx2.Response) -> ApiError:
    try:
        detail = ErrorBody.model_validate_json(response.content).error
        code, message = detail.code, detail.message
    except ValueError:
        code, message = "", f"{response.url.host} answered {response.status_code} {response.reason_phrase}."
        if response.has_redirect_location:
            message += f" It redirects to {response.headers['location']}, so correct the client's URL."
    wait = response.headers.get("retry-after", "")
    error = BY_CODE.get(code, ApiError)(
        message,
        status=response.status_code,
        request_id=response.headers.get("x-request-id"),
        retry_after=int(wait) if wait.isdecimal() else 0,
    )
    error.code = code
    return error
