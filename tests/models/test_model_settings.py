"""An agent's settings for its model, and what particular providers need in a request."""

import pytest

from roost.models.context_windows import window_in
from roost.protocol.providers import ByokProvider, ProviderSurvey
from roost.testing import Call, Raw, ScriptedModel, Stop
from support.client import FORMATS, error, grant, ok
from support.model_client import every_format

MARK = {"type": "ephemeral"}
ROUTED_CLAUDE = "anthropic/claude-sonnet-5.6"


def publish(roost, provider, headers=None, agent=None, **model):
    agent = agent or ok(roost.post("/v1/agents", json={"name": "Settings"}), 201)
    usual = {"format": provider["format"], "model": "scripted-model", "max_tokens": 1000}
    version = {"model_provider_id": provider["id"], "model": usual | model}
    return roost.post(f"/v1/agents/{agent['id']}/versions", json=version, headers=headers)


def greet(roost, provider, name, **settings):
    body = {"model": name, "settings": {"format": provider["format"], "model": name, **settings}}
    return roost.post(f"/v1/model-providers/{provider['id']}/greetings", json=body)


def ask_with_other_tools(session):
    tools = [{"name": "open", "description": "Opens.", "parameters": {"type": "object"}}]
    app = {"name": "page", "lifetime": {"type": "never"}, "tools": tools}
    ok(session.client.post(f"{session.path}/clients", json=app))
    session.ask("Again")


@every_format
def test_sampling_and_extra_parameters_are_sent_and_shown_only_when_set(roost, model, form):
    settings = {"temperature": 0, "top_p": 0.9, "extra_body": {"service_tier": "auto"}}
    model.respond = lambda request: "Hi"
    session = roost.chat(model, form, model=settings)
    session.ask("Hello")
    roost.chat(model, form).ask("Hello")

    tuned, plain = (request.body for request in model.requests)
    added = {key: tuned[key] for key in tuned.keys() - plain.keys()}
    assert added == {"temperature": 0, "top_p": 0.9, "service_tier": "auto"}
    provider = roost.provider(model, form)
    shown = ok(publish(roost, provider, context_window=9000, **settings))["config"]["model"]
    assert settings.items() <= shown.items()
    assert not settings.keys() & ok(publish(roost, provider, context_window=9000))["config"]["model"].keys()


def test_an_extra_object_joins_roosts_own_and_a_tool_option_needs_tools(roost, model, mcp):
    extra = {"reasoning": {"summary": "detailed"}, "parallel_tool_calls": False}
    settings = {"reasoning_effort": "max", "extra_body": extra}
    model.respond = lambda request: "Hi"
    for grants in ([grant(mcp)], []):
        roost.chat(model, "openai_responses", model=settings, mcp=grants).ask("Hello")

    assert model.requests[0].body["reasoning"] == {"effort": "max", "summary": "detailed"}
    assert [each.body.get("parallel_tool_calls") for each in model.requests] == [False, None]


@pytest.mark.parametrize(
    ("form", "settings", "words"),
    [
        ("anthropic", {"temperature": 1.5}, "model.temperature"),
        ("openai_chat", {"temperature": "0.5"}, "model.temperature"),
        ("openai_chat", {"top_p": 1.1}, "model.top_p"),
        ("anthropic", {"thinking": {"type": "disabled", "display": "updates"}}, "adaptive"),
        ("anthropic", {"extra_body": {"mcp_servers": []}}, "grants"),
        ("anthropic", {"extra_body": {"output_config": {"effort": "low"}}}, "use model.effort"),
        ("openai_responses", {"extra_body": {"store": True}}, '"store"'),
        ("openai_responses", {"extra_body": {"reasoning": None}}, "must be an object"),
        ("openai_chat", {"extra_body": {"model": "dearer"}}, "use model.model"),
        ("openai_chat", {"extra_body": {"grammar": "x" * 20_000}}, "16384 bytes"),
    ],
)
def test_a_bad_setting_is_refused_at_publish(roost, model, form, settings, words):
    refusal = publish(roost, roost.provider(model, form), context_window=9000, **settings)
    assert words in error(refusal, 400)["message"]


