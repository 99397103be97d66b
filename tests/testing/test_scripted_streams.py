"""The providers' own SDKs read the scripted streams, validating every event against their types."""

import anthropic
import openai
import pytest
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

from roost.testing import Call, RedactedThinking, Stop, StreamError, Text, Thinking, Usage
from roost.testing.anthropic import rules
from roost.testing.openai import chat_rules, responses_rules

HI = [{"role": "user", "content": "hi"}]
USAGE = Usage(input=10, output=7, cache_read=100, cache_write=20, thinking=3)
BUSY = (
    Thinking("h", "m"),
    Text("こん", "にちは"),
    Call("find", '{"q"', ": 1}", id="first"),
    Thinking("more"),
    Call("list", id="second"),
    USAGE,
)
STRICT = {"max_retries": 0, "_strict_response_validation": True}


@pytest.fixture
def claude(model):
    with anthropic.Anthropic(base_url=model.base_url("anthropic"), api_key=model.api_key, **STRICT) as client:
        yield client


@pytest.fixture
def gpt(model):
    with openai.OpenAI(base_url=model.base_url("openai_chat"), api_key=model.api_key, **STRICT) as client:
        yield client


def message(claude, model, messages=HI, **options):
    with claude.messages.stream(model=model.name, max_tokens=99, messages=messages, **options) as stream:
        return stream.get_final_message()


def response_events(gpt, model, items=HI, **options):
    return list(gpt.responses.create(model=model.name, input=items, stream=True, **options))


def chunks(gpt, model, **options):
    return list(gpt.chat.completions.create(model=model.name, messages=HI, stream=True, **options))


