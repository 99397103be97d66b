"""Spans as an OTLP/HTTP receiver gets them."""

import signal
import threading
from collections import Counter
from types import SimpleNamespace

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status
from starlette.requests import Request
from starlette.responses import Response

from roost.testing import Call, Gate, Text, Usage
from support.client import PATIENCE, grant, ok
from support.mcp_server import Loopback

PRIVATE = "my diagnosis"


def plain(value):
    held = getattr(value, value.WhichOneof("value"))
    return [plain(each) for each in held.values] if value.HasField("array_value") else held


def attributes(of):
    return {pair.key: plain(pair.value) for pair in of.attributes}


@pytest.fixture
def collector():
    got = SimpleNamespace(spans=[], bodies=b"", asked=threading.Event(), status=200)

    async def receive_spans(scope, receive, send):
        request = Request(scope, receive)
        got.path, got.headers, body = request.url.path, request.headers, await request.body()
        got.bodies += body
        for batch in ExportTraceServiceRequest.FromString(body).resource_spans:
            got.resource = attributes(batch.resource)
            got.spans += [span for scoped in batch.scope_spans for span in scoped.spans]
        got.asked.set()
        await Response(status_code=got.status, media_type="application/x-protobuf")(scope, receive, send)

    with Loopback(receive_spans, lifespan="off") as server:
        got.url = f"http://127.0.0.1:{server.port}"
        yield got


@pytest.mark.both_databases
def test_a_run_is_one_trace_across_an_approval_and_a_restart(own_roost, model, mcp, collector):
    roost = own_roost(otlp_endpoint=collector.url, env={"OTEL_EXPORTER_OTLP_HEADERS": "x-team=blue"})
    tools = [grant(mcp, deploy="require_approval")]
    agent = roost.agent(model, name="Support", system_prompt=PRIVATE, mcp=tools)
    session = roost.session(agent)
    model.fail(500, message=PRIVATE)
    calls = Call("mcp__crm__deploy", {"target": PRIVATE}), Call("mcp__crm__fail", {})
    model.reply(*calls, Usage(input=10, output=5, cache_read=100, cache_write=7))
    model.reply(PRIVATE, Usage(input=20, output=6))
    run_id = session.send(PRIVATE)["run_id"]
    asked = session.wait("approval_requested")
    session.wait("tool_result")
    roost.stop()
    roost.start()
    session.allow(asked)
    session.wait("run_completed")
    roost.stop()

    *children, root = collector.spans
    chat = f"chat {model.name}"
    assert [(span.name, attributes(span).get("error.type")) for span in collector.spans] == [
        (chat, "provider_unavailable"),
        (chat, None),
        ("execute_tool mcp__crm__fail", "tool_error"),
        ("execute_tool mcp__crm__deploy", None),
        (chat, None),
        ("invoke_agent Support", None),
    ]
    for span in children:
        assert (span.trace_id, span.parent_span_id) == (root.trace_id, root.span_id)
        assert root.start_time_unix_nano < span.start_time_unix_nano < span.end_time_unix_nano
        assert span.end_time_unix_nano < root.end_time_unix_nano
        assert (span.status.code == Status.STATUS_CODE_ERROR) == ("error.type" in attributes(span))
        assert span.kind == (Span.SPAN_KIND_CLIENT if span.name == chat else Span.SPAN_KIND_INTERNAL)
    assert (root.parent_span_id, len({span.span_id for span in collector.spans})) == (b"", 6)

    common = {"gen_ai.conversation.id": session.id, "roost.run.id": run_id}
    assert attributes(root) == common | {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": "Support",
        "gen_ai.usage.input_tokens": 137,
        "gen_ai.usage.output_tokens": 11,
        "roost.agent.id": agent["id"],
        "roost.workspace.id": roost.workspace_id,
        "roost.outcome": "completed",
    }
    of_chat = attributes(children[1])
    assert of_chat.pop("gen_ai.response.time_to_first_chunk") > 0
    assert of_chat == common | {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "anthropic",
        "gen_ai.request.model": model.name,
        "gen_ai.request.max_tokens": 4096,
        "gen_ai.request.stream": True,
        "gen_ai.response.finish_reasons": ["tool_call"],
        "gen_ai.usage.input_tokens": 117,
        "gen_ai.usage.cache_read.input_tokens": 100,
        "gen_ai.usage.cache_write.input_tokens": 7,
        "gen_ai.usage.output_tokens": 5,
        "roost.outcome": "ok",
    }
    assert attributes(children[3]) == common | {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "mcp__crm__deploy",
        "gen_ai.tool.call.id": asked["call_id"],
        "gen_ai.tool.type": "extension",
        "roost.outcome": "ok",
    }
    assert (collector.path, collector.headers["x-team"]) == ("/v1/traces", "blue")
    assert collector.resource["service.name"] == "roost"
    for private in (PRIVATE, "The tool broke", model.api_key):
        assert private.encode() not in collector.bodies


