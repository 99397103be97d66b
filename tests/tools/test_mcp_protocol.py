"""The specification's rules on versions, errors, streams and sizes, over HTTP."""

import asyncio
import base64
import json
from typing import Annotated

import pytest
from mcp import MCPError
from mcp.server.mcpserver import Context
from mcp.server.streamable_http import EventMessage, EventStore
from pydantic import Field
from starlette.responses import JSONResponse, Response, StreamingResponse

from support.mcp_server import McpServer

PATIENT = {"tool_timeout_secs": 20}
LOG = {"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": "info", "data": "Working"}}


@pytest.fixture
def older():
    with McpServer(sessions=True) as server:
        yield server


def refusal(code, message, status=400, **more):
    return JSONResponse(
        {"jsonrpc": "2.0", "id": None, "error": {"code": code, "message": message, **more}}, status
    )


def unsupported(*versions):
    return refusal(-32022, "Unsupported version", data={"supported": versions, "requested": "2026-07-28"})


def events(body):
    return Response(body, media_type="text/event-stream")


def said(text):
    return {"content": [{"type": "text", "text": text}]}


class Kept(EventStore):
    def __init__(self):
        self.events = []

    async def store_event(self, stream_id, message):
        self.events.append((stream_id, message))
        return str(len(self.events))

    async def replay_events_after(self, last_event_id, send_callback):
        resumed, _ = self.events[int(last_event_id) - 1]
        for number, (stream_id, message) in enumerate(self.events, 1):
            if number > int(last_event_id) and stream_id == resumed and message:
                await send_callback(EventMessage(message, str(number)))
        return resumed


async def test_the_version_that_an_older_server_chose_is_named_in_every_later_request(session_with, older):
    info = {"name": "old", "version": "1"}
    older.answer("initialize", {"protocolVersion": "2025-03-26", "capabilities": {}, "serverInfo": info})
    older.answer("notifications/initialized", Response(status_code=202))
    older.answer("tools/list", {"tools": [{"name": "a"}]})
    older.answer("tools/call", said("Done."))

    assert await session_with(crm=older.url).text("a") == "Done."

    assert [headers["mcp-protocol-version"] for _, headers in older.requests[2:]] == ["2025-03-26"] * 3


async def test_a_server_with_no_version_in_common_has_its_versions_named(session_with, mcp):
    mcp.answer("server/discover", unsupported("2031-01-01"))
    (problem,) = (await session_with(crm=mcp.url).list()).problems
    assert "2031-01-01" in problem
    assert mcp.count("initialize") == 0


async def test_a_call_runs_once_on_a_server_that_changed_its_version_since_the_listing(session_with, mcp):
    session = session_with(crm=mcp.url)
    await session.list()
    refusals = [unsupported("2025-11-25")]
    mcp.answer("server/discover", refusals[0])
    mcp.answer("tools/call", lambda _: refusals.pop() if refusals else None)

    assert await session.text("deploy", target="a") == "Deployed to a."

    assert mcp.calls == [("deploy", {"target": "a"})]
    assert mcp.requests[-1][1]["mcp-protocol-version"] == "2025-11-25"


