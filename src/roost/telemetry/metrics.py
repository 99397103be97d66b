"""Prometheus metrics. Every label's values come from Roost's code, so no user can add a series."""

from collections.abc import Mapping
from functools import partial
from importlib.metadata import version

import prometheus_client as prometheus
from prometheus_client import Counter, Gauge, Histogram, Info

from roost.telemetry.measurements import ModelCalled, RequestAnswered, RunEnded, ToolCalled

_QUICK = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10)
_SLOW = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900)


class Metrics:
    media_type = prometheus.CONTENT_TYPE_PLAIN_0_0_4

    def __init__(self) -> None:
        prometheus.disable_created_metrics()  # type: ignore[no-untyped-call]
        registry = self._registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        Info("roost_build", "The release", registry=registry).info({"version": version("roost")})
        count, gauge = partial(Counter, registry=registry), partial(Gauge, registry=registry)
        time = partial(Histogram, registry=registry, buckets=_SLOW)

        self._ready = gauge("roost_ready", "1 while /readyz answers 200")
        self._open_runs = gauge("roost_open_runs", "Runs in the database that have not ended", ["state"])
        self.open_requests = gauge("roost_http_open_requests", "Requests being served, streams included")
        self._requests = count("roost_http_requests", "Requests answered", ["method", "route", "status"])
        self._request_secs = time(
            "roost_http_request_seconds", "Time to an answer's headers", ["method", "route"], buckets=_QUICK
        )
        self._events = count("roost_events", "Events added to sessions", ["type"])
        self._runs = count("roost_runs", "Runs ended", ["outcome"])
        self._run_secs = time("roost_run_seconds", "Time from a run's first message to its end")
        self._model_calls = count("roost_model_calls", "Tries at a model call", ["format", "outcome"])
        self._model_secs = time("roost_model_call_seconds", "Time for one try", ["format"])
        self._first_chunk_secs = time(
            "roost_model_first_chunk_seconds", "Time to its first chunk", ["format"]
        )
        self._fallbacks = count("roost_model_fallbacks", "Replies and summaries by a fallback", ["reason"])
        self._tokens = count("roost_model_tokens", "Tokens, of kinds that do not overlap", ["format", "kind"])
        self._tool_calls = count("roost_tool_calls", "Tool calls that Roost ran", ["source", "outcome"])
        self._tool_secs = time("roost_tool_call_seconds", "Time for one call", ["source"])

    def answered(self, measured: RequestAnswered) -> None:
        self._requests.labels(measured.method, measured.route, measured.status).inc()
        self._request_secs.labels(measured.method, measured.route).observe(measured.secs)

    def logged(self, event_type: str) -> None:
        self._events.labels(event_type).inc()

    def run_ended(self, measured: RunEnded) -> None:
        self._runs.labels(measured.code or measured.outcome).inc()
        self._run_secs.observe(measured.secs)

    def model_called(self, measured: ModelCalled) -> None:
        format = measured.model.format
        self._model_calls.labels(format, measured.outcome).inc()
        self._model_secs.labels(format).observe(measured.secs)
        if measured.first_chunk_secs is not None:
            self._first_chunk_secs.labels(format).observe(measured.first_chunk_secs)
        for kind in ("input", "cache_read", "cache_write", "output"):
            if (tokens := getattr(measured.tokens, f"{kind}_tokens")) > 0:
                self._tokens.labels(format, kind).inc(tokens)

    def fell_back(self, reason: str) -> None:
        self._fallbacks.labels(reason).inc()

    def tool_called(self, measured: ToolCalled) -> None:
        self._tool_calls.labels(measured.source, measured.outcome).inc()
        self._tool_secs.labels(measured.source).observe(measured.secs)

    def render(self, *, ready: bool, open_runs: Mapping[str, int]) -> bytes:
        self._ready.set(ready)
        self._open_runs.clear()
        for state, runs in open_runs.items():
            self._open_runs.labels(state).set(runs)
        return prometheus.generate_latest(self._registry)
