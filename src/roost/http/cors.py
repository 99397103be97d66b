"""Cross-origin requests, which each agent allows for the routes of its own sessions."""

import re
from uuid import UUID

from fastapi import Response
from starlette.datastructures import Headers
from starlette.types import Scope

from roost.agents import agents
from roost.db.database import Database
from roost.http.errors import refusal
from roost.protocol.errors import Forbidden

SESSION_PATH = re.compile(r"/v1/sessions/([0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})(?:/|$)")
_ALLOW_ORIGIN = b"access-control-allow-origin"
# On every answer, or a cache would give one that was fetched with no Origin to a page that needs it.
_VARY = {b"vary": b"Origin"}
_EXPOSE = {b"access-control-expose-headers": b"Retry-After, Idempotency-Replayed, x-request-id"}
_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST, PUT, PATCH, DELETE",
    "Access-Control-Allow-Headers": (
        "Authorization, Content-Type, Idempotency-Key, Last-Event-ID, Subako-User-Agent, Kikuvi-Workspace"
    ),
    "Access-Control-Max-Age": "600",
}


async def headers_for(database: Database, path: str, headers: Headers) -> dict[bytes, bytes]:
    """What to add to the answer, whatever it turns out to be."""
    if not (match := SESSION_PATH.match(path)):
        return {}
    origin = headers.get("origin")
    if origin is None or headers.get("sec-fetch-site") == "same-origin":
        return _VARY
    if not await database.read(lambda tx: agents.allows_origin(tx, UUID(match[1]), origin), brief=True):
        return _VARY
    return {_ALLOW_ORIGIN: origin.encode("latin-1"), **_EXPOSE, **_VARY}


def is_preflight(scope: Scope, headers: Headers) -> bool:
    return scope["method"] == "OPTIONS" and "origin" in headers and "access-control-request-method" in headers


def preflight(granted: dict[bytes, bytes]) -> Response:
    if _ALLOW_ORIGIN in granted:
        return Response(status_code=204, headers=_PREFLIGHT)
    # A preflight has no token, so it must not learn whether the session exists.
    return refusal(
        Forbidden("A page may call only a session's routes, from an origin in its agent's allowed_origins.")
    )