@every_format
async def test_extra_body_cannot_replace_a_plain_value_that_roost_sets(model, open_chat, form):
    model.reply("Hi")
    await open_chat(model, form).ask()

    for key in model.requests[0].body.keys() - {"reasoning"}:
        with pytest.raises(ValueError, match="must not have"):
            open_chat(model, form, extra_body={key: 1})


def test_a_window_that_is_left_out_comes_from_the_providers_list(roost):
    with ScriptedModel(context_window=8192) as model:
        provider, agent = roost.provider(model), ok(roost.post("/v1/agents", json={"name": "Listed"}))
        once = {"Idempotency-Key": agent["id"]}
        first = ok(publish(roost, provider, once, agent))
        starter = ok(
            roost.post("/v1/starter-agents", json={"model_provider_id": provider["id"], "model": model.name})
        )

        assert first["config"]["model"]["context_window"] == 8192
        assert starter["config"]["model"]["context_window"] == 8192
        assert ok(roost.get(f"/v1/agents/{agent['id']}/versions/1")) == first
        assert ok(publish(roost, provider, context_window=None))["config"] == first["config"]
        assert ok(publish(roost, provider, context_window=5000))["config"]["model"]["context_window"] == 5000
        unknown = error(publish(roost, provider, model="other"), 400)["message"]
        assert unknown.startswith("model.context_window: is required")

    assert "could not be read" in error(publish(roost, provider), 400)["message"]
    assert ok(publish(roost, provider, once, agent)) == first
    stray = provider | {"id": roost.workspace_id}
    assert "no such model provider" in error(publish(roost, stray), 400)["message"]


def test_a_published_window_holds_at_a_gateway_only_for_a_model_without_open_weights():
    def window(base_url, name):
        provider = ByokProvider.model_construct(base_url=base_url)
        return window_in(ProviderSurvey(problem=None, models=[]), provider, name)

    gateway = "https://gateway.example/v1"
    assert window("https://api.openai.com/v1", "gpt-4o") == window(gateway, "openai/gpt-4o") == 128_000
    assert window(gateway, "claude-haiku-4-5") == 200_000
    assert window("https://api.groq.com/openai/v1", "openai/gpt-oss-120b")
    assert (window(gateway, "openai/gpt-oss-120b"), window(gateway, "gpt-4o-of-our-own")) == (None, None)


@pytest.mark.parametrize("form", FORMATS)
def test_a_greeting_has_a_tool_and_a_call_that_is_cut_short_is_no_failure(roost, model, form):
    path = f"/v1/model-providers/{roost.provider(model, form)['id']}/greetings"
    model.reply(Call("look_up", '{"word": "O'), Stop("max_tokens"))
    assert ok(roost.post(path, json={"model": model.name}))["failure"] is None

    model.rule = lambda request: "Function tools are not supported here." if request.tools else None
    assert "Function tools" in ok(roost.post(path, json={"model": model.name}))["failure"]["message"]


def test_a_greeting_is_sent_with_the_agents_settings(roost, model):
    provider, budget = roost.provider(model), {"type": "enabled", "budget_tokens": 2000}
    model.rule = lambda request: (
        "It is not supported." if request.body["thinking"]["type"] == "disabled" else None
    )
    model.reply("OK")

    assert ok(greet(roost, provider, model.name, max_tokens=4000, thinking=budget))["failure"] is None
    refused = ok(greet(roost, provider, model.name, max_tokens=4000, thinking={"type": "disabled"}))

    assert model.requests[0].body["max_tokens"] == 4000
    assert budget.items() <= model.requests[0].body["thinking"].items()
    assert refused["failure"]["code"] == "provider_refused"
    other_format = greet(roost, provider, model.name, max_tokens=9, format="openai_chat")
    assert "settings.format" in error(other_format, 400)["message"]


def test_claude_through_openrouter_is_marked_for_the_cache_at_each_turn(roost, mcp):
    with ScriptedModel(name=ROUTED_CLAUDE) as model:
        session = roost.chat(model, "openai_chat", system_prompt="Be brief.", mcp=[grant(mcp)])
        for _ in range(3):  # long enough for the earlier turns to be kept encoded
            model.reply(Call("mcp__crm__get_weather", {"city": "Nara"}))
            model.reply("Sunny.")
            session.ask("Weather?")

    previous_end = 0
    for request in model.requests:
        messages = request.body["messages"]
        marked = {
            at
            for at, message in enumerate(messages)
            if isinstance(message["content"], list) and message["content"][-1].get("cache_control") == MARK
        }
        assert marked == {0, previous_end, len(messages) - 1}
        previous_end = len(messages) - 1


