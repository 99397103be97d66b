"""What a server lists, and what the model is offered."""

import asyncio
import itertools
import json
import re

import pytest
from starlette.responses import JSONResponse, Response

from roost.protocol.config import Config
from roost.protocol.errors import InvalidRequest
from support.mcp_server import McpServer


def page(*names, **more):
    return {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in names], **more}


async def test_tools_keep_the_servers_order_and_take_their_policies(session_with, either_mcp):
    rules = [{"name": "deploy", "policy": "require_approval"}, {"name": "fail", "policy": "deny"}]
    listing = await session_with(crm={"url": either_mcp.url, "tools": rules}).list()
    assert [(tool.model_name, tool.policy) for tool in listing.tools] == [
        ("mcp__crm__get_weather", "allow"),
        ("mcp__crm__deploy", "require_approval"),
        ("mcp__crm__slow", "allow"),
        ("mcp__crm__fail", "deny"),
        ("mcp__crm__picture", "allow"),
    ]
    assert listing.problems == ()


async def test_odd_and_long_names_get_distinct_valid_names_that_do_not_depend_on_the_rest(session_with, mcp):
    names = ["顧客を検索", "顧客を削除", "docs.search", "docs/search", "docs_search", "x" * 90, "x" * 91]
    mcp.answer("tools/list", page(*names))
    session = session_with(crm=mcp.url)
    await session.list()
    given = {name: tool.model_name for name, tool in session.tools.items()}
    assert len(set(given.values())) == len(names)
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in given.values())
    assert given["docs_search"] == "mcp__crm__docs_search"
    assert session.tools["顧客を検索"].name == "mcp__crm__顧客を検索"
    assert "顧客を検索" in session.tools["顧客を検索"].description

    mcp.answer("tools/list", page("docs/search"))
    assert (await session.another().list()).tools[0].model_name == given["docs/search"]


async def test_a_tool_named_like_anothers_digest_does_not_collide(session_with, mcp):
    mcp.answer("tools/list", page("a.b"))
    session = session_with(crm=mcp.url)
    (tool,) = (await session.list()).tools
    mcp.answer("tools/list", page("a.b", tool.model_name.removeprefix("mcp__crm__")))
    assert len({tool.model_name for tool in (await session.list()).tools}) == 2


async def test_a_japanese_tool_is_called_by_its_own_name(session_with, either_mcp):
    either_mcp.sdk.add_tool(lambda: "見つかりました", name="顧客を検索")
    assert await session_with(crm=either_mcp.url).text("顧客を検索") == "見つかりました"


@pytest.mark.parametrize(
    "bad",
    [
        {"name": "bad", "inputSchema": {"type": "string"}},
        {"name": "bad", "inputSchema": "object"},
        {"name": "bad", "inputSchema": {"properties": {"a": {"type": "text"}}}},
        {"name": "bad", "inputSchema": {"description": "x" * 200_000}},
        {"name": "bad", "inputSchema": {"default": json.loads("[" * 150 + "]" * 150)}},
        {"name": "bad\n", "inputSchema": {"type": "object"}},
        {"name": "good", "inputSchema": {"type": "object", "title": "Twin"}},
        {"inputSchema": {"type": "object"}},
        None,
    ],
)
async def test_one_bad_tool_costs_only_itself(session_with, mcp, bad):
    mcp.answer("tools/list", {"tools": [*page("good")["tools"], bad]})
    listing = await session_with(crm=mcp.url).list()
    assert [tool.tool for tool in listing.tools] == ["good"]
    (problem,) = listing.problems
    assert problem.startswith("mcp:crm: ")
    assert "left out" in problem


async def test_a_tool_with_sloppy_details_is_still_offered(session_with, either_mcp):
    sloppy = {"name": "sloppy", "description": "cut \ud83d", "annotations": 3, "outputSchema": []}
    either_mcp.answer("tools/list", {"tools": [sloppy]})
    (tool,) = (await session_with(crm=either_mcp.url).list()).tools
    assert tool.description == "cut \ufffd"
    assert tool.parameters == {"type": "object", "properties": {}}


async def test_a_dead_or_slow_or_locked_server_costs_only_its_own_tools(session_with, mcp):
    with McpServer() as dead, McpServer() as slow, McpServer() as locked:
        dead.stop()
        slow.answer("tools/list", lambda _: asyncio.Event().wait())
        locked.answer("server/discover", Response(status_code=401))
        locked.answer("initialize", Response(status_code=401))
        grants = {"dead": dead.url, "slow": slow.url, "locked": locked.url, "crm": mcp.url}
        listing = await session_with(**grants, settings={"mcp_list_timeout_secs": 2}).list()
    assert {tool.server for tool in listing.tools} == {"mcp:crm"}
    assert listing.problems == (
        f"mcp:dead: Its tools are unavailable. Could not connect to 127.0.0.1:{dead.port}.",
        "mcp:slow: Its tools are unavailable. The MCP server did not list them within 2 seconds.",
        "mcp:locked: Its tools are unavailable. The MCP server refused access (HTTP 401). "
        "None of this session's vaults has a credential whose target is exactly this server's URL.",
    )