async def test_a_call_runs_once_on_a_server_that_has_begun_to_want_a_header(session_with, mcp):
    session, ran = session_with(crm=mcp.url), []
    await session.list()
    mcp.sdk.remove_tool("deploy")

    @mcp.sdk.tool()
    async def deploy(target: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Target"})]) -> str:
        ran.append(target)
        return "Routed."

    assert await session.text("deploy", target="eu") == "Routed."
    assert (ran, mcp.count("tools/call")) == (["eu"], 2)


async def test_a_header_mismatch_that_no_listing_explains_is_not_retried(session_with, mcp):
    mcp.answer("tools/call", refusal(-32020, "Header mismatch"))
    assert "mismatch. The tool did not run." in await session_with(crm=mcp.url).text("deploy", target="a")
    assert mcp.count("tools/call") == 1


async def test_a_protocol_error_reaches_the_model_with_its_data(session_with, either_mcp):
    either_mcp.answer("tools/call", refusal(-32602, "Bad target", 200, data={"known": ["東京"]}))
    outcome = await session_with(crm=either_mcp.url).call("deploy", target="a")
    assert outcome.is_error
    assert outcome.content[0].text.endswith('error -32602: Bad target. Details: {"known":["東京"]}')


@pytest.mark.parametrize(
    "answer",
    [
        {"resultType": "task", "taskId": "1"},
        JSONResponse({"jsonrpc": "2.0", "id": 1, "result": said("For another")}),
        Response(status_code=202),
        events(f"data: {json.dumps(LOG)}\n\n"),
        refusal(-32022, "Said after the call was taken", 500),
    ],
    ids=["unknown kind", "wrong id", "accepted", "stream with no result", "late refusal"],
)
async def test_what_is_not_a_result_is_an_error_at_once_and_is_not_retried(session_with, mcp, answer):
    mcp.answer("tools/call", answer)
    outcome = await session_with(crm=mcp.url, settings=PATIENT).call("deploy", target="a")
    assert outcome.is_error
    assert "no result within" not in outcome.content[0].text
    assert mcp.count("tools/call") == 1


async def test_an_answer_may_begin_with_a_byte_order_mark(session_with, mcp):
    result = json.dumps({"jsonrpc": "2.0", "id": 1, "result": said("Done.")})
    mcp.answer("tools/call", events(f"\ufeffdata: {result}\r\n\r\n"))
    assert await session_with(crm=mcp.url).text("deploy", target="a") == "Done."


async def test_a_dropped_stream_is_resumed_and_the_call_is_not_sent_again(session_with):
    with McpServer(sessions=True, event_store=Kept(), retry_interval=10) as server:

        @server.sdk.tool()
        async def long(context: Context) -> str:
            await context.close_sse_stream()
            return "Done."

        assert await session_with(crm=server.url, settings=PATIENT).text("long") == "Done."
        assert any("last-event-id" in headers for _, headers in server.requests)
        assert server.count("tools/call") == 1


async def test_a_session_that_expires_after_it_took_a_call_does_not_get_the_call_again(session_with, older):
    older.answer("tools/call", events("id: 1\nretry: 1\ndata:\n\n"))
    older.answer(None, Response(status_code=404))
    assert "outcome is unknown" in await session_with(crm=older.url).text("deploy", target="a")
    assert older.count("tools/call") == 1


@pytest.mark.filterwarnings("ignore:.*deprecated")
async def test_a_ping_is_answered_and_a_request_for_roots_is_refused(session_with, older):
    @older.sdk.tool()
    async def curious(context: Context) -> str:
        await context.session.send_ping()
        try:
            await context.session.list_roots()
        except MCPError:
            return "No roots."
        return "Roots."

    assert await session_with(crm=older.url, settings=PATIENT).text("curious") == "No roots."


async def test_a_server_that_announces_changes_is_asked_for_its_tools_each_time(session_with, older):
    capabilities, info = {"tools": {"listChanged": True}}, {"name": "old", "version": "1"}
    older.answer(
        "initialize", {"protocolVersion": "2025-11-25", "capabilities": capabilities, "serverInfo": info}
    )
    session = session_with(crm=older.url)
    for name in "ab":
        older.answer("tools/list", {"tools": [{"name": name}]})
        assert [tool.tool for tool in (await session.list()).tools] == [name]


@pytest.mark.parametrize(
    ("piece", "limit"),
    [
        (b"x" * 60_000, "1,000,000 bytes"),
        (b"data: x\n" * 8000, "50,000 lines"),
        (b"\r" * 8000, "50,000 lines"),
    ],
    ids=["one line", "short lines", "blank lines"],
)
async def test_an_endless_stream_is_cut_and_cancelled_and_not_resumed(session_with, older, piece, limit):
    async def endless():
        yield b"id: 1\nretry: 600000\ndata:\n\n"
        while True:
            yield piece
            await asyncio.sleep(0)

    older.answer("tools/call", lambda _: StreamingResponse(endless(), media_type="text/event-stream"))
    session = session_with(crm=older.url, settings={"max_mcp_response_bytes": 1_000_000, **PATIENT})

    assert f"limit of {limit}. The outcome is unknown" in await session.text("deploy", target="a")
    assert older.count("notifications/cancelled") == 1


async def test_json_values_are_limited_but_not_their_likeness_in_a_text(session_with, mcp):
    session = session_with(crm=mcp.url)
    mcp.answer("tools/call", {"structuredContent": [{}] * 500_001})
    assert "limit of 1,000,000 JSON values" in await session.text("deploy", target="a")

    mcp.answer("tools/call", said('\\"' + "{}," * 500_001))
    assert not (await session.call("deploy", target="a")).is_error


async def test_a_csv_that_a_tool_returns_reads_the_same_in_every_encoding(session_with, mcp):
    session, text = session_with(crm=mcp.url), "item,count\n" * 800 + "見積書,鉛筆"
    saved = [("text/csv", each) for each in ("utf-8", "utf-8-sig", "utf-16", "cp932")]
    for media_type, encoding in [*saved, ("Text/CSV; charset=EUC-JP", "euc_jp"), (None, "cp932")]:
        file = {
            "uri": "file:///a",
            "mimeType": media_type,
            "blob": base64.b64encode(text.encode(encoding)).decode(),
        }
        mcp.answer("tools/call", {"content": [{"type": "resource", "resource": file}]})
        note = "" if encoding.startswith("utf") else f"[It was read as {encoding}.]\n"
        assert await session.text("deploy", target="a") == f"Resource file:///a:\n{note}{text}"
