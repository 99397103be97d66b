"""OpenAI's error objects."""

from roost.protocol.base import JsonObject
from roost.testing.script import StreamError
from roost.testing.wire import Rejection

_STREAM_ERRORS = {
    "overloaded": ("service_unavailable_error", "server_is_overloaded", "Our servers are overloaded."),
    "rate_limit": ("tokens", "rate_limit_exceeded", "Rate limit reached."),
    "server": ("server_error", "server_error", "The server had an error while processing your request."),
}


def error_body(rejection: Rejection) -> JsonObject:
    kind, code = "invalid_request_error", rejection.code
    if code == "insufficient_quota":
        kind = code
    elif rejection.status == 429:
        kind, code = "requests", code or "rate_limit_exceeded"
    elif rejection.status >= 500:
        kind = "server_error"
    return {"error": {"message": rejection.message, "type": kind, "param": rejection.param, "code": code}}


def stream_error(error: StreamError) -> JsonObject:
    kind, code, message = _STREAM_ERRORS.get(error.kind, ("invalid_request_error", error.kind, error.kind))
    return {"message": error.message or message, "type": kind, "param": None, "code": code}