def test_runs_that_fail_or_are_deleted_end_their_traces(own_roost, model, collector):
    roost = own_roost(otlp_endpoint=f"{collector.url}/v1/traces/", env={"OTEL_SERVICE_NAME": "agents"})
    session = roost.chat(model)
    model.fail(401)
    session.ask_and_fail("Hi")
    model.reply(Text("Half", gate := Gate()))
    session.send("Again")
    gate.wait_reached()
    ok(roost.delete(session.path))
    roost.stop()

    roots = [span for span in collector.spans if not span.parent_span_id]
    assert [(span.name, span.status.code, attributes(span)["roost.outcome"]) for span in roots] == [
        ("invoke_agent Test agent", Status.STATUS_CODE_ERROR, "failed"),
        ("invoke_agent", Status.STATUS_CODE_UNSET, "cancelled"),
    ]
    assert list(Counter(span.trace_id for span in collector.spans).values()) == [2, 2]
    assert (collector.path, collector.resource["service.name"]) == ("/v1/traces", "agents")


def test_a_run_is_sampled_whole_or_not_at_all(own_roost, model, collector):
    half = {"OTEL_TRACES_SAMPLER": "parentbased_traceidratio", "OTEL_TRACES_SAMPLER_ARG": "0.5"}
    roost = own_roost(otlp_endpoint=collector.url, env=half)
    session, model.respond = roost.chat(model), lambda _: "Hello."
    for _ in range(24):  # all or none are sampled once in 8 million times
        session.send("Hi")
        session.wait("run_completed")
    roost.stop()

    spans_by_trace = Counter(span.trace_id for span in collector.spans)
    assert 0 < len(spans_by_trace) < 24
    assert set(spans_by_trace.values()) == {2}


def test_a_failing_collector_holds_up_neither_runs_nor_the_exit(own_roost, model, collector):
    collector.status = 503
    patient = {"OTEL_BSP_SCHEDULE_DELAY": "1", "OTEL_EXPORTER_OTLP_TIMEOUT": "600"}
    roost = own_roost(otlp_endpoint=collector.url, env=patient)
    session, model.respond = roost.chat(model), lambda _: "Hello."
    session.ask("Hi")
    assert collector.asked.wait(PATIENCE)

    assert session.ask("Again") == "Hello."
    roost.process.send_signal(signal.SIGTERM)
    assert roost.process.wait(20) == 0  # the SDK alone would wait for 30 s


def test_unless_asked_roost_loads_no_exporter_and_sends_nothing(own_roost, model, collector):
    ambient = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_TRACES_EXPORTER": "otlp"}
    roost = own_roost(env=ambient | {"PYTHONPROFILEIMPORTTIME": "1"})
    model.reply("Hello.")
    roost.chat(model).ask("Hi")
    roost.stop()

    imported = {line.rpartition("|")[2].strip() for line in roost.output}
    assert "roost.runner.observer" in imported
    assert not imported & {"opentelemetry.sdk.trace", "google.protobuf", "prometheus_client"}
    assert not collector.asked.is_set()
    roost.output.clear()
