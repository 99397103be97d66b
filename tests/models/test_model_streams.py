"""Reading replies: odd, broken and oversized streams, and the dialects of compatible servers."""

import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roost.models.sse import EventParser
from roost.testing import Call, Cut, Gate, Raw, Stop, Text, Thinking, Usage
from support.model_client import every_format


def chunk(finish=None, **delta):
    return Raw({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})


DONE = Raw("[DONE]")


@given(ending=st.sampled_from([b"\n", b"\r\n", b"\r"]), cuts=st.sets(st.integers(1, 90)))
def test_events_are_the_same_however_the_bytes_are_split(ending, cuts):
    stream = '\ufeffdata:1\n\n: ping\n\nevent: error\ndata: [\ndata:"日\u2028本"]\n\ndata: cut'
    data = stream.encode().replace(b"\n", ending)
    bounds = [0, *sorted(cut for cut in cuts if cut < len(data)), len(data)]
    parser = EventParser(1000)

    events = [event for i, j in pairwise(bounds) for event in parser.feed(data[i:j])]

    assert events == [(b"", b"1"), (b"error", '[\n"日\u2028本"]'.encode())]


@every_format
async def test_the_watcher_hears_each_piece_under_its_place_in_the_answer(model, open_chat, form):
    chat = open_chat(model, form)
    model.reply(Thinking("H", "m"), Text(), Text("O", "K"), Call("find", '{"q":', '"a"}'), Call("find", ""))

    thinking, text, first, second = (await chat.ask()).parts

    assert (thinking.text, text.text, first.arguments, second.arguments) == ("Hm", "OK", {"q": "a"}, {})
    heard = {index: list(filter(None, pieces)) for index, pieces in chat.heard.pieces.items()}
    assert heard == {0: ["H", "m"], 1: ["O", "K"], 2: ['{"q":', '"a"}'], 3: []}


@every_format
async def test_a_character_split_between_events_is_joined_and_a_lone_half_replaced(model, open_chat, form):
    chat = open_chat(model, form)
    model.reply(Text("a\ud83d", "\ude00b\udc00c\ud83d"), Call("find", r'{"q": "\ud83d"}'))

    text, call = (await chat.ask()).parts

    assert text.text == "a😀b\ufffdc\ufffd"
    assert call.arguments == {"q": "\ufffd"}
    assert chat.heard.pieces[0] == ["a", "😀b\ufffdc"]


@every_format
@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ('{"q": "a"', "not valid JSON"),
        ('{"q": 1}{"q": 2}', "not valid JSON"),
        ("[1]", "not a JSON object"),
        ('{"q": NaN}', "not finite"),
        ('{"q": 1e999}', "not finite"),
        ('{"q": 18446744073709551616}', "too large to pass on exactly"),
        ('{"q":' + "[" * 64 + "]" * 64 + "}", "nested more than 64"),
        ('{"q":' + "[" * 50_000, "nested more than 64"),
    ],
    ids=lambda value: value[:24],
)
async def test_arguments_that_cannot_be_passed_on_exactly_are_a_fault(
    model, open_chat, form, arguments, reason
):
    model.reply(Call("find", arguments), Usage(output=5))

    (call,) = (await open_chat(model, form).ask()).parts

    assert (call.arguments, reason in call.fault, len(call.fault) < 1500) == ({}, True, True)


@every_format
async def test_a_64_bit_id_arrives_exactly(model, open_chat, form):
    model.reply(Call("find", {"q": 2**64 - 1}))

    assert (await open_chat(model, form).ask()).parts[0].arguments == {"q": 2**64 - 1}


@every_format
@pytest.mark.parametrize("clean", [False, True])
async def test_whole_arguments_do_not_count_without_the_closing_event(model, open_chat, form, clean):
    model.reply(Call("find", '{"q": "a"}', Cut(clean=clean)))

    failure = await open_chat(model, form).failure()

    assert (failure.code, failure.remedy) == ("provider_unavailable", "retry")


