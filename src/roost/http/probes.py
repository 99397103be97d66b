"""What load balancers and Prometheus ask of each server."""

import asyncio
import hmac
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from roost.http.dependencies import ServicesDep
from roost.http.responses import OpenRoute, json
from roost.protocol.base import Wire
from roost.protocol.errors import NotFound, Unauthorized, Unavailable
from roost.runner.observer import Observer
from roost.runtime.readiness import Readiness
from roost.sessions import queries

router = APIRouter(tags=["Server"], route_class=OpenRoute)


class Health(Wire):
    status: Literal["ok"] = "ok"


def _failure(description: str) -> dict[str, Any]:
    schema = {"$ref": "#/components/schemas/ErrorBody"}
    return {"description": description, "content": {"application/json": {"schema": schema}}}


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", response_model=Health, operation_id="get_health")
async def get_health() -> Response:
    """200 from when the server has started until it exits, whatever the database does."""
    return json(Health())


@router.head("/readyz", include_in_schema=False)
@router.get(
    "/readyz",
    response_model=Health,
    operation_id="get_readiness",
    responses={503: _failure("The database cannot be read, or the server is shutting down")},
)
async def get_readiness(services: ServicesDep) -> Response:
    """200 while the server should be sent requests."""
    if reason := await services[Readiness].why_not_ready():
        raise Unavailable(reason)
    return json(Health())


@router.get(
    "/metrics",
    response_class=PlainTextResponse,
    operation_id="get_metrics",
    responses={401: _failure("The token is absent or wrong"), 404: _failure("Metrics are off")},
    openapi_extra={"security": [{"bearer": []}]},
)
async def get_metrics(request: Request, services: ServicesDep) -> Response:
    """Prometheus metrics. The bearer token is the server's `ROOST_METRICS_TOKEN`."""
    metrics, token = services[Observer].metrics, services.settings.metrics_token
    if metrics is None or token is None:
        raise NotFound("Metrics are off. To turn them on, start Roost with ROOST_METRICS_TOKEN.")
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    is_right = hmac.compare_digest(given.strip().encode(), token.get_secret_value().encode())
    if scheme.lower() != "bearer" or not is_right:
        raise Unauthorized("Send the value of ROOST_METRICS_TOKEN as the bearer token.")
    ready = await services[Readiness].why_not_ready() is None
    open_runs = await services.database.read(queries.count_open_runs) if ready else {}
    text = await asyncio.to_thread(metrics.render, ready=ready, open_runs=open_runs)
    return Response(text, media_type=metrics.media_type)
