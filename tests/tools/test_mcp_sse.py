"""Servers on the HTTP+SSE transport of revision 2024-11-05."""

import asyncio

import pytest
from mcp.server.mcpserver import Context
from starlette.responses import RedirectResponse, Response, StreamingResponse

from roost.features.mcp import sse
from roost.testing import Call
from support.booking import Party
from support.client import grant, ok, text_of
from support.forms import Shown
from support.mcp_server import Loopback, McpServer
from support.routes import DECLINED
from support.vaults import bearer, vault_with


class SseServer(McpServer):
    is_upgraded = False

    def _start(self, port):
        if self.is_upgraded:
            super()._start(port)
            return
        self._app = self.sdk.sse_app(sse_path="/mcp")
        self._loopback = Loopback(self._serve, port=port)
        self.port = self._loopback.port


@pytest.fixture
def old():
    with SseServer() as server:
        yield server


def test_it_is_called_with_its_credential_and_no_connection_stays_open(roost, model, old):
    old.tokens = {"token-of-acme"}
    vault = vault_with(roost, old, bearer("token-of-acme"))
    session = roost.session(roost.agent(model, mcp=[grant(old)]), vault_ids=[vault.id])
    model.reply(Call("mcp__crm__get_weather", {"city": "Oslo"}))
    model.reply("Done.")
    session.ask("Weather?")

    assert text_of(session.events("tool_result")[0]) == "It is sunny in Oslo."
    assert (len(old.calls), old.count("server/discover")) == (1, 1)
    old.wait_idle()
    assert ok(roost.post(f"{vault.credential}/check"))["result"] == "connected"
    old.tokens = set()
    assert ok(roost.post(f"{vault.credential}/check"))["result"] == "rejected"
    model.reply(Call("mcp__crm__get_weather", {"city": "Oslo"}))
    model.reply("Done.")
    session.ask("Again")
    assert "was rejected" in str(session.events("error", "tool_result")[1:])


def test_stop_cancels_the_call(roost, model, old):
    session = roost.chat(model, mcp=[grant(old)])
    model.reply(Call("mcp__crm__slow", {"key": "k"}))
    session.send("Go")
    old.wait_started("k")
    session.cancel()
    old.wait_cancelled("k")
    assert old.count("notifications/cancelled") == 1


def test_its_question_is_shown_as_a_form(roost, model, old):
    @old.sdk.tool()
    async def book(context: Context) -> str:
        return (await context.elicit("How many?", Party)).action

    session = roost.chat(model, mcp=[grant(old)])
    model.reply(Call("mcp__crm__book"))
    model.reply("Done.")
    session.send("Go")
    ok(Shown(session).reply(DECLINED))
    assert text_of(session.wait("tool_result")).startswith("decline")
    session.wait("run_completed")


async def test_a_call_whose_stream_is_lost_is_not_repeated(session_with, old):
    calling = asyncio.create_task(session_with(crm=old.url).text("slow", key="k"))
    await asyncio.to_thread(old.wait_started, "k")
    old.drop_connections()
    assert "was lost. The outcome is unknown" in await calling
    assert old.count("tools/call") == 1


async def test_a_failed_post_says_whether_the_tool_may_have_run(session_with, old, mcp):
    session = session_with(crm=old.url)
    for response, told in [
        (Response(status_code=404), "HTTP 404. The tool did not run."),
        (Response(status_code=502), "HTTP 502. The outcome is unknown"),
        (RedirectResponse(mcp.url), "HTTP 307. The tool did not run."),
    ]:
        old.answer("tools/call", response)
        assert told in await session.text("deploy", target="a")
    assert (old.count("tools/call"), mcp.requests) == (3, [])


async def test_a_refused_list_of_resources_does_not_cost_the_tools(session_with, old):
    old.answer("resources/list", Response(status_code=403))
    listing = await session_with(crm=old.url).list()
    assert not listing.problems
    assert {"deploy", "resources/read"} <= {tool.tool for tool in listing.tools}
    assert old.count("resources/list") == 1


async def test_an_answer_is_bounded(session_with, old):
    old.sdk.tool("flood")(lambda: "x" * 200_000)
    session = session_with(crm=old.url, settings={"max_mcp_response_bytes": 100_000})
    assert "limit of 100,000 bytes. The outcome is unknown" in await session.text("flood")


async def test_nothing_is_sent_to_an_endpoint_on_another_origin(session_with, mcp, monkeypatch):
    monkeypatch.setattr(sse, "ENDPOINT_SECS", 0.3)

    async def events():
        yield f"event: endpoint\ndata: {mcp.url}\n\n"
        await asyncio.Event().wait()

    async def app(scope, receive, send):
        stream = StreamingResponse(events(), media_type="text/event-stream")
        await (stream if scope["method"] == "GET" else Response(status_code=405))(scope, receive, send)

    with Loopback(app, lifespan="off") as server:
        (problem,) = (await session_with(crm=f"http://127.0.0.1:{server.port}/sse").list()).problems
    assert "no address on its own origin" in problem
    assert not mcp.requests


async def test_a_session_follows_a_server_that_moves_to_streamable_http(session_with, old):
    session = session_with(crm=old.url)
    await session.list()
    old.is_upgraded = True
    await asyncio.to_thread(old.restart)
    assert await session.text("deploy", target="a") == "Deployed to a."
    assert len(old.calls) == 1