@pytest.mark.parametrize("form", ["openai_chat", "openai_responses"])
def test_a_gateway_that_refuses_cache_marks_gets_none(roost, form):
    def rule(request):
        return "Unknown field: cache_control" if "cache_control" in str(request.body) else None

    with ScriptedModel(name=ROUTED_CLAUDE, rule=rule, respond=lambda request: "Hi") as model:
        session = roost.chat(model, form)
        assert [session.ask("Hello"), session.ask("Again")] == ["Hi", "Hi"]

    assert [bool(rule(request)) for request in model.requests] == [True, False, False]


def test_only_grok_is_sent_the_conversations_id(roost, model):
    model.respond = lambda request: "Hi"
    roost.chat(model, "openai_chat").ask("Hello")
    model.name = "grok-4.5"
    session = roost.chat(model, "openai_chat")
    session.ask("Hello")

    assert [each.headers.get("x-grok-conv-id") for each in model.requests] == [None, session.id]


@pytest.mark.parametrize(
    "words",
    [
        "thinking.adaptive.display: Input should be 'summarized', 'omitted'",
        "Unexpected value(s) `thinking-display-updates-2026-08-18` for the `anthropic-beta` header.",
        "invalid beta flag",
    ],
)
def test_a_gateway_without_progress_updates_is_asked_for_summaries(roost, words):
    def rule(request):
        return words if "anthropic-beta" in request.headers else None

    with ScriptedModel(name="claude-opus-5-5", rule=rule, respond=lambda request: "Hi") as model:
        assert roost.chat(model).ask("Hello") == "Hi"

    assert [each.body["thinking"]["display"] for each in model.requests] == ["updates", "summarized"]


def test_a_phase_outlasts_a_change_of_tools(roost, model):
    item = {"type": "message", "id": "msg_1", "phase": "final_answer", "content": [{"text": "Hi"}]}
    model.reply(
        Raw({"type": "response.output_item.done", "item": item}),
        Raw({"type": "response.completed", "response": {}}),
    )
    model.reply("Bye")
    session = roost.chat(model, "openai_responses")
    session.ask("Hello")
    ask_with_other_tools(session)

    first, second = model.requests
    assert first.tools != second.tools
    assert second.body["input"][1] == {
        "type": "message",
        "role": "assistant",
        "content": "Hi",
        "phase": "final_answer",
    }


def test_mistral_gets_its_thinking_back_even_after_a_change_of_tools(roost):
    content = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]},
        {"type": "text", "text": "Hi"},
    ]
    with ScriptedModel(name="mistral-medium-latest", respond=lambda request: "Bye") as model:
        model.reply(
            Raw({"choices": [{"delta": {"content": content}, "finish_reason": "stop"}]}), Raw("[DONE]")
        )
        session = roost.chat(model, "openai_chat")
        session.ask("Hello")
        session.ask("And?")
        ask_with_other_tools(session)

    assert model.requests[1].tools != model.requests[2].tools
    for request in model.requests[1:]:
        assert request.body["messages"][2] == {"role": "assistant", "content": content}


@pytest.mark.parametrize(
    ("form", "shaping"),
    [
        ("openai_chat", {"response_format": {"type": "json_object"}, "stop": ["END"]}),
        ("openai_responses", {"text": {"format": {"type": "json_object"}}}),
    ],
)
def test_a_summary_is_not_forced_into_the_shape_of_the_agents_answers(roost, model, form, shaping):
    settings = {"context_window": 4000, "max_tokens": 500, "extra_body": shaping | {"user": "acme"}}
    session = roost.chat(model, form, model=settings)
    model.respond = lambda _: "{}"

    for _ in range(5):
        session.ask("All work and no play. " * 150)

    summary = next(each.body for each in model.requests if "You summarize" in (each.system or ""))
    assert (summary["user"], summary.keys() & shaping) == ("acme", set())
    assert model.requests[-1].body.items() >= shaping.items()
