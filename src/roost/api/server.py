"""The whole HTTP application."""

import asyncio
import functools

import orjson
from fastapi import APIRouter, FastAPI, Response
from starlette.routing import BaseRoute, Match
from starlette.types import ASGIApp, Receive, Scope, Send

from roost.api import events, probes, sessions
from roost.api.console import console_files
from roost.api.edge import Edge
from roost.api.failures import answer_failures
from roost.api.measured import Measured
from roost.api.openapi import describe
from roost.api.pacing import Pacing
from roost.api.responses import OpenRoute, json
from roost.api.services import Services
from roost.api.throttle import Throttle
from roost.protocol.base import JsonObject

_server = APIRouter(tags=["Server"], route_class=OpenRoute)
_server.routes.extend(probes.router.routes)


@_server.get("/openapi.json", response_model=JsonObject, operation_id="get_openapi")
async def get_openapi() -> Response:
    """This document."""
    return json(await asyncio.to_thread(_encoded_document))


# Routes are tried in order, so the busiest come first.
_FIRST_ROUTES = [*events.router.routes, *sessions.router.routes, *_server.routes]


def _other_routes() -> list[BaseRoute]:
    from roost.api.other_routes import ROUTES

    return ROUTES


class _Completing:
    """Adds the other routes when a request may be for one. Building them would be a fifth of a start."""

    def __init__(self, app: ASGIApp, routes: list[BaseRoute]) -> None:
        self._app = app
        self._routes = routes
        self._is_complete = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not self._is_complete and all(route.matches(scope)[0] != Match.FULL for route in _FIRST_ROUTES):
            others = await asyncio.to_thread(_other_routes)
            self._routes[len(_FIRST_ROUTES) :], self._is_complete = others, True
        await self._app(scope, receive, send)


def openapi_document() -> JsonObject:
    """What `GET /openapi.json` answers. Needs no running server."""
    return describe([*events.router.routes, *sessions.router.routes, *_other_routes(), *_server.routes])


@functools.cache
def _encoded_document() -> bytes:
    return orjson.dumps(openapi_document())


def create_api(services: Services) -> FastAPI:
    # FastAPI's own telemetry can export the values of a request that fails validation, secrets included.
    app = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.services = services
    app.state.throttle = Throttle(services.settings)
    # `include_router` would build every route a second time, and match each request twice.
    if services.settings.role == "worker":
        app.router.routes.extend(_server.routes)
    else:
        app.router.routes.extend(_FIRST_ROUTES)
        app.add_middleware(_Completing, routes=app.router.routes)
        app.router.default = console_files()
    app.add_middleware(Edge, settings=services.settings, database=services.database)
    answer_failures(app)
    if services.metrics or services.settings.log_activity:
        app.add_middleware(Measured, metrics=services.metrics, log=services.settings.log_activity)
    app.add_middleware(Pacing, timeout_secs=services.settings.transfer_timeout_secs)
    return app
