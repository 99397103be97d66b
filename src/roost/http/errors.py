"""Every failure as the protocol's error envelope."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from roost.db.faults import IntegrityError, breaks_a_reference
from roost.http import denials
from roost.http.responses import json
from roost.http.validation import MAX_PROBLEMS, describe
from roost.identity.callers import Denied
from roost.protocol.errors import (
    Conflict,
    InvalidRequest,
    NotFound,
    RoostError,
    TooManyRequests,
    Unauthorized,
)


def refusal(error: RoostError) -> Response:
    response = json(error.body(), error.status)
    match error:
        case Unauthorized():
            response.headers["WWW-Authenticate"] = "Bearer"
        case TooManyRequests():
            response.headers["Retry-After"] = str(error.retry_after)
    return response


def answer_failures(app: FastAPI) -> None:
    @app.exception_handler(RoostError)
    async def refused(request: Request, error: RoostError) -> Response:
        if isinstance(error, Denied):
            await denials.record(request, error)
        return refusal(error)

    @app.exception_handler(IntegrityError)
    async def overtaken(request: Request, error: IntegrityError) -> Response:
        if not breaks_a_reference(error):
            raise error
        if request.method == "DELETE":
            return refusal(Conflict("This came into use while it was being deleted. Try again."))
        return refusal(
            NotFound("Something that this request needs, such as its workspace, was just deleted.")
        )

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        problems = [describe(each, each["loc"][1:], each["loc"][0]) for each in error.errors()[:MAX_PROBLEMS]]
        return refusal(InvalidRequest("; ".join(problems)))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        if error.status_code == 404:
            return refusal(NotFound("Nothing is at this path. /openapi.json lists the routes."))
        if error.status_code != 405:
            return refusal(InvalidRequest(error.detail))
        allowed = ", ".join(_methods_at(app, request.scope["path"]))
        response = json(InvalidRequest(f"This path takes only {allowed}.").body(), 405)
        response.headers["Allow"] = allowed
        return response


def _methods_at(app: FastAPI, path: str) -> list[str]:
    routes = [route for route in app.routes if isinstance(route, APIRoute) and route.path_regex.match(path)]
    return sorted({method for route in routes for method in route.methods or ()})
