"""Every format against the real llama.cpp server, with a real model and a real MCP server."""

from dataclasses import replace

import pytest

from roost.engine.turns import Reply, ToolUse
from support.client import grant, text_of
from support.model_client import FIND, every_format
from support.real_model import QUESTION


def chat(roost, real_model, form, max_tokens, **config):
    limits = {"max_tokens": max_tokens, "context_window": real_model.context_window}
    return roost.chat(real_model, form, model=limits, **config)


@pytest.fixture
def weather_alone(mcp):
    """The tiny model copes with one tool."""
    return [grant(mcp, default_policy="deny", get_weather="allow")]


@every_format
def test_a_streamed_tool_round_trip(roost, real_model, mcp, weather_alone, form):
    session = chat(roost, real_model, form, 64, mcp=weather_alone)

    with session.stream(deltas="true") as stream:
        session.send(QUESTION)
        stream.until("run_completed")

    assert mcp.calls == [("get_weather", {"city": "Tokyo"})]
    call, answer = session.events("message_assistant")
    assert call["stop_reason"] == "tool_use"
    assert "sunny" in text_of(answer)
    deltas = [frame.data["delta"]["data"] for frame in stream.frames if frame.event == "delta"]
    parts = [part["data"] for delta in deltas for part in delta["parts"]]
    assert "".join(part.get("arguments", "") for part in parts) == '{"city": "Tokyo"}'
    assert "".join(part.get("text", "") for part in parts) == text_of(call) + text_of(answer)
    assert answer["usage"]["cache_read_tokens"] > 0
    assert answer["usage"]["output_tokens"] > 0


@every_format
def test_real_thinking_is_logged_and_accepted_back(roost, real_thinking_model, form):
    session = chat(roost, real_thinking_model, form, 24)
    session.ask(QUESTION)
    session.ask("And in Osaka?")

    for reply in session.events("message_assistant"):
        thinking, text = reply["message"]["content"]
        assert thinking["data"]["thinking"].strip()
        assert text["data"]["text"].strip()


@every_format
async def test_its_errors_are_understood(real_model, open_chat, form):
    long = open_chat(real_model, form)
    long.say("word " * (real_model.context_window + 100))
    assert (await long.failure()).remedy == "trim"

    stranger = open_chat(replace(real_model, api_key="wrong-key"), form)
    assert (await stranger.failure()).code == "provider_auth"


async def test_its_list_gives_the_window_that_it_was_started_with(real_model, open_chat):
    chat = open_chat(real_model, "openai_chat")

    [listed] = await chat.models.describe_models("openai_chat", chat.endpoint)

    assert listed.context_window == real_model.context_window


async def test_a_schema_that_it_cannot_compile_costs_no_reply(real_model, open_chat):
    chat = open_chat(real_model, "openai_chat", max_tokens=1)
    schema = {"type": "object", "properties": {"q": {"type": "string", "pattern": "^(a$"}}}
    chat.tools = [FIND.model_copy(update={"parameters": schema})]

    assert (await chat.ask()).stop_reason == "max_tokens"


@every_format
async def test_a_model_that_cannot_see_is_given_a_note(real_model, open_chat, form):
    blind = open_chat(real_model, form, max_tokens=16)
    blind.turns.append(Reply(1, (ToolUse("call_1", "find", {}),)))
    blind.answer_calls("A picture:", blind.image())

    assert (await blind.ask()).parts
    assert [each.name for each in await blind.models.describe_models(form, blind.endpoint)] == [
        real_model.name
    ]
