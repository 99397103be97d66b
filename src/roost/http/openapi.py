"""The OpenAPI document: what FastAPI derives, plus the conventions that it cannot see."""

from collections.abc import Sequence
from typing import Any

from fastapi.openapi.utils import get_openapi
from starlette.routing import BaseRoute

from roost.http.authentication import WORKSPACE_HEADER
from roost.http.idempotency import KEY_HEADER, MAX_KEY_CHARS
from roost.http.responses import BearerRoute, SignInRoute
from roost.protocol.base import JsonObject
from roost.protocol.errors import ErrorBody

_SCHEMAS = "#/components/schemas/"
_FAILURES = {
    "400": "`invalid_request`: the message names what is wrong",
    "401": "`unauthorized`: the credential is absent, wrong or expired",
    "403": "`forbidden`: a permission is missing, or the workspace is not the token's own",
    "404": "`not_found`: absent, or outside the caller's view",
    "409": "`conflict`: the wrong state, or an idempotency key reused with other input",
    "429": "`too_many_requests`: wait as long as `Retry-After` says",
    "default": "Any other failure",
}
_BEARER = {
    "type": "http",
    "scheme": "bearer",
    "description": "An API key (`sbk_ak_`), a user token (`sbk_at_`) or a session token (`sbk_st_`)",
}
_WORKSPACE = {
    "name": WORKSPACE_HEADER,
    "in": "header",
    "description": "Where a user token lists or creates. With another token, it must be that token's own",
    "schema": {"type": "string", "format": "uuid"},
}
_IDEMPOTENCY = {
    "name": KEY_HEADER,
    "in": "header",
    "description": "Sent again with the same input, it replays the first answer and has no second effect",
    "schema": {"type": "string", "minLength": 1, "maxLength": MAX_KEY_CHARS},
}
_METADATA = {
    "name": "metadata",
    "in": "query",
    "style": "deepObject",
    "description": "`metadata[key]=value`, for each pair that must match",
    "schema": {"type": "object", "additionalProperties": {"type": "string"}},
}


def describe(routes: Sequence[BaseRoute]) -> JsonObject:
    document = get_openapi(title="Roost", version="v1", routes=routes)
    schemas = document["components"]["schemas"]
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    envelope = ErrorBody.model_json_schema(ref_template=_SCHEMAS + "{model}")
    schemas.update(envelope.pop("$defs"), ErrorBody=envelope)
    document["components"]["securitySchemes"] = {"bearer": _BEARER}
    for route in routes:
        if isinstance(route, BearerRoute | SignInRoute) and route.include_in_schema:
            for method in route.methods or ():
                _add_conventions(document["paths"][route.path_format][method.lower()], route, method)
    _close_inputs(document)
    return document


def _add_conventions(operation: JsonObject, route: BearerRoute | SignInRoute, method: str) -> None:
    if isinstance(route, SignInRoute):
        operation["security"] = []
        statuses = ["400", "401", "429"]
    else:
        operation["security"] = [{"bearer": []}]
        statuses = ["400", "401", "403", "404", "429"]
        operation.setdefault("parameters", []).append(_WORKSPACE)
        if method == "POST" or route.name == "upload_volume_file":
            statuses.append("409")
            operation["parameters"].append(_IDEMPOTENCY)
    if route.filters_by_metadata:
        operation["parameters"].append(_METADATA)
    operation["responses"].pop("422", None)
    content = {"application/json": {"schema": {"$ref": _SCHEMAS + "ErrorBody"}}}
    for status in (*statuses, "default"):
        operation["responses"][status] = {"description": _FAILURES[status], "content": content}


def _close_inputs(document: JsonObject) -> None:
    """Says that a body takes no other fields. A schema that is also an answer's stays open."""
    schemas = document["components"]["schemas"]

    def named_in(node: Any, found: set[str]) -> set[str]:
        if isinstance(node, str) and node.startswith(_SCHEMAS):
            if (name := node.removeprefix(_SCHEMAS)) not in found:
                found.add(name)
                named_in(schemas[name], found)
        elif isinstance(node, dict | list):
            for each in node.values() if isinstance(node, dict) else node:
                named_in(each, found)
        return found

    operations = [operation for path in document["paths"].values() for operation in path.values()]
    inputs, outputs = (
        named_in([each.get(part) for each in operations], set()) for part in ("requestBody", "responses")
    )
    for name in inputs - outputs:
        if "properties" in schemas[name]:
            schemas[name]["additionalProperties"] = False
