"""Calls over HTTP: what reaches the server, and what the model is told when something goes wrong."""

import asyncio
from typing import Annotated

import pytest
from mcp.server.mcpserver import Context
from pydantic import Field
from starlette.responses import JSONResponse, RedirectResponse, Response, StreamingResponse

from support.mcp_server import McpServer


@pytest.fixture
def stateful():
    with McpServer(sessions=True) as server:
        yield server


def session_ids(server, method):
    return [headers["mcp-session-id"] for seen, headers in server.requests if seen == method]


async def start_slow(session, server, key):
    call = asyncio.create_task(session.call("slow", key=key))
    await asyncio.to_thread(server.wait_started, key)
    return call


async def test_a_call_runs_once_and_gives_its_text(session_with, either_mcp):
    session = session_with(crm=either_mcp.url)
    assert await session.text("get_weather", city="東京") == "It is sunny in 東京."
    assert either_mcp.calls == [("get_weather", {"city": "東京"})]


async def test_a_tool_that_fails_gives_an_error_result(session_with, either_mcp):
    outcome = await session_with(crm=either_mcp.url).call("fail")
    assert outcome.is_error
    assert "The tool broke." in outcome.content[0].text


async def test_calls_side_by_side_each_get_their_own_result(session_with, either_mcp):
    session = session_with(crm=either_mcp.url)
    first = await start_slow(session, either_mcp, "first")
    second = await start_slow(session, either_mcp, "second")
    either_mcp.release("second")
    assert (await second).content[0].text == "Released second."
    either_mcp.release("first")
    assert (await first).content[0].text == "Released first."


async def test_after_a_restart_calls_need_no_listing_and_share_one_mcp_session(session_with, stateful):
    before, after = session_with(crm=stateful.url), session_with(crm=stateful.url)
    await before.list()
    after.tools = before.tools
    texts = await asyncio.gather(after.text("deploy", target="a"), after.text("deploy", target="b"))
    assert texts == ["Deployed to a.", "Deployed to b."]
    assert len(set(session_ids(stateful, "tools/call"))) == 1
    assert stateful.count("tools/list") == 1


async def test_cancelling_a_call_tells_the_server_and_spares_the_others(session_with, either_mcp):
    session = session_with(crm=either_mcp.url)
    doomed = await start_slow(session, either_mcp, "doomed")
    spared = await start_slow(session, either_mcp, "spared")
    doomed.cancel()
    with pytest.raises(asyncio.CancelledError):
        await doomed
    await asyncio.to_thread(either_mcp.wait_cancelled, "doomed")
    either_mcp.release("spared")
    assert not (await spared).is_error


async def test_a_call_that_takes_too_long_is_cancelled(session_with, either_mcp):
    session = session_with(crm=either_mcp.url, settings={"tool_timeout_secs": 1})
    assert "no result within 1 seconds" in await session.text("slow", key="k")
    await asyncio.to_thread(either_mcp.wait_cancelled, "k")


async def test_a_connection_lost_mid_call_leaves_the_outcome_unknown(session_with, either_mcp):
    session = session_with(crm=either_mcp.url)
    call = await start_slow(session, either_mcp, "k")
    either_mcp.drop_connections()
    outcome = await call
    assert outcome.is_error
    assert "outcome is unknown" in outcome.content[0].text
    assert either_mcp.count("tools/call") == 1
    assert await session.text("deploy", target="a") == "Deployed to a."


async def test_a_server_that_went_down_did_not_run_the_call(session_with, either_mcp):
    session = session_with(crm=either_mcp.url)
    await session.list()
    either_mcp.stop()
    text = await session.text("deploy", target="a")
    assert text == f"Could not connect to 127.0.0.1:{either_mcp.port}. The tool did not run."


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        (Response(status_code=504), "outcome is unknown"),
        (Response("<html>", media_type="text/html"), "outcome is unknown"),
        (Response("{", media_type="application/json"), "outcome is unknown"),
        (Response(status_code=429), "did not run"),
        (Response(status_code=401), "refused access (HTTP 401)"),
        (RedirectResponse("http://127.0.0.1:1/mcp"), "not followed"),
        ({"resultType": "input_required", "requestState": "again"}, "ask for more input"),
    ],
)
async def test_no_odd_answer_makes_a_call_go_twice(session_with, stateful, answer, told):
    stateful.answer("tools/call", answer)
    outcome = await session_with(crm=stateful.url).call("deploy", target="a")
    assert outcome.is_error
    assert told in outcome.content[0].text
    assert stateful.count("tools/call") == 1


