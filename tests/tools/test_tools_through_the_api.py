"""An agent's tools, from publishing the grant to what the model and the log are told."""

import hashlib

import pytest

from roost.testing import Call
from support.client import FORMATS, error, grant, ok, text_of
from support.mcp_server import McpServer


def results(request):
    return [entry[1] for entry in request.transcript if entry[0] == "result"]


def test_each_policy_holds_on_either_kind_of_server(roost, model, either_mcp):
    session = roost.chat(model, mcp=[grant(either_mcp, deploy="require_approval", fail="deny")])
    model.reply(
        Call("mcp__crm__get_weather", {"city": "Oslo"}),
        Call("mcp__crm__deploy", {"target": "prod"}),
        Call("mcp__crm__fail", {}),
    )
    model.reply("Done.")

    session.send("Go")
    asked = session.wait("approval_requested")
    assert "deploy" not in [tool for tool, _ in either_mcp.calls]
    session.allow(asked)
    session.wait("run_completed")

    assert "mcp__crm__fail" not in model.requests[0].tools
    assert sorted(tool for tool, _ in either_mcp.calls) == ["deploy", "get_weather"]
    assert results(model.requests[1])[:2] == ["It is sunny in Oslo.", "Deployed to prod."]
    assert sum(event["is_error"] for event in session.events("tool_result")) == 1


@pytest.mark.on_cluster
def test_an_mcp_session_outlasts_an_approval_wait_and_a_run_and_holds_no_connection(roost, model):
    with McpServer(sessions=True) as server:
        session = roost.chat(model, mcp=[grant(server, deploy="require_approval")])
        model.reply(Call("mcp__crm__get_weather", {"city": "Oslo"}))
        model.reply("Sunny.")
        model.reply(Call("mcp__crm__deploy", {"target": "prod"}))
        model.reply("Done.")

        session.ask("Weather?")
        session.send("Deploy")
        asked = session.wait("approval_requested")
        server.wait_idle()
        session.allow(asked)
        session.wait("run_completed")

    assert (len(server.calls), server.count("initialize")) == (2, 1)


def test_stop_cancels_the_call_on_the_server(roost, model, either_mcp):
    session = roost.chat(model, mcp=[grant(either_mcp)])
    model.reply(Call("mcp__crm__slow", {"key": "k"}))
    session.send("Go")
    either_mcp.wait_started("k")
    session.cancel()
    either_mcp.wait_cancelled("k")


def test_a_server_that_is_down_costs_only_its_own_tools_until_it_is_back(roost, model, mcp):
    with McpServer() as down:
        down.stop()
        session = roost.chat(model, mcp=[grant(down, "down"), grant(mcp)])
        model.reply(Call("mcp__crm__get_weather", {"city": "Oslo"}))
        model.reply("Sunny.")
        assert session.ask("Weather?") == "Sunny."
        down.restart()
        model.reply("Hello.")
        session.ask("Again")

    (problem,) = session.events("error")
    assert problem["message"].startswith("mcp:down: Its tools are unavailable. Could not connect")
    assert [len(request.tools) for request in model.requests] == [5, 5, 10]


@pytest.mark.parametrize("format", FORMATS)
def test_odd_tools_are_accepted_in_every_format_and_a_bad_one_is_logged(roost, model, mcp, format):
    odd = {
        "allOf": [
            {"properties": {"氏名": {"type": "string"}, "tags": {"type": "array"}}, "required": ["氏名"]}
        ]
    }
    tools = [{"name": "顧客を検索", "inputSchema": odd}, {"name": "bad", "inputSchema": {"type": "string"}}]
    mcp.answer("tools/list", {"tools": tools})
    mcp.answer(
        "tools/call", lambda params: {"content": [{"type": "text", "text": params["name"] + "\ud83d"}]}
    )
    session = roost.chat(model, format, mcp=[grant(mcp)])
    model.reply("Hello.")
    session.ask("Hi")
    (name,) = model.requests[0].tools
    model.reply(Call(name, {"氏名": 1}), Call(name, {"氏名": "山田"}))
    model.reply("Found.")
    session.ask("Find")

    refused, found = results(model.requests[-1])
    assert "do not fit" in refused
    assert (found, mcp.count("tools/call")) == ("顧客を検索\ufffd", 1)
    assert session.events("tool_call")[-1]["name"] == "mcp__crm__顧客を検索"
    (problem,) = session.events("error")
    assert "'bad' was left out" in problem["message"]