@every_format
@pytest.mark.parametrize("arguments", ["", '{"q":'])
@pytest.mark.parametrize("ending", [Stop("max_tokens"), Usage(output=4096)], ids=["said", "unsaid"])
async def test_a_call_cut_by_the_output_limit_is_not_made(model, open_chat, form, arguments, ending):
    model.reply(Call("find", arguments), ending)

    failure = await open_chat(model, form).failure()

    assert (failure.code, failure.remedy) == ("output_limit", "none")


@every_format
@pytest.mark.parametrize("reason", ["max_tokens", "refusal"])
async def test_text_that_was_stopped_is_kept_with_the_reason(model, open_chat, form, reason):
    model.reply("Once upon", Stop(reason))

    answer = await open_chat(model, form).ask()

    assert (answer.parts[0].text, answer.stop_reason) == ("Once upon", reason)


@every_format
async def test_a_refused_reply_makes_no_call(model, open_chat, form):
    model.reply("Sure", Call("find"), Stop("refusal"))

    assert [part.text for part in (await open_chat(model, form).ask()).parts] == ["Sure"]


async def test_a_broken_call_still_reports_the_tokens_it_used(model, open_chat):
    chat = open_chat(model, "anthropic")
    model.reply(Text("Hel", Cut()), Usage(input=70, cache_read=30))
    await chat.failure()

    assert (chat.heard.tokens.input_tokens, chat.heard.tokens.cache_read_tokens) == (70, 30)


