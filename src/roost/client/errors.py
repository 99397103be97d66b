"""Everything that the client raises about a server or a run."""


class RoostError(Exception):
    """The base of them all."""


class Unreachable(RoostError):
    """No whole answer came, even after retries. The request may have had its effect."""


class UnexpectedAnswer(RoostError):
    """What answered does not speak Roost's API."""


class ApiError(RoostError):
    """A refusal. It is of this class itself if its code is unknown, or if a proxy sent it with none."""

    code = ""

    def __init__(
        self, message: str, *, status: int = 0, request_id: str | None = None, retry_after: float = 0
    ) -> None:
        super().__init__(message)
        self.status = status  # 0 if the client found the fault itself
        self.request_id = request_id
        self.retry_after = retry_after


class InvalidRequest(ApiError):
    code = "invalid_request"


class Unauthorized(ApiError):
    code = "unauthorized"


class Forbidden(ApiError):
    code = "forbidden"


class NotFound(ApiError):
    code = "not_found"


class Conflict(ApiError):
    code = "conflict"


class TooManyRequests(ApiError):
    code = "too_many_requests"


class InternalError(ApiError):
    code = "internal"


BY_CODE = {kind.code: kind for kind in ApiError.__subclasses__()}


class RunFailed(RoostError):
    """The run ended with `run_failed`. `session.retry(run_id)` goes on from there."""

    def __init__(self, message: str, *, run_id: str = "", code: str = "") -> None:
        super().__init__(message)
        self.run_id = run_id
        self.code = code


class RunCancelled(RoostError):
    """Someone stopped the run."""

    def __init__(self, message: str, *, run_id: str = "") -> None:
        super().__init__(message)
        self.run_id = run_id
