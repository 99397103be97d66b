"""No message is ever sent to an agent of a hosted provider, and the hosted keys are made up."""

import pytest

from roost.testing import Call, ScriptedModel
from support.client import FORMATS, grant, ok, text_of
from support.mcp_server import Loopback

STARTER_GRANT = grant("roost://starter", "starter", "require_approval", current_time="allow")
HOSTED_KEYS = {"ANTHROPIC_API_KEY": "made-up-anthropic-key", "OPENAI_API_KEY": "made-up-openai-key"}


def items(roost, path):
    return ok(roost.get(f"/v1/{path}"))["items"]


def starter(roost):
    [agent] = items(roost, "agents")
    return agent


def newest(roost):
    return max(items(roost, f"agents/{starter(roost)['id']}/versions"), key=lambda each: each["version"])


def at(model):
    return {"model_url": model.base_url("openai_chat"), "model_api_key": model.api_key}


@pytest.mark.parametrize("format", FORMATS)
def test_a_model_url_is_enough_for_a_conversation(own_roost, model, format):
    flags = ["--model-url", model.base_url(format), "--model-format", format]
    roost = own_roost(*flags, model_api_key=model.api_key, allow_private=None, env=HOSTED_KEYS)
    assert [each["base_url"] for each in items(roost, "model-providers")] == [model.base_url(format)]
    model.reply(Call("mcp__starter__current_time", {}))
    model.reply("It is noon.")

    assert roost.session(starter(roost)).ask("What time is it?") == "It is noon."

    assert newest(roost)["config"]["mcp"] == [STARTER_GRANT]
    assert model.requests[0].body["model"] == model.name
    assert "made-up" not in str(dict(model.requests[0].headers))


def test_the_url_of_the_call_itself_and_a_server_without_a_key_work_too(own_roost):
    with ScriptedModel(api_key="") as model:
        url = model.base_url("openai_chat") + "/chat/completions/"
        roost = own_roost("--model-url", url, "--context-window", 8000)
        model.reply("Hello.")

        assert roost.session(starter(roost)).ask("Hi") == "Hello."
        assert newest(roost)["config"]["model"]["context_window"] == 8000


def test_a_server_with_several_models_needs_one_named(refusal):
    async def app(scope, receive, send):
        if scope["type"] == "http":
            await send({"type": "http.response.start", "status": 200})
            await send({"type": "http.response.body", "body": b'{"data": [{"id": "embed"}, {"id": "chat"}]}'})

    with Loopback(app) as server:
        message = refusal(2, "serve", "--model-url", f"http://127.0.0.1:{server.port}/v1")
    assert "--model" in message
    assert "embed, chat" in message


def test_a_model_server_that_is_down_stops_only_the_first_start(own_roost, restart, refusal):
    with ScriptedModel() as model:
        roost = own_roost(**at(model))

    assert "Could not ask" in refusal(1, "serve", "--model-url", model.base_url("openai_chat"))
    assert newest(restart(roost, **at(model)))["config"]["model"]["model"] == model.name


@pytest.mark.parametrize(
    ("variable", "format", "url"),
    [
        ("ANTHROPIC_API_KEY", "anthropic", "https://api.anthropic.com"),
        ("OPENAI_API_KEY", "openai_responses", "https://api.openai.com/v1"),
    ],
)
def test_a_hosted_key_is_kept_for_its_providers_own_url(own_roost, model, variable, format, url):
    import anthropic.types
    import openai.types

    elsewhere = {"ANTHROPIC_BASE_URL": model.base_url(format), "OPENAI_BASE_URL": model.base_url(format)}
    roost = own_roost(env={variable: "made-up-key\r\n", **elsewhere})

    [provider] = items(roost, "model-providers")
    assert (provider["format"], provider["base_url"]) == (format, url)
    known = anthropic.types.Model if format == "anthropic" else openai.types.ChatModel
    assert repr(newest(roost)["config"]["model"]["model"]) in repr(known)
    assert model.requests == []
    assert "made-up-key" not in "".join(roost.output)


def test_a_hosted_key_does_not_follow_a_provider_that_was_moved(own_roost, restart, model):
    roost = own_roost(env={"ANTHROPIC_API_KEY": "made-up-key"})
    [provider] = items(roost, "model-providers")
    moved = {"base_url": model.base_url("anthropic"), "api_key": model.api_key}
    moved = ok(roost.patch(f"/v1/model-providers/{provider['id']}", json=moved))

    roost = restart(roost, env={"ANTHROPIC_API_KEY": "another-made-up-key"})

    assert items(roost, "model-providers") == [moved]
    model.reply("Hello.")
    assert roost.session(roost.agent(model, provider=moved)).ask("Hi") == "Hello."