async def test_gemini_calls_have_no_index_and_get_their_signature_back(model, open_chat):
    chat = open_chat(model, "openai_chat")
    signature = {"google": {"thought_signature": "c2lnbmVk"}}
    first = {"id": "a", "function": {"name": "find", "arguments": '{"q":"1"}'}, "extra_content": signature}
    second = {"id": "b", "function": {"name": "find", "arguments": '{"q":"2"}'}}
    usage = Raw({"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 45}})
    model.reply(chunk(tool_calls=[first]), chunk("stop", tool_calls=[second]), usage, DONE)
    model.reply("Done")

    answer = await chat.ask()
    assert answer.stop_reason == "tool_use"
    assert [call.arguments for call in answer.parts] == [{"q": "1"}, {"q": "2"}]
    assert (chat.heard.tokens.output_tokens, chat.heard.tokens.reasoning_tokens) == (35, 30)

    chat.answer_calls()
    await chat.ask()
    sent = model.requests[1].body["messages"][2]["tool_calls"]
    assert [call.get("extra_content") for call in sent] == [signature, None]


@pytest.mark.parametrize(
    "deltas",
    [
        [(0, "a", "find", ""), (1, "b", "find", '{"q"'), (0, None, None, '{"q":1}'), (1, None, None, ":2}")],
        [(0, "a", "find", '{"q":1}'), (0, "b", "find", '{"q"'), (0, None, None, ":2}")],
        [(0, "a", "find", '{"q"'), (0, "a", "find", ":1}"), (1, "a", "find", '{"q":2}')],
        [(None, "", "find", '{"q"'), (None, None, None, ":1}"), (None, "", "find", {"q": 2})],
    ],
    ids=["interleaved", "one index for all", "repeated names and ids", "no index or id"],
)
async def test_parallel_calls_are_told_apart_however_a_server_numbers_them(model, open_chat, deltas):
    calls = [{"index": i, "id": id_, "function": {"name": n, "arguments": a}} for i, id_, n, a in deltas]
    model.reply(*(chunk(tool_calls=[call]) for call in calls), chunk("tool_calls"), DONE)

    answer = await open_chat(model, "openai_chat").ask()

    assert [(call.name, call.arguments) for call in answer.parts] == [("find", {"q": 1}), ("find", {"q": 2})]


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
async def test_thinking_goes_back_under_the_name_it_came_in(model, open_chat, field):
    chat = open_chat(model, "openai_chat")
    model.reply(chunk(**{field: "H"}), chunk(**{field: "m"}), chunk("stop", content="Hi"), DONE)
    model.reply("Bye")
    await chat.ask()
    chat.say("Bye")
    await chat.ask()

    assert model.requests[1].body["messages"][2] == {"role": "assistant", "content": "Hi", field: "Hm"}


async def test_openrouter_gets_its_signed_reasoning_back_whole(model, open_chat):
    chat = open_chat(model, "openai_chat")
    block = {"type": "reasoning.text", "index": 0}
    pieces = [block | {"text": "H"}, block | {"text": "m"}, block | {"signature": "c2ln"}]
    model.reply(*(chunk(reasoning_details=[piece]) for piece in pieces), chunk("stop", content="Hi"), DONE)
    model.reply("Bye")
    await chat.ask()
    chat.say("Bye")
    await chat.ask()

    details = model.requests[1].body["messages"][2]["reasoning_details"]
    assert details == [block | {"text": "Hm", "signature": "c2ln"}]


async def test_a_message_keeps_its_phase_and_bare_reasoning_ids_are_not_replayed(model, open_chat):
    chat = open_chat(model, "openai_responses")
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Hm"}]}
    message = {"type": "message", "id": "msg_1", "phase": "commentary", "content": [{"text": "Hi"}]}
    model.reply(
        *(Raw({"type": "response.output_item.done", "item": item}) for item in (reasoning, message)),
        Raw({"type": "response.completed", "response": {}}),
    )
    model.reply("Bye")
    assert [part.text for part in (await chat.ask()).parts] == ["Hm", "Hi"]
    chat.say("Bye")
    await chat.ask()

    sent = model.requests[1].body["input"][1:-1]
    assert sent == [{"type": "message", "role": "assistant", "content": "Hi", "phase": "commentary"}]


@every_format
@pytest.mark.parametrize("data", ["not json", "[]", "[" * 5000], ids=["text", "array", "deep"])
async def test_an_unreadable_event_fails_the_attempt(model, open_chat, form, data):
    model.reply(Text("Hel", Raw(data)))

    assert (await open_chat(model, form).failure()).code == "bad_reply"


@every_format
@pytest.mark.parametrize("body", ["<html>Sign in</html>", json.dumps({"choices": []})])
async def test_a_200_that_is_no_stream_points_at_the_base_url(model, open_chat, form, body):
    model.fail(200, body=body)

    failure = await open_chat(model, form).failure()

    assert (failure.code, failure.remedy) == ("bad_reply", "none")
    assert "base URL" in str(failure)


@every_format
async def test_a_200_that_holds_an_error_is_read_as_that_error(model, open_chat, form):
    model.fail(200, body=json.dumps({"error": {"code": 429, "message": "Slow down"}}))

    assert (await open_chat(model, form).failure()).code == "provider_rate_limited"


@pytest.mark.parametrize(
    "flood",
    [
        [Text(*["x" * 1000] * 11)],
        [Raw(b"data: " + b"x" * 11_000)],
        [Raw(b"data: x\n" * 4000)],
        [Raw(b": ping\n\n" * 21_000)],
    ],
    ids=["text", "one line", "one event", "comments"],
)
async def test_a_reply_past_the_limit_is_cut_off_without_waiting_for_its_end(model, open_chat, flood):
    chat = open_chat(model, "openai_chat", settings={"max_model_reply_bytes": 10_000})
    model.reply(*flood, Gate())

    failure = await chat.failure()

    assert (failure.code, failure.remedy) == ("bad_reply", "none")
    assert "ROOST_MAX_MODEL_REPLY_BYTES" in str(failure)


async def test_an_item_that_was_never_announced_is_read_once(model, open_chat):
    message = {"type": "message", "id": "msg_1", "content": [{"text": "Hi"}]}
    model.reply(
        Raw({"type": "response.output_text.delta", "item_id": "msg_1", "delta": "Hi"}),
        Raw({"type": "response.output_item.done", "item": message}),
        Raw({"type": "response.completed", "response": {}}),
    )

    assert [part.text for part in (await open_chat(model, "openai_responses").ask()).parts] == ["Hi"]


async def test_the_end_marker_closes_a_call_only_if_its_arguments_came(model, open_chat):
    chat = open_chat(model, "openai_chat")
    for arguments in ("", "{}"):
        model.reply(chunk(tool_calls=[{"function": {"name": "find", "arguments": arguments}}]), DONE)

    assert (await chat.failure()).remedy == "retry"
    assert (await chat.ask()).stop_reason == "tool_use"
