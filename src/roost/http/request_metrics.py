"""Counts and logs requests. It is in the stack only if metrics or the activity log are on."""

import time
from http import HTTPMethod
from typing import TYPE_CHECKING

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from roost.telemetry import logs
from roost.telemetry.measurements import RequestAnswered

if TYPE_CHECKING:
    from roost.telemetry.metrics import Metrics

CLIENT_LEFT = 499  # as nginx logs it
_METHODS = frozenset(HTTPMethod)
_POLLED = frozenset({"/healthz", "/readyz", "/metrics"})


class RequestMetrics:
    def __init__(self, app: ASGIApp, metrics: "Metrics | None", log: bool) -> None:
        self._app = app
        self._metrics = metrics
        self._log = log

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, answered = time.monotonic(), False

        async def send_measured(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                self._record(scope, message["status"], began)
            await send(message)

        if self._metrics:
            self._metrics.open_requests.inc()
        try:
            await self._app(scope, receive, send_measured)
        finally:
            if self._metrics:
                self._metrics.open_requests.dec()
            if not answered:
                self._record(scope, CLIENT_LEFT, began)

    def _record(self, scope: Scope, status: int, began: float) -> None:
        route = scope["route"].path_format if "route" in scope else "other"
        method = scope["method"] if scope["method"] in _METHODS else "other"
        fact = RequestAnswered(method, route, status, time.monotonic() - began)
        if self._metrics:
            self._metrics.answered(fact)
        if self._log and not (route in _POLLED and status == 200):
            logs.answered(fact, scope["client"] and scope["client"][0])