@pytest.mark.both_databases
def test_the_starter_comes_with_the_first_model_and_only_once(own_roost, restart, model):
    roost = own_roost()
    roost.wait_for_output("no model yet")
    assert items(roost, "agents") == []

    roost = restart(roost, **at(model))
    first = newest(roost), items(roost, "model-providers")
    roost = restart(roost, **at(model))

    assert (newest(roost), items(roost, "model-providers")) == first


def test_a_deleted_starter_and_provider_stay_deleted(own_roost, restart, model):
    roost = own_roost(**at(model))
    ok(roost.delete(f"/v1/model-providers/{newest(roost)['model_provider_id']}"))
    ok(roost.delete(f"/v1/agents/{starter(roost)['id']}"))

    roost = restart(roost, **at(model))

    assert items(roost, "agents") == items(roost, "model-providers") == []
    roost.wait_for_output("was deleted")


def test_a_corrected_key_mends_the_sessions_that_failed(own_roost, restart, model):
    roost = own_roost("--model", model.name, **at(model) | {"model_api_key": "mistyped"})
    session = roost.session(starter(roost))
    assert session.ask_and_fail("Hi")["code"] == "provider_auth"
    model.refusals.clear()

    session.client = restart(roost, **at(model))

    model.reply("Hello.")
    assert session.ask("Hi again") == "Hello."


def test_another_model_is_published_on_top_of_peoples_edits(own_roost, restart, model):
    roost = own_roost(**at(model))
    version = newest(roost)
    edited = version["config"] | {
        "system_prompt": "Be brief.",
        "model_provider_id": version["model_provider_id"],
    }
    ok(roost.post(f"/v1/agents/{starter(roost)['id']}/versions", json=edited))

    with ScriptedModel(name="another-model") as another:
        roost = restart(roost, **at(another))
        another.reply("Yes.")

        assert roost.session(starter(roost)).ask("Hi") == "Yes."
        assert another.requests[0].system == "Be brief."


def test_without_the_flag_a_private_model_is_refused_and_the_start_says_so(own_roost, restart, model):
    roost = restart(own_roost(**at(model)), allow_private=None)

    roost.wait_for_output("cannot reach it without --model-url")
    assert "--allow-private" in roost.session(starter(roost)).ask_and_fail("Hi")["error"]
    assert model.requests == []


def test_an_mcp_flag_grants_tools_that_wait_for_approval_until_it_is_left_out(own_roost, restart, model, mcp):
    roost = own_roost("--mcp", f"weather={mcp.url}", allow_private=None, **at(model))
    session = roost.session(starter(roost))
    model.reply(Call("mcp__weather__get_weather", {"city": "Tokyo"}))
    model.reply("Fine.")

    session.send("Weather?")
    session.allow(session.wait("approval_requested"))

    assert "Tokyo" in text_of(session.wait("tool_result"))
    session.wait("run_completed")
    assert newest(restart(roost))["config"]["mcp"] == [STARTER_GRANT]


def test_a_start_that_names_a_model_updates_the_starter_made_through_the_api(own_roost, restart, model):
    roost = own_roost()
    ok(
        roost.post(
            "/v1/starter-agents", json={"model_provider_id": roost.provider(model)["id"], "model": "old"}
        )
    )

    version = newest(restart(roost, **at(model)))

    assert (version["version"], version["config"]["model"]["model"]) == (2, model.name)


@pytest.mark.slow
def test_the_starter_follows_the_listed_window_until_one_is_given(own_roost, restart):
    with ScriptedModel(context_window=8192) as model:
        at_model = {**at(model), "model_url": model.base_url("anthropic"), "model_format": "anthropic"}
        roost = own_roost(**at_model)
        first = newest(roost)
        assert first["config"]["model"]["context_window"] == 8192
        tuned = first["config"] | {"model": first["config"]["model"] | {"temperature": 0.5}}
        path = f"/v1/agents/{first['agent_id']}/versions"
        ok(roost.post(path, json=tuned | {"model_provider_id": first["model_provider_id"]}))

        model.context_window, seen = 16_384, []
        for given in ({}, {"context_window": 32_768}, {}):
            roost = restart(roost, **at_model, **given)
            seen.append(newest(roost)["config"]["model"])

    assert [each["context_window"] for each in seen] == [16_384, 32_768, 32_768]
    assert seen[-1]["temperature"] == 0.5
