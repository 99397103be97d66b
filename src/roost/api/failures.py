"""Every failure as the protocol's error envelope."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from roost.api import denials
from roost.api.bodies import BodyTooLarge, HangUp
from roost.api.responses import json
from roost.protocol.errors import (
    Conflict,
    InvalidRequest,
    NotFound,
    RoostError,
    TooManyRequests,
    Unauthorized,
)
from roost.store.integrity import IntegrityError, breaks_a_reference
from roost.workspace.access import Denied

MAX_PROBLEMS = 5
MAX_NAME_CHARS = 80

# Pydantic's own words for these quote the input, which may be a secret, or name Python's types.
_WORDING = {
    "missing": "is required",
    "extra_forbidden": "is not a known field",
    "uuid_parsing": "must be a UUID",
    "uuid_type": "must be a UUID",
    "dict_type": "must be an object",
    "model_type": "must be an object",
    "model_attributes_type": "must be an object",
    "union_tag_invalid": "{discriminator} must be one of {expected_tags}",
    "union_tag_not_found": "{discriminator} is required",
    "value_error": "{error}",
}


def refusal(error: RoostError) -> Response:
    response = json(error.body(), error.status)
    match error:
        case Unauthorized():
            response.headers["WWW-Authenticate"] = "Bearer"
        case TooManyRequests():
            response.headers["Retry-After"] = str(error.retry_after)
        case BodyTooLarge():
            return HangUp(response)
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
        problems = [_describe(problem, error.body) for problem in error.errors()[:MAX_PROBLEMS]]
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


def _describe(problem: Mapping[str, Any], body: Any) -> str:
    wording = _WORDING.get(problem["type"])
    message = wording.format_map(problem.get("ctx", {})) if wording else problem["msg"]
    source, *steps = problem["loc"]
    if source == "body":
        steps = _steps_in(body, steps, absent_field=problem["type"] == "missing")
    name = "".join(f"[{step}]" if isinstance(step, int) else f".{step[:MAX_NAME_CHARS]}" for step in steps)
    return f"{name.removeprefix('.') or source}: {message}"


def _steps_in(value: Any, steps: list[str | int], *, absent_field: bool) -> list[str | int]:
    """Pydantic's path also names the branches of unions, which the sender never wrote."""
    written: list[str | int] = []
    for step in steps[:-1] if absent_field else steps:
        if (isinstance(value, dict) and step in value) or (isinstance(value, list) and isinstance(step, int)):
            written.append(step)
            value = value[step]  # type: ignore[index]
    return written + steps[-1:] if absent_field else written