def test_an_anthropic_reply_makes_the_round_trip(model, claude):
    model.reply(RedactedThinking(), *BUSY)
    model.reply("done")

    reply = message(claude, model, system="Be brief.")
    results = [{"type": "tool_result", "tool_use_id": id_, "content": "ok"} for id_ in ("first", "second")]
    history = [*HI, {"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
    last = message(claude, model, history, system="Be brief.")

    assert (reply.stop_reason, last.stop_reason, last.content[0].text) == ("tool_use", "end_turn", "done")
    usage = reply.usage
    assert (usage.input_tokens, usage.output_tokens) == (10, 7)
    assert (usage.cache_read_input_tokens, usage.cache_creation_input_tokens) == (100, 20)
    assert model.requests[1].system == "Be brief."
    assert model.requests[1].transcript == [
        ("user", "hi"),
        ("thinking", ""),
        ("thinking", "hm"),
        ("assistant", "こんにちは"),
        ("call", "find", {"q": 1}),
        ("thinking", "more"),
        ("call", "list", {}),
        ("result", "ok"),
        ("result", "ok"),
    ]


def test_anthropic_events_come_in_the_real_order(model, claude):
    model.reply(Thinking("hm"), Text())
    create = claude.messages.with_streaming_response.create
    with create(model=model.name, max_tokens=9, messages=HI, stream=True) as response:
        names = [line.removeprefix("event: ") for line in response.iter_lines() if line.startswith("event")]
    assert " ".join(names) == (
        "message_start content_block_start ping content_block_delta content_block_delta content_block_stop "
        "content_block_start content_block_stop message_delta message_stop"
    )


def test_omitted_thinking_has_a_signature_and_no_text(model, claude):
    model.reply(Thinking("secret"), "yes")
    block = message(claude, model, thinking={"type": "adaptive", "display": "omitted"}).content[0]
    assert block.thinking == ""
    assert block.signature


def test_a_responses_reply_makes_the_round_trip(model, gpt):
    model.reply(*BUSY)
    model.reply("done")

    options = {"store": False, "instructions": "Be brief.", "reasoning": {"summary": "auto"}}
    with gpt.responses.stream(model=model.name, input=HI, **options) as stream:
        events = list(stream)
    items = [event.item.to_dict() for event in events if event.type == "response.output_item.done"]
    results = [
        {"type": "function_call_output", "call_id": id_, "output": "ok"} for id_ in ("first", "second")
    ]
    last = response_events(gpt, model, HI + items + results, **options)[-1]

    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert (last.type, last.response.output_text) == ("response.completed", "done")
    usage = events[-1].response.usage
    assert (usage.input_tokens, usage.input_tokens_details.cached_tokens, usage.output_tokens) == (
        130,
        100,
        7,
    )
    assert model.requests[1].system == "Be brief."
    assert model.requests[1].transcript == [
        ("user", "hi"),
        ("thinking", "hm"),
        ("assistant", "こんにちは"),
        ("call", "find", {"q": 1}),
        ("thinking", "more"),
        ("call", "list", {}),
        ("result", "ok"),
        ("result", "ok"),
    ]


def test_responses_events_come_in_the_real_order_with_no_summary_unless_asked(model, gpt):
    model.reply(Thinking("hm"), "yes", Call("find"))
    assert " ".join(event.type.removeprefix("response.") for event in response_events(gpt, model)) == (
        "created in_progress output_item.added output_item.done "
        "output_item.added content_part.added output_text.delta output_text.done content_part.done "
        "output_item.done output_item.added function_call_arguments.delta function_call_arguments.done "
        "output_item.done completed"
    )


def test_a_chat_reply_is_put_together_by_the_sdk(model, gpt):
    model.reply(*BUSY)
    options = {"stream_options": {"include_usage": True}}
    with gpt.chat.completions.stream(model=model.name, messages=HI, **options) as stream:
        completion = stream.get_final_completion()

    choice, usage = completion.choices[0], completion.usage
    assert (choice.finish_reason, choice.message.content) == ("tool_calls", "こんにちは")
    assert choice.message.reasoning_content == "hmmore"
    assert [(call.id, call.function.name, call.function.arguments) for call in choice.message.tool_calls] == [
        ("first", "find", '{"q": 1}'),
        ("second", "list", "{}"),
    ]
    assert (usage.prompt_tokens, usage.prompt_tokens_details.cached_tokens, usage.total_tokens) == (
        130,
        100,
        137,
    )


def test_chat_reports_no_usage_unless_asked(model, gpt):
    model.reply("yes")
    assert [chunk.usage for chunk in chunks(gpt, model)] == [None, None, None]


def test_a_client_may_ask_for_no_stream(model, claude, gpt):
    model.respond = lambda request: ["yes", Call("find", {"q": 1})]
    assert claude.messages.create(model=model.name, max_tokens=9, messages=HI).content[1].input == {"q": 1}
    assert gpt.responses.create(model=model.name, input="hi").output_text == "yes"
    assert gpt.chat.completions.create(model=model.name, messages=HI).choices[0].message.content == "yes"


def test_an_empty_reply_has_no_content(model, claude, gpt):
    model.respond = lambda request: []
    assert message(claude, model).content == []
    assert response_events(gpt, model)[-1].response.output == []
    assert [chunk.choices[0].finish_reason for chunk in chunks(gpt, model)] == [None, "stop"]


@pytest.mark.parametrize(
    ("reason", "incomplete", "finish"),
    [("max_tokens", "max_output_tokens", "length"), ("refusal", "content_filter", "content_filter")],
)
def test_a_stop_reason_gets_each_formats_name(model, claude, gpt, reason, incomplete, finish):
    model.respond = lambda request: [Call("find", '{"q'), Stop(reason)]
    assert message(claude, model).stop_reason == reason
    last = response_events(gpt, model)[-1]
    assert (last.type, last.response.incomplete_details.reason) == ("response.incomplete", incomplete)
    assert last.response.output[0].status == "incomplete"
    assert chunks(gpt, model)[-1].choices[0].finish_reason == finish


def test_an_error_inside_a_stream_reaches_each_sdk(model, claude, gpt):
    model.respond = lambda request: Text("Hel", StreamError(), "lo")
    with pytest.raises(anthropic.APIStatusError) as caught:
        message(claude, model)
    assert caught.value.body["error"]["type"] == "overloaded_error"
    for ask in (response_events, chunks):
        with pytest.raises(openai.APIError) as caught:
            ask(gpt, model)
        assert caught.value.code == "server_is_overloaded"


def test_a_scripted_failure_has_each_formats_shape(model, claude, gpt):
    model.fail(429, retry_after=3)
    model.fail(429, code="insufficient_quota")
    with pytest.raises(anthropic.RateLimitError) as caught:
        message(claude, model)
    assert caught.value.response.headers["retry-after"] == "3"
    assert caught.value.body["error"]["type"] == "rate_limit_error"
    with pytest.raises(openai.RateLimitError) as caught:
        chunks(gpt, model)
    assert (caught.value.type, caught.value.code) == ("insufficient_quota", "insufficient_quota")


def test_both_sdks_list_the_model(model, claude, gpt):
    assert [entry.id for entry in claude.models.list()] == [model.name]
    assert [entry.id for entry in gpt.models.list()] == [model.name]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (rules.PARAMETERS, MessageCreateParamsStreaming),
        (responses_rules.PARAMETERS, ResponseCreateParamsStreaming),
        (chat_rules.PARAMETERS, CompletionCreateParamsStreaming),
    ],
    ids=["anthropic", "openai_responses", "openai_chat"],
)
def test_the_known_parameters_are_those_of_the_sdk(ours, theirs):
    sent_as_headers = {"user_profile_id", "workspace_id"}
    assert set(ours.split()) == set(theirs.__annotations__) - sent_as_headers