async def test_an_expired_mcp_session_is_begun_again_and_the_call_runs_once(session_with, stateful):
    session = session_with(crm=stateful.url)
    await session.list()
    stateful.restart()
    assert await session.text("deploy", target="a") == "Deployed to a."
    assert stateful.calls == [("deploy", {"target": "a"})]
    assert stateful.count("initialize") == 2


async def test_a_server_that_calls_an_expired_session_a_bad_request_is_understood(session_with, stateful):
    error = {"code": -32000, "message": "Bad Request: No valid session ID provided"}
    refusals = [JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, 400)]
    stateful.answer("tools/call", lambda _: refusals.pop() if refusals else None)
    assert await session_with(crm=stateful.url).text("deploy", target="a") == "Deployed to a."
    assert stateful.count("initialize") == 2


async def test_a_server_that_expires_every_session_is_tried_only_twice(session_with, stateful):
    stateful.answer("tools/call", Response(status_code=404))
    assert (await session_with(crm=stateful.url).call("deploy", target="a")).is_error
    assert stateful.count("tools/call") == 2


async def test_a_resting_session_keeps_its_mcp_session_but_no_task_or_connection(session_with, stateful):
    session = session_with(crm=stateful.url)
    tasks = asyncio.all_tasks()
    await session.call("deploy", target="a")
    await asyncio.to_thread(stateful.wait_idle)
    # The garbage collector closes an async generator in a task, which ends at once.
    await asyncio.wait_for(asyncio.gather(*asyncio.all_tasks() - tasks), 5)
    assert asyncio.all_tasks() == tasks

    await session.call("deploy", target="b")
    first, second = session_ids(stateful, "tools/call")
    assert first == second
    assert stateful.count("notifications/initialized") == 1


async def test_sessions_never_share_an_mcp_session(session_with, stateful):
    session = session_with(crm=stateful.url)
    await session.call("deploy", target="a")
    await session.another().call("deploy", target="b")
    assert len(set(session_ids(stateful, "tools/call"))) == 2


async def test_deleting_a_session_ends_its_mcp_session(session_with, stateful):
    session = session_with(crm=stateful.url)
    await session.list()
    await session.broker.forget(session.scope.session_id)
    await session.broker.close()
    assert session_ids(stateful, "DELETE") == session_ids(stateful, "tools/list")


async def test_only_the_most_recent_sessions_are_remembered(session_with, stateful, monkeypatch):
    monkeypatch.setattr("roost.features.mcp.source.MAX_REMEMBERED_SESSIONS", 1)
    session = session_with(crm=stateful.url)
    await session.list()
    await session.another().list()
    assert await session.text("deploy", target="a") == "Deployed to a."
    assert stateful.count("initialize") == 3


async def test_progress_during_a_call_does_not_disturb_it(session_with, either_mcp):
    @either_mcp.sdk.tool()
    async def chatty(context: Context) -> str:
        await context.report_progress(1, 2)
        return "Done."

    assert await session_with(crm=either_mcp.url).text("chatty") == "Done."


async def test_an_argument_that_the_server_wants_as_a_header_is_mirrored(session_with, mcp):
    @mcp.sdk.tool()
    async def query(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
        return region

    assert await session_with(crm=mcp.url).text("query", region="eu") == "eu"
    assert mcp.requests[-1][1]["mcp-param-region"] == "eu"


@pytest.mark.parametrize("media_type", ["application/json", "text/event-stream"])
async def test_an_endless_answer_is_dropped_at_the_limit(session_with, mcp, media_type):
    async def endless():
        yield b"data: "
        while True:
            yield b"x" * 65536
            await asyncio.sleep(0)

    mcp.answer("tools/call", lambda _: StreamingResponse(endless(), media_type=media_type))
    session = session_with(crm=mcp.url, settings={"max_mcp_response_bytes": 1_000_000})
    assert "larger than the limit of 1,000,000 bytes" in await session.text("deploy", target="a")