def test_a_server_name_that_a_provider_would_refuse_cannot_be_published(roost, model, mcp):
    for name in ("Docs (internal)", "顧客", "x" * 33):
        with pytest.raises(AssertionError, match=r"mcp.*name"):
            roost.agent(model, mcp=[grant(mcp, name)])


def test_a_private_server_cannot_be_granted_unless_it_is_listed(roost, model):
    agent = ok(roost.post("/v1/agents", json={"name": "Agent"}), 201)
    version = {
        "model_provider_id": roost.provider(model)["id"],
        "model": {"format": "anthropic", "model": model.name, "max_tokens": 10, "context_window": 1000},
    }
    for url, told in (("http://127.0.0.2:1/mcp", "--allow-private 127.0.0.2:1"), (roost.url, "own address")):
        response = roost.post(f"/v1/agents/{agent['id']}/versions", json=version | {"mcp": [grant(url)]})
        assert told in error(response, 400)["message"]


def test_the_starter_tools_need_no_server(roost, model):
    session = roost.chat(model, mcp=[grant("roost://starter", "starter")])
    model.reply(Call("mcp__starter__current_time", {"timezone": "Asia/Tokyo"}))
    model.reply("Now.")
    session.ask("Time?")
    assert "in Asia/Tokyo" in text_of(session.events("tool_result")[0])


def test_the_agent_uses_the_reference_servers_tools(roost, model, everything):
    session = roost.chat(model, mcp=[grant(everything, "all")])
    model.reply(
        Call("mcp__all__echo", {"message": "こんにちは"}),
        Call("mcp__all__get-sum", {"a": 2, "b": 3}),
        Call("mcp__all__get-structured-content", {"location": "Chicago"}),
        Call("mcp__all__get-resource-links", {"count": 1}),
        Call("mcp__all__get-resource-reference", {"resourceType": "Blob", "resourceId": 2}),
        Call("mcp__all__trigger-long-running-operation", {"duration": 0.02, "steps": 2}),
    )
    model.reply("Done.")
    session.ask("Try them")

    assert session.events("error") == []
    echo, total, structured, links, resource, long = results(model.requests[1])
    assert echo == "Echo: こんにちは"
    assert "is 5" in total
    assert structured.count("temperature") == 1
    assert "Link to a resource: demo://" in links
    assert "This is a base64 blob" in resource
    assert "completed" in long


def test_the_reference_server_keeps_a_sessions_state_from_run_to_run_and_apart(roost, model, everything):
    agent = roost.agent(model, mcp=[grant(everything, "all")])
    first, second = roost.session(agent), roost.session(agent)

    def toggle(session):
        model.reply(Call("mcp__all__toggle-simulated-logging", {}))
        model.reply("Done.")
        session.ask("Toggle")
        return results(model.requests[-1])[-1].split()[0]

    assert [toggle(each) for each in (first, second, first, second)] == ["Started"] * 2 + ["Stopped"] * 2


@pytest.mark.parametrize("format", FORMATS)
def test_the_reference_servers_image_is_shown_to_the_model_and_served(roost, model, everything, format):
    session = roost.chat(model, format, mcp=[grant(everything, "all")])
    model.reply(Call("mcp__all__get-tiny-image", {}))
    model.reply("A logo.")
    session.ask("Show me")

    assert ("image", "image/png") in model.requests[1].transcript
    (image,) = [
        block["data"] for block in session.events("tool_result")[0]["content"] if block["type"] == "image"
    ]
    served = roost.get(f"{session.path}/images/{image['sha256']}")
    assert served.headers["content-type"] == image["media_type"] == "image/png"
    assert hashlib.sha256(served.content).hexdigest() == image["sha256"]
