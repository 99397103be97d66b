"""The whole HTTP application."""

import asyncio
import functools

import orjson
from fastapi import APIRouter, FastAPI, Response
from starlette.routing import BaseRoute

from roost.api import (
    agents,
    api_keys,
    attachments,
    audit,
    clients,
    downloads,
    events,
    function_trials,
    functions,
    grants,
    local_model,
    logins,
    oauth,
    oauth_clients,
    organization,
    people,
    probes,
    providers,
    reference,
    results,
    runs,
    sandboxes,
    session_tokens,
    sessions,
    skills,
    sso,
    starter,
    usage,
    vaults,
    volume,
    workspaces,
)
from roost.api.console import console_files
from roost.api.edge import Edge
from roost.api.failures import answer_failures
from roost.api.measured import Measured
from roost.api.openapi import describe
from roost.api.responses import json
from roost.api.services import Services
from roost.protocol.base import JsonObject

_server = APIRouter(tags=["Server"])
_server.routes.extend(probes.router.routes)


@_server.get("/openapi.json", response_model=JsonObject, operation_id="get_openapi")
async def get_openapi() -> Response:
    """This document."""
    return json(await asyncio.to_thread(_encoded_document))


def _routes() -> list[BaseRoute]:
    # Routes are tried in order, so the busiest come first.
    routers = (
        events.router,
        sessions.router,
        runs.router,
        clients.router,
        session_tokens.router,
        attachments.router,
        results.router,
        volume.router,
        sandboxes.router,
        downloads.router,
        agents.router,
        grants.router,
        skills.router,
        functions.router,
        function_trials.router,
        providers.router,
        local_model.router,
        starter.router,
        oauth.router,
        oauth_clients.router,
        vaults.router,
        api_keys.router,
        usage.router,
        audit.router,
        people.router,
        organization.router,
        workspaces.router,
        sso.router,
        logins.router,
        logins.anonymous_router,
        reference.router,
        _server,
    )
    return [route for router in routers for route in router.routes]


def openapi_document() -> JsonObject:
    """What `GET /openapi.json` answers. Needs no running server."""
    return describe(_routes())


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
    # `include_router` would build every route a second time, and match each request twice.
    if services.settings.role == "worker":
        app.router.routes.extend(_server.routes)
    else:
        app.router.routes.extend(_routes())
        app.router.default = console_files()
    app.add_middleware(Edge, settings=services.settings, database=services.database)
    answer_failures(app)
    if services.metrics or services.settings.log_activity:
        app.add_middleware(Measured, metrics=services.metrics, log=services.settings.log_activity)
    return app
