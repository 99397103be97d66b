"""What happens around every request: the Host check, CORS, common headers, and the answer to a fault."""

import logging
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from roost.db.database import Database
from roost.http import cors
from roost.http.errors import refusal
from roost.protocol.base import new_id
from roost.protocol.errors import InvalidRequest, RoostError
from roost.protocol.text import check_host_length
from roost.settings import Settings
from roost.telemetry import context

logger = logging.getLogger(__name__)

_COMMON_HEADERS = {
    b"cache-control": b"no-store",
    b"referrer-policy": b"no-referrer",
    b"x-content-type-options": b"nosniff",
}


class CommonMiddleware:
    def __init__(self, app: ASGIApp, settings: Settings, database: Database) -> None:
        self._app = app
        self._database = database
        listed = ("localhost", "127.0.0.1", settings.host, settings.public_url or "", *settings.allow_host)
        self._names = {_host_name(each) for each in listed} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request_id = scope["roost.request_id"] = str(new_id())
        of_session = cors.SESSION_PATH.match(scope["path"])
        context.enter_request(request_id, of_session[1].lower() if of_session else None)
        started = False
        granted: dict[bytes, bytes] = {}

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                own = list(message.get("headers", ()))
                taken = {name for name, _ in own}
                common = [header for header in _COMMON_HEADERS.items() if header[0] not in taken]
                message["headers"] = [*own, *common, *granted.items(), (b"x-request-id", request_id.encode())]
            await send(message)

        try:
            headers = Headers(scope=scope)
            app: ASGIApp | None = self._refuse_host(headers.get("host"))
            if app is None:
                granted = await cors.headers_for(self._database, scope["path"], headers)
                app = cors.preflight(granted) if cors.is_preflight(scope, headers) else self._app
            await app(scope, receive, send_with_headers)
        except ClientDisconnect:
            pass
        except Exception:
            if started:
                raise
            logger.exception("The request failed")
            fault = RoostError(f"The server failed. Its log has the cause, under request {request_id}.")
            await refusal(fault)(scope, receive, send_with_headers)

    def _refuse_host(self, host: str | None) -> ASGIApp | None:
        """A page on another site can point its own name at this server, but not an IP address."""
        name = "localhost" if host is None else _host_name(host)
        if name in self._names or _is_address(name):
            return None
        message = f'Unknown host "{name}". To serve under it, start Roost with --allow-host {name or "NAME"}'
        return refusal(InvalidRequest(message))


def _host_name(place: str) -> str:
    """The name in `host`, `host:port` or a URL. Empty if there is none."""
    try:
        check_host_length(url := place if "://" in place else f"//{place}")
        name = urlsplit(url).hostname or ""
        return name.removesuffix(".").encode("idna").decode()
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True
