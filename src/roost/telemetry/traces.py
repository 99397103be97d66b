"""One trace for each run, in OpenTelemetry's GenAI conventions. Imported only when traces are on.

A run outlasts waits and restarts, so no span is held open. The ids of its trace and of its root span are
derived from the run's id, and each span is made once it has ended.
"""

import asyncio
import hashlib
import threading
import time
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.sdk.trace.sampling import Decision
from opentelemetry.trace import NonRecordingSpan, SpanContext, SpanKind, StatusCode, TraceFlags
from opentelemetry.trace import set_span_in_context as with_parent

from roost.protocol.messages import TokenUsage
from roost.telemetry import context
from roost.telemetry.measurements import ModelCalled, RunEnded, RunTotals, ToolCalled

FLUSH_SECS = 3
_PATH = "/v1/traces"
_FINISH_REASONS = {
    "end_turn": "stop",
    "tool_use": "tool_call",
    "max_tokens": "length",
    "refusal": "content_filter",
}


class _Ids(RandomIdGenerator):
    """The SDK has no other way to give a root span its ids."""

    trace_id = 0
    root_id: int | None = None

    def generate_trace_id(self) -> int:
        return self.trace_id

    def generate_span_id(self) -> int:
        return self.root_id or super().generate_span_id()


class Traces:
    """Call it on the event loop only. Spans are sent from the SDK's own thread."""

    def __init__(self, endpoint: str) -> None:
        self._ids = _Ids()
        own = Resource.create({"service.name": "roost", "service.version": version("roost")})
        # Not the global provider: the MCP SDK would add spans with servers' own words, and send them our ids.
        self._provider = TracerProvider(
            resource=own.merge(OTELResourceDetector().detect()),
            id_generator=self._ids,
            shutdown_on_exit=False,
        )
        exporter = OTLPSpanExporter(endpoint.rstrip("/").removesuffix(_PATH) + _PATH)
        self._provider.add_span_processor(BatchSpanProcessor(exporter))
        self._tracer = self._provider.get_tracer("roost")

    def run_ended(self, measured: RunEnded, totals: RunTotals, ended_ns: int) -> None:
        attributes = {
            "gen_ai.agent.name": totals.agent_name,
            "gen_ai.usage.input_tokens": totals.input_tokens,
            "gen_ai.usage.output_tokens": totals.output_tokens,
            "roost.agent.id": totals.agent_id and str(totals.agent_id),
            "roost.workspace.id": totals.workspace_id and str(totals.workspace_id),
            "roost.outcome": measured.outcome,
            "error.type": measured.code,
        }
        ids = context.Ids(None, measured.session_id, measured.run_id)
        self._span("invoke_agent", totals.agent_name, attributes, ids, measured.secs, ended_ns)

    def model_called(self, measured: ModelCalled) -> None:
        attributes = {
            "gen_ai.provider.name": measured.model.format.partition("_")[0],
            "gen_ai.request.model": measured.model.model,
            "gen_ai.request.max_tokens": measured.max_tokens,
            "gen_ai.request.stream": True,
            "gen_ai.response.finish_reasons": measured.stop_reason
            and [_FINISH_REASONS[measured.stop_reason]],
            "gen_ai.response.time_to_first_chunk": measured.first_chunk_secs,
            **_usage(measured.tokens),
            "roost.outcome": measured.outcome,
            "error.type": None if measured.outcome in ("ok", "cancelled") else measured.outcome,
        }
        self._span(
            "chat", measured.model.model, attributes, context.current.get(), measured.secs, time.time_ns()
        )

    def tool_called(self, measured: ToolCalled) -> None:
        attributes = {
            "gen_ai.tool.name": measured.name,
            "gen_ai.tool.call.id": measured.call_id,
            "gen_ai.tool.type": "extension",
            "roost.outcome": measured.outcome,
            "error.type": "tool_error" if measured.outcome == "error" else None,
        }
        self._span(
            "execute_tool", measured.name, attributes, context.current.get(), measured.secs, time.time_ns()
        )

    async def close(self) -> None:
        """An unreachable collector must not hold up the exit, and the SDK's shutdown takes no time limit."""
        flushing = threading.Thread(target=self._provider.shutdown, daemon=True)
        flushing.start()
        await asyncio.to_thread(flushing.join, FLUSH_SECS)

    def _span(
        self,
        operation: str,
        subject: str | None,
        attributes: Mapping[str, Any],
        ids: context.Ids,
        secs: float,
        ended_ns: int,
    ) -> None:
        # Hashed, because samplers need random low bits, and a UUID fixes two of them.
        digest = hashlib.sha256(f"{ids.run_id}".encode()).digest()
        trace_id, root_id = int.from_bytes(digest[:16]), int.from_bytes(digest[16:24])
        is_root = operation == "invoke_agent"
        self._ids.trace_id, self._ids.root_id = trace_id, root_id if is_root else None
        span = self._tracer.start_span(
            f"{operation} {subject}" if subject else operation,
            Context() if is_root else self._under(trace_id, root_id),
            SpanKind.CLIENT if operation == "chat" else SpanKind.INTERNAL,
            {
                "gen_ai.operation.name": operation,
                "gen_ai.conversation.id": str(ids.session_id),
                "roost.run.id": str(ids.run_id),
                **{name: value for name, value in attributes.items() if value is not None},
            },
            start_time=ended_ns - round(secs * 1e9),
        )
        if attributes["error.type"]:
            span.set_status(StatusCode.ERROR)
        span.end(ended_ns)

    def _under(self, trace_id: int, root_id: int) -> Context:
        """The root does not exist yet, so the sampler is asked what it will decide for it."""
        decision = self._provider.sampler.should_sample(Context(), trace_id, "").decision
        flags = TraceFlags(
            TraceFlags.SAMPLED if decision is Decision.RECORD_AND_SAMPLE else TraceFlags.DEFAULT
        )
        return with_parent(NonRecordingSpan(SpanContext(trace_id, root_id, False, flags)), Context())


def _usage(tokens: TokenUsage) -> dict[str, int | None]:
    """The conventions count cached tokens as input, which Roost does not."""
    if tokens == TokenUsage():
        return {}
    return {
        "gen_ai.usage.input_tokens": tokens.input_tokens
        + tokens.cache_read_tokens
        + tokens.cache_write_tokens,
        "gen_ai.usage.cache_read.input_tokens": tokens.cache_read_tokens or None,
        "gen_ai.usage.cache_write.input_tokens": tokens.cache_write_tokens or None,
        "gen_ai.usage.output_tokens": tokens.output_tokens,
        "gen_ai.usage.reasoning.output_tokens": tokens.reasoning_tokens or None,
    }