async def test_a_server_that_is_no_longer_allowed_is_not_reached(session_with, mcp):
    listing = await session_with(crm=mcp.url, settings={"allow_private": []}).list()
    assert f"--allow-private 127.0.0.1:{mcp.port}" in listing.problems[0]
    assert mcp.requests == []


async def test_every_page_is_read(session_with, mcp):
    pages = {None: page("a", nextCursor="2"), "2": page(nextCursor="3"), "3": page("b")}
    mcp.answer("tools/list", lambda params: pages[params.get("cursor")])
    listing = await session_with(crm=mcp.url).list()
    assert ([tool.tool for tool in listing.tools], listing.problems) == (["a", "b"], ())


REFUSAL = JSONResponse({"jsonrpc": "2.0", "id": None, "error": {"code": -32602, "message": "Bad cursor"}})


@pytest.mark.parametrize(
    ("then", "names"),
    [(page("b"), "ab"), (page("a", nextCursor=""), "a"), (page(nextCursor=""), "a"), (REFUSAL, "a")],
    ids=["more", "the start again", "nothing", "a refusal"],
)
async def test_an_empty_cursor_is_followed_and_may_also_mean_the_end(session_with, mcp, then, names):
    mcp.answer("tools/list", lambda params: then if params.get("cursor") == "" else page("a", nextCursor=""))
    listing = await session_with(crm=mcp.url).list()
    assert ("".join(tool.tool for tool in listing.tools), listing.problems) == (names, ())


@pytest.mark.parametrize("cursors", [itertools.repeat, itertools.count])
async def test_a_list_that_never_ends_is_cut(session_with, mcp, cursors):
    cursor = cursors(1)
    mcp.answer("tools/list", lambda _: page("a", nextCursor=str(next(cursor))))
    listing = await session_with(crm=mcp.url).list()
    assert [tool.tool for tool in listing.tools] == ["a"]
    assert "never ends" in listing.problems[0]


async def test_a_server_with_too_many_tools_crowds_out_neither_others_nor_named_ones(session_with, mcp):
    with McpServer() as big:
        big.answer("tools/list", page(*(f"t{n}" for n in range(300))))
        rules = [{"name": "t299", "policy": "allow"}, {"name": "t0", "policy": "deny"}]
        session = session_with(big={"url": big.url, "tools": rules}, crm=mcp.url)
        listing = await session.list()
    assert sum(tool.policy != "deny" for tool in listing.tools) == 128
    assert {"t0", "t299", "get_weather", "picture"} <= set(session.tools)
    assert listing.problems[0].startswith("mcp:big: 176 of its tools were left out")


async def test_a_listing_is_reused_for_as_long_as_the_server_says_and_only_in_its_session(session_with, mcp):
    mcp.answer("tools/list", page("a", ttlMs=60_000))
    session = session_with(crm=mcp.url)
    assert await session.list() == await session.list()
    assert mcp.count("tools/list") == 1
    await session.another().list()
    assert mcp.count("tools/list") == 2


async def test_a_new_tool_is_noticed_but_a_shuffle_is_not(session_with, mcp):
    session = session_with(crm=mcp.url)
    mcp.answer("tools/list", page("a", "b"))
    first = await session.list()
    mcp.answer("tools/list", page("b", "a"))
    assert await session.list() == first
    mcp.answer("tools/list", page("a", "b", "c"))
    assert len((await session.list()).tools) == 3


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"mcp": [{"name": "a", "default_policy": "allow", "url": "https://10.0.0.1"}]}, "--allow-private"),
        ({"mcp": [{"name": "a", "default_policy": "allow", "url": "roost://other"}]}, "mcp:a"),
        ({"mcp": [{"name": "a", "default_policy": "allow", "url": "stdio://crm"}]}, "--mcp-servers"),
    ],
)
async def test_a_grant_that_cannot_work_is_refused_at_publish(session_with, change, named):
    session = session_with(starter="roost://starter")
    await session.broker.check_config(session.scope.workspace_id, session.scope.config)
    with pytest.raises(InvalidRequest, match=named):
        await session.broker.check_config(
            session.scope.workspace_id, Config(**session.scope.config.model_dump() | change)
        )
