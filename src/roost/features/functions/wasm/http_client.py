"""Sends a guest's HTTP request and follows its redirects, checking each against the grant's policy."""

import re
import sys
from collections.abc import AsyncIterator
from contextlib import ExitStack, aclosing, asynccontextmanager
from datetime import timedelta

import httpx2

from roost.features.functions.package import Call
from roost.features.functions.wasm import bodies
from roost.features.functions.wasm.http_request import HttpError, Request
from roost.protocol.text import check_host_length
from roost.security.guard import Refused
from roost.security.transport import Barred, GuardedTransport, Unreachable
from roost.tools.session_credentials import Credential, Unavailable

MAX_REDIRECTS = 10

# Headers that the guest may not set. They include `accept-encoding`, since a secret could not be redacted
# from a body that Roost cannot decompress.
_RESERVED_HEADERS = re.compile(
    "host|content-length|transfer-encoding|connection|keep-alive|proxy-connection|te|trailer|upgrade|expect"
    "|accept-encoding"
)
_SAME_ORIGIN_HEADERS = ("authorization", "cookie", "proxy-authorization")


class HttpClient:
    """Its connections and credentials last for one call."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._network_policy = call.network_policy
        self._transport = GuardedTransport(call.network_policy.guard, sys.maxsize)  # `bodies` has the limits
        self._credentials: dict[str, tuple[Credential, dict[str, str]]] = {}

    async def close(self) -> None:
        await self._transport.aclose()

    @asynccontextmanager
    async def send(self, request: Request) -> AsyncIterator[httpx2.Response]:
        try:
            with ExitStack() as files:
                given, volume = request.body, self._call.volume
                body = files.enter_context(bodies.outgoing(given, volume)) if given else None
                async with aclosing(await self._final_response(request, body)) as response:
                    yield response
        except Unavailable as unavailable:
            raise HttpError("credential_unavailable", str(unavailable)) from None
        except (Refused, Barred) as refusal:
            raise HttpError("forbidden_destination", str(refusal)) from None
        except Unreachable as unreachable:
            raise HttpError("connection", str(unreachable)) from None
        except httpx2.HTTPError as error:
            raise HttpError("connection", f"The exchange broke off: {type(error).__name__}.") from None

    async def _final_response(self, request: Request, body: bodies.Outgoing | None) -> httpx2.Response:
        method: str = request.method
        url = _url(httpx2.URL(), request.url)
        headers = {"user-agent": "Roost", "accept": "*/*"} | (body.headers if body else {})
        for name, value in (request.headers or {}).items():
            if not _RESERVED_HEADERS.fullmatch(name):
                headers[name] = value.strip()
        guest_headers = set(request.headers or ())
        for _ in range(MAX_REDIRECTS + 1):
            response = await self._send_once(method, url, headers, guest_headers & set(headers), body)
            if not (request.follow_redirects and response.has_redirect_location):
                return response
            await response.aclose()
            before, url = url, _url(url, response.headers["location"])
            if _origin(url) != _origin(before):
                headers = {name: value for name, value in headers.items() if name not in _SAME_ORIGIN_HEADERS}
            status = response.status_code
            if (status == 303 and method != "HEAD") or (status in (301, 302) and method == "POST"):
                method, body = "GET", None
                headers = {name: value for name, value in headers.items() if not name.startswith("content-")}
        raise HttpError("too_many_redirects", f"There were more than {MAX_REDIRECTS} redirects.")

    async def _send_once(
        self,
        method: str,
        url: httpx2.URL,
        headers: dict[str, str],
        guest_headers: set[str],
        body: bodies.Outgoing | None,
    ) -> httpx2.Response:
        async def send_with(auth: dict[str, str]) -> httpx2.Response:
            sent = [(name.encode(), value.encode()) for name, value in (headers | auth).items()]
            request = httpx2.Request(method, url, headers=sent, content=body.chunks() if body else None)
            return await self._transport.handle_async_request(request)

        origin = _origin(url)
        if not self._network_policy.allows(host := url.raw_host.decode()):
            raise HttpError("host_not_allowed", f"The function's grant does not allow the host {host}.")
        self._network_policy.guard.check_url(origin)
        if not self._network_policy.has_credential(origin):
            return await send_with({})
        if origin not in self._credentials:
            credential = self._network_policy.keyring.for_origin(origin)
            self._credentials[origin] = (
                credential,
                await credential.headers(timedelta(seconds=self._call.clock.secs_left)),
            )
        credential, auth = self._credentials[origin]
        if clash := guest_headers.intersection(auth):
            raise HttpError("credential_header", f"The credential for {origin} sets the header {min(clash)}.")
        response = await send_with(auth)
        if response.status_code == 401 and credential.renewable:
            await response.aclose()
            renewed = await credential.renewed() or auth
            self._credentials[origin] = credential, renewed
            response = await send_with(renewed)
        if response.status_code == 403:
            await credential.forbidden(response)
        return response


def _url(base: httpx2.URL, text: str) -> httpx2.URL:
    try:
        check_host_length(text)
        url = base.join(text) if base.host else httpx2.URL(text)
        usable = url.scheme in ("http", "https") and url.host and 0 < (url.port or 1) <= 65535
    except (httpx2.InvalidURL, ValueError):
        usable = False
    if not usable:
        raise HttpError("invalid_request", f"This is not an https URL: {text[:2000]}")
    if url.userinfo:
        raise HttpError("invalid_request", "A URL must not contain a user name or password.")
    return url


def _origin(url: httpx2.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"
