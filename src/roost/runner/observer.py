"""Measures runs, model calls and tool calls, for whichever of logs, metrics and traces are on.

A method that wraps a function returns it unchanged if all of those are off.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING
from uuid import UUID

import orjson

from roost.db.database import Database
from roost.db.faults import StorageFault
from roost.engine.tools import Tool
from roost.log.rows import Stored
from roost.models.call import Answer, ModelError, Request, Watcher
from roost.models.providers import Connection
from roost.protocol.base import JsonObject
from roost.protocol.events import FallbackUsed
from roost.protocol.messages import TokenUsage
from roost.runner.model_call import SendRequest
from roost.settings import Settings
from roost.telemetry import logs
from roost.telemetry.measurements import ModelCalled, ModelOutcome, RunEnded, ToolCalled, ToolOutcome
from roost.tools.source import CallScope, Outcome, Pause
from roost.usage import runs

if TYPE_CHECKING:
    from roost.telemetry.metrics import Metrics
    from roost.telemetry.traces import Traces

Publish = Callable[[UUID, Sequence[Stored]], None]
CallTool = Callable[[CallScope, Tool, JsonObject], Awaitable[Outcome | Pause]]

_RUN_ENDS = frozenset({"run_completed", "run_failed", "run_cancelled"})


class Observer:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.metrics: Metrics | None = None
        self._traces: Traces | None = None
        self._logs_runs = settings.log_activity
        self._database = database
        self._tracing: set[asyncio.Task[None]] = set()
        if settings.metrics_token:
            from roost.telemetry import metrics  # heavy, and needed only if metrics are on

            self.metrics = metrics.Metrics()
        if settings.otlp_endpoint:
            from roost.telemetry import traces  # needs the "otel" extra

            self._traces = traces.Traces(settings.otlp_endpoint)
        self._sinks = [each for each in (self.metrics, self._traces) if each]

    async def __aenter__(self) -> "Observer":
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._traces:
            await asyncio.gather(*self._tracing)
            await self._traces.close()

    def events(self, publish: Publish) -> Publish:
        def observed(session_id: UUID, rows: Sequence[Stored]) -> None:
            publish(session_id, rows)
            for row in rows:
                if self.metrics and row.on_wire:
                    self.metrics.logged(row.type)
                if row.type in _RUN_ENDS:
                    self._run_ended(session_id, orjson.loads(row.body))

        return observed if self._sinks or self._logs_runs else publish

    def models(self, call: SendRequest) -> SendRequest:
        async def observed(connection: Connection | None, request: Request, watcher: Watcher) -> Answer:
            stopwatch, stop_reason = _Stopwatch(watcher), None
            outcome: ModelOutcome = "cancelled"
            try:
                answer = await call(connection, request, stopwatch)
                outcome, stop_reason = "ok", answer.stop_reason
                return answer
            except Exception as error:
                outcome = error.code if isinstance(error, ModelError) else "internal"
                raise
            finally:
                times = stopwatch.first_chunk_secs, time.monotonic() - stopwatch.began
                measured = ModelCalled(
                    request.model, request.max_tokens, outcome, stop_reason, stopwatch.tokens, *times
                )
                for sink in self._sinks:
                    sink.model_called(measured)

        return observed if self._sinks else call

    def fell_back(self, used: FallbackUsed) -> None:
        if self.metrics:
            self.metrics.fell_back(used.passed_over[0].code)

    def tools(self, call: CallTool) -> CallTool:
        async def observed(scope: CallScope, tool: Tool, arguments: JsonObject) -> Outcome | Pause:
            began = time.monotonic()
            outcome: ToolOutcome = "cancelled"
            try:
                result = await call(scope, tool, arguments)
                outcome = "paused" if isinstance(result, Pause) else "error" if result.is_error else "ok"
                return result
            finally:
                source = tool.server.partition(":")[0]
                measured = ToolCalled(source, tool.name, scope.call_id, outcome, time.monotonic() - began)
                for sink in self._sinks:
                    sink.tool_called(measured)

        return observed if self._sinks else call

    def _run_ended(self, session_id: UUID, event: JsonObject) -> None:
        run_id, ended_ns = event["run_id"], time.time_ns()
        began_ms = UUID(run_id).int >> 80  # a UUIDv7, so this holds across waits and restarts
        secs = max(0, ended_ns / 1e9 - began_ms / 1e3)
        measured = RunEnded(session_id, run_id, event["type"].removeprefix("run_"), event.get("code"), secs)
        if self._logs_runs:
            logs.run_ended(measured)
        if self.metrics:
            self.metrics.run_ended(measured)
        if self._traces:
            self._tracing.add(task := asyncio.create_task(self._trace(self._traces, measured, ended_ns)))
            task.add_done_callback(self._tracing.discard)

    async def _trace(self, traces: "Traces", measured: RunEnded, ended_ns: int) -> None:
        with suppress(StorageFault):  # the database has logged it
            totals = await self._database.read(
                lambda tx: runs.totals_for_trace(tx, measured.session_id, measured.run_id)
            )
            traces.run_ended(measured, totals, ended_ns)


class _Stopwatch:
    """Passes a reply on to its watcher, noting when it began to arrive and what it cost."""

    def __init__(self, watcher: Watcher) -> None:
        self.began = time.monotonic()
        self.first_chunk_secs: float | None = None
        self.tokens = TokenUsage()
        self._watcher = watcher

    def text(self, index: int, text: str) -> None:
        self._note_chunk()
        self._watcher.text(index, text)

    def thinking(self, index: int, text: str) -> None:
        self._note_chunk()
        self._watcher.thinking(index, text)

    def tool_call(self, index: int, name: str, arguments: str) -> None:
        self._note_chunk()
        self._watcher.tool_call(index, name, arguments)

    def usage(self, usage: TokenUsage) -> None:
        self.tokens = usage
        self._watcher.usage(usage)

    def _note_chunk(self) -> None:
        if self.first_chunk_secs is None:
            self.first_chunk_secs = time.monotonic() - self.began
