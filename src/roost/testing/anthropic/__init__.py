"""Anthropic's Messages API."""

from collections.abc import Mapping

from roost.protocol.base import JsonObject
from roost.testing.anthropic.rules import read
from roost.testing.anthropic.stream import MessageWriter
from roost.testing.request import Request
from roost.testing.wire import Dialect, Rejection, fresh_id

_ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}


def _check_headers(headers: Mapping[str, str], api_key: str) -> None:
    given = headers.get("x-api-key") or headers.get("authorization", "").removeprefix("Bearer ")
    if api_key and given != api_key:
        raise Rejection("invalid x-api-key" if given else "x-api-key header is required", status=401)
    version = headers.get("anthropic-version")
    if version is None:
        raise Rejection("anthropic-version: header is required")
    if version not in ("2023-06-01", "2026-10-21"):
        raise Rejection(f'anthropic-version: "{version}" is not a valid version')
    if int(headers.get("content-length", 0)) > 32 * 2**20:
        raise Rejection("Request exceeds the maximum size", status=413)


def _check_length(request: Request, tokens: int, window: int) -> None:
    if tokens > window:
        raise Rejection(f"prompt is too long: {tokens} tokens > {window} maximum")


def _error_body(rejection: Rejection) -> JsonObject:
    usual = "api_error" if rejection.status >= 500 else "invalid_request_error"
    kind = rejection.code or _ERROR_TYPES.get(rejection.status, usual)
    error = {"type": kind, "message": rejection.message}
    return {"type": "error", "error": error, "request_id": fresh_id("req_")}


def model_list(name: str, context_window: int | None) -> JsonObject:
    model = {
        "type": "model",
        "id": name,
        "display_name": name,
        "created_at": "2026-01-01T00:00:00Z",
        "lifecycle": "active",
        "max_input_tokens": context_window,
    }
    return {"data": [model], "has_more": False, "first_id": name, "last_id": name}


MESSAGES = Dialect(
    check_headers=_check_headers,
    unknown_model=lambda name: Rejection(f"model: {name}", status=404),
    read=read,
    check_length=_check_length,
    writer=MessageWriter,
    error_body=_error_body,
    request_id_header="request-id",
)
