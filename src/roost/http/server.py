"""The whole HTTP application."""

import asyncio
import functools
from collections.abc import Sequence

import orjson
from fastapi import APIRouter, FastAPI, Request, Response
from starlette.routing import BaseRoute

from roost.http import console, probes
from roost.http.errors import answer_failures
from roost.http.middleware import CommonMiddleware
from roost.http.openapi import describe
from roost.http.request_metrics import RequestMetrics
from roost.http.responses import OpenRoute, json
from roost.http.throttle import Throttle
from roost.http.timeouts import Timeouts
from roost.protocol.base import JsonObject
from roost.runner.observer import Observer
from roost.services import Services

_server = APIRouter(tags=["Server"], route_class=OpenRoute)
_server.routes.extend(probes.router.routes)


@_server.get("/openapi.json", response_model=JsonObject, operation_id="get_openapi")
async def get_openapi(request: Request) -> Response:
    """This document."""
    return json(await asyncio.to_thread(request.app.state.encoded_document))


def all_routes(routers: Sequence[APIRouter]) -> list[BaseRoute]:
    return [route for router in (*routers, console.router, _server) for route in router.routes]


def create_api(services: Services, routers: Sequence[APIRouter]) -> FastAPI:
    # FastAPI's own telemetry can export the values of a request that fails validation, secrets included.
    app = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.services = services
    app.state.encoded_document = functools.cache(lambda: orjson.dumps(describe(all_routes(routers))))
    app.state.throttle = Throttle(services.settings)
    # `include_router` would build every route a second time, and match each request twice.
    if services.settings.role == "worker":
        app.router.routes.extend(_server.routes)
    else:
        app.router.routes.extend(all_routes(routers))
        app.router.default = console.console_files()
    app.add_middleware(CommonMiddleware, settings=services.settings, database=services.database)
    answer_failures(app)
    if services[Observer].metrics or services.settings.log_activity:
        app.add_middleware(
            RequestMetrics, metrics=services[Observer].metrics, log=services.settings.log_activity
        )
    app.add_middleware(Timeouts, timeout_secs=services.settings.transfer_timeout_secs)
    return app
