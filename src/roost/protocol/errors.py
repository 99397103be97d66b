"""One exception per error code. The code is stable; the message is for people."""

from typing import ClassVar

from roost.protocol.base import Wire


class ErrorDetail(Wire):
    code: str
    message: str


class ErrorBody(Wire):
    error: ErrorDetail


class RoostError(Exception):
    code: ClassVar[str] = "internal"
    status: ClassVar[int] = 500

    def body(self) -> ErrorBody:
        return ErrorBody(error=ErrorDetail(code=self.code, message=str(self)))


class InvalidRequest(RoostError):
    code = "invalid_request"
    status = 400


class Unauthorized(RoostError):
    code = "unauthorized"
    status = 401


class Forbidden(RoostError):
    code = "forbidden"
    status = 403


class NotFound(RoostError):
    code = "not_found"
    status = 404


class Conflict(RoostError):
    code = "conflict"
    status = 409


class Unavailable(RoostError):
    """Keeps the code `internal`, since clients know the protocol's codes as a closed list."""

    status = 503


class TooManyRequests(RoostError):
    code = "too_many_requests"
    status = 429

    def __init__(self, message: str, retry_after: int = 1) -> None:
        super().__init__(message)
        self.retry_after = retry_after
