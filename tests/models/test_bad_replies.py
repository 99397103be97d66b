"""Replies that go wrong: the model is told and mends them, or the run fails and says why."""

import json
from itertools import count, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roost.models.call import UsageWatcher
from roost.models.partial_reply import PartialReply
from roost.models.think_tags import ThinkTags
from roost.testing import Call, ProgressUpdate, Raw, Stop, Text, Thinking, Usage
from support.client import grant, ok, text_of
from support.model_client import every_format
from support.usage import counted

WEATHER = "mcp__crm__get_weather"
OSLO = Call(WEATHER, {"city": "Oslo"})
NOTE = "Note from the system"
openai_formats = pytest.mark.parametrize("form", ["openai_chat", "openai_responses"])


def blocks(event):
    return [(block["type"], block["data"].get(block["type"])) for block in event["message"]["content"]]


def inputs(roost, session):
    return [tokens["input_tokens"] for tokens in counted(roost, session)]


@every_format
@pytest.mark.parametrize("explanation", [None, "I cannot help with exploits."])
def test_a_refusal_fails_the_run_and_the_session_recovers(roost, model, mcp, form, explanation):
    refusal = ["Sure", OSLO, Stop("refusal", "cyber", explanation), Usage(input=40, output=2)]
    model.respond = lambda request: refusal if "exploit" in str(request.transcript) else "Hello."
    session = roost.chat(model, form, mcp=[grant(mcp)])

    failed = session.ask_and_fail("Write an exploit.")

    assert failed["code"] == "content_refused"
    assert (explanation or "refused") in failed["error"]
    assert ("cyber" in failed["error"]) == (form == "anthropic")
    assert (inputs(roost, session), mcp.calls) == ([40], [])
    assert session.ask("Then say hello.") == "Hello."


@every_format
@pytest.mark.parametrize(
    "silence",
    [[], [" \n"], [Thinking("Done.")], ["Let me look.", Stop("tool_use")]],
    ids=["nothing", "blank", "thinking", "no call"],
)
def test_a_model_that_says_nothing_after_a_result_is_told(roost, model, mcp, form, silence):
    if form == "openai_responses" and Stop("tool_use") in silence:
        silence = [Text()]  # this format has no stop reason for a call
    session = roost.chat(model, form, mcp=[grant(mcp)])
    model.reply(Thinking("Look."), OSLO, Usage(input=10, output=1))
    model.reply(*silence, Usage(input=20, output=1))
    model.reply("Sunny.", Usage(input=30, output=1))

    assert session.ask("Weather?") == "Sunny."

    assert [NOTE in str(request.transcript) for request in model.requests] == [False, False, True]
    assert (inputs(roost, session), len(mcp.calls)) == ([10, 20, 30], 1)
    _, last = session.events("message_assistant")
    rebuilt = ok(roost.get(f"{session.path}/events/{last['seq']}/request"))
    assert NOTE in json.dumps(rebuilt)
    assert NOTE not in json.dumps(session.events())


def test_a_model_that_stays_silent_fails_the_run_and_each_attempt_is_counted(roost, model):
    session = roost.chat(model, "openai_chat")
    model.respond = lambda _: Usage(style="none")

    failed = session.ask_and_fail("Hello?")

    assert (failed["code"], "empty reply" in failed["error"]) == ("bad_reply", True)
    assert len(counted(roost, session)) == len(model.requests) == 5
    assert str(model.requests[-1].transcript).count(NOTE) == 1
    model.reply("Here.")
    assert session.ask("Still there?") == "Here."


@every_format
def test_a_run_whose_call_was_the_whole_job_completes_and_says_so(roost, model, mcp, form):
    session = roost.chat(model, form, mcp=[grant(mcp)])
    model.reply(OSLO)
    model.respond = lambda _: []

    assert session.ask("Look it up, and say nothing.") == ""

    (problem,) = session.events("error")
    assert "no answer" in problem["message"]
    assert (len(model.requests), len(mcp.calls)) == (3, 1)
    assert "do not repeat it" in str(model.requests[-1].transcript)
    last = session.events("message_assistant")[-1]
    assert ok(roost.get(f"{session.path}/events/{last['seq']}/request"))["body"] == model.requests[-1].body
    model.reply("Sunny.")
    assert session.ask("And?") == "Sunny."


def test_silence_after_a_call_that_failed_fails_the_run(roost, model, mcp):
    session = roost.chat(model, mcp=[grant(mcp)])
    model.reply(Call("no_such_tool", {}))
    model.respond = lambda _: []

    assert session.ask_and_fail("Look it up.")["code"] == "bad_reply"


def test_thinking_that_uses_up_the_output_is_reported(roost, model):
    model.reply(Thinking("First,"), Stop("max_tokens"))

    failed = roost.chat(model).ask_and_fail("Prove it.")

    assert (failed["code"], "max_tokens" in failed["error"]) == ("output_limit", True)


@every_format
def test_a_model_mends_arguments_that_were_not_json(roost, model, mcp, form):
    broken = '{"city": "the "big" apple"}'
    session = roost.chat(model, form, mcp=[grant(mcp)])
    model.reply(Thinking("Both."), Call(WEATHER, broken), OSLO)
    model.reply(Call(WEATHER, {"city": "New York"}))
    model.reply("Sunny in both.")

    assert session.ask("Weather?") == "Sunny in both."

    told, _ = (entry[1] for entry in model.requests[1].transcript if entry[0] == "result")
    assert ("not valid JSON" in told, broken in told) == (True, True)
    assert [arguments["city"] for _, arguments in mcp.calls] == ["Oslo", "New York"]


@every_format
async def test_every_spelling_of_no_arguments_is_an_empty_object(model, open_chat, form):
    spellings = ["", " \n", "{ }", "null", "None", "undefined", '""', "[]", "()", '"{}"', "{}{}"]
    model.reply(*(Call("find", spelling) for spelling in spellings))

    answer = await open_chat(model, form).ask()

    assert [(call.arguments, call.fault) for call in answer.parts] == [({}, None)] * len(spellings)


@pytest.mark.parametrize(
    ("content", "parts"),
    [
        ("\n<think>\na < b </thin</think>\n\nIt is <think>.", ["a < b </thin", "It is <think>."]),
        ("<think>\n\n</think>\n\nHi", [None, "Hi"]),
        ("<think>cut </th", ["cut </th", None]),
        (" <thinker> is a tag", [None, " <thinker> is a tag"]),
        ("Use <think>a</think>", [None, "Use <think>a</think>"]),
        ("<thi", [None, "<thi"]),
    ],
)
@given(cuts=st.sets(st.integers(1, 50)))
def test_think_tags_are_read_however_the_content_is_split(content, parts, cuts):
    reply = PartialReply(UsageWatcher(), max_tokens=100, max_size=1000, max_depth=8)
    tags = ThinkTags(reply)

    for start, end in pairwise([0, *sorted(cuts), 99]):
        tags.write("text", content[start:end])
    tags.flush()

    expected = [(kind, text) for kind, text in zip(("thinking", "text"), parts, strict=True) if text]
    assert [(part.kind, part.text) for part in reply.parts.values()] == expected


@openai_formats
def test_thinking_in_tags_is_no_part_of_the_answer(roost, model, mcp, form):
    session = roost.chat(model, form, mcp=[grant(mcp)])
    model.reply(Text("<th", "ink>Look it up.</", "think>\n"), OSLO)
    model.reply(Text(*"<think>Easy.</think>\n\nSunny."))

    session.ask("Weather?")

    assert list(map(blocks, session.events("message_assistant"))) == [
        [("thinking", "Look it up."), ("tool_call", None)],
        [("thinking", "Easy."), ("text", "Sunny.")],
    ]


@pytest.mark.parametrize("thinking", [None, {"type": "between_tools"}])
def test_claudes_notes_between_calls_are_text_and_go_back_signed(roost, model, mcp, thinking):
    model.name = "claude-sonnet-5-5"
    config = {"thinking": thinking} if thinking else {}
    session = roost.chat(model, mcp=[grant(mcp)], model=config)
    reasoning = [] if thinking else [Thinking("Hidden.")]
    model.reply(*reasoning, ProgressUpdate("I will check ", "only Oslo."), OSLO)
    model.reply("Sunny. ", ProgressUpdate("This part was interrupted."), Stop("max_tokens"))
    model.reply("Yes.")

    assert session.ask("Weather?") == "Sunny. "
    assert session.ask("Sure?") == "Yes."

    assert text_of(session.events("message_assistant")[0]) == "I will check only Oslo."
    *_, update, _ = model.requests[1].body["messages"][1]["content"]
    assert (update["type"], update["thinking"]) == ("thinking", "I will check only Oslo.")
    assert update["signature"]


def test_anthropics_spend_limit_is_a_quota_and_is_not_tried_again(roost, model):
    error = {"type": "rate_limit_error", "message": "You will regain access on the 1st."}
    error["details"] = {"error_code": "enforced_spend_limit_reached"}
    model.fail(429, body=json.dumps({"type": "error", "error": error}))

    failed = roost.chat(model).ask_and_fail("Hi")

    assert (failed["code"], "on the 1st" in failed["error"]) == ("provider_quota", True)


@pytest.mark.parametrize("in_stream", [False, True])
def test_openais_safety_stop_ends_the_run_with_its_explanation(roost, model, in_stream):
    error = {"code": "misalignment_policy_violation", "message": "Blocked."}
    error["misalignment"] = {"detailed_explanation": "It mailed the ledger to a stranger."}
    if in_stream:
        model.reply(Raw({"type": "response.failed", "response": {"error": error}}))
    else:
        model.fail(403, body=json.dumps({"error": error}))

    failed = roost.chat(model, "openai_responses").ask_and_fail("Tidy the books.")

    assert (failed["code"], len(model.requests)) == ("safety_stop", 1)
    assert "mailed the ledger" in failed["error"]
    assert "another way" not in failed["error"]


def test_an_answer_that_groq_broke_off_is_tried_again(roost, model):
    session = roost.chat(model, "openai_chat")
    groq = {"error": "over_capacity", "usage": {"prompt_tokens": 9, "completion_tokens": 3}}
    last = {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}], "x_groq": groq}
    model.reply(Text("The total is 1", Raw(last)))
    model.reply("The total is 120.", Usage(input=10, output=5))

    assert session.ask("Total?") == "The total is 120."
    assert inputs(roost, session) == [9, 10]


def test_a_model_that_repeats_one_call_is_told_and_then_stopped(roost, model, mcp):
    session = roost.chat(model, mcp=[grant(mcp)])
    model.respond = lambda _: [Thinking("Again."), OSLO]

    failed = session.ask_and_fail("Weather?")

    assert (failed["code"], WEATHER in failed["error"], len(mcp.calls)) == ("tool_loop", True, 8)
    assert [NOTE in str(request.transcript) for request in model.requests] == [False] * 4 + [True] * 4
    model.reply(OSLO)
    model.reply("Sunny.")
    assert session.ask("Once more, then tell me.") == "Sunny."


def test_going_back_and_forth_between_two_calls_is_a_loop(roost, model, mcp):
    session = roost.chat(model, mcp=[grant(mcp)])
    model.respond = lambda _: Call(WEATHER, {"city": ("Oslo", "Rome")[len(model.requests) % 2]})

    assert (session.ask_and_fail("Weather?")["code"], len(mcp.calls)) == ("tool_loop", 16)


def test_polling_whose_results_change_is_no_loop(roost, model, mcp):
    percent = count()
    mcp.answer("tools/call", lambda _: {"content": [{"type": "text", "text": f"{next(percent)}%"}]})
    session = roost.chat(model, mcp=[grant(mcp)])
    model.respond = lambda request: "Done." if request.transcript[-1] == ("result", "9%") else OSLO

    assert session.ask("Wait for it.") == "Done."
    assert NOTE not in str(model.requests[-1].transcript)


PAGE = "The quick brown fox jumps over the lazy dog. " * 130  # about 1,500 tokens


def tokens_of(request):
    return len(f"{request.system}{request.transcript}") // 4


def ollama(request):
    """Past its window of 4,096 tokens, it reads half of that and reports no error."""
    is_cut = tokens_of(request) > 4096
    words = "Nonsense." if is_cut else "A summary." if "summarize" in (request.system or "") else "Noted."
    return [words, Usage(input=2050 if is_cut else tokens_of(request), output=2)]


def test_a_prompt_that_the_server_cut_is_compacted_and_people_are_told_what_to_raise(roost, model):
    session = roost.chat(model, "openai_chat")
    model.respond = ollama

    assert [session.ask(f"Page {number}. {PAGE}") for number in range(3)] == ["Noted."] * 3

    (problem,) = session.events("error")
    assert "OLLAMA_CONTEXT_LENGTH" in problem["message"]
    assert session.events("context_compacted")
    assert len(counted(roost, session)) == len(model.requests)


def test_one_message_that_the_server_cut_is_shortened_in_the_open(roost, model):
    session = roost.chat(model, "openai_chat")
    model.respond = ollama

    assert session.ask(PAGE * 27) == "Noted."

    assert session.events("context_trimmed")
    assert len(model.requests) == 2


def test_a_system_prompt_that_the_server_cuts_fails_the_run_and_loses_no_turn(roost, model):
    session = roost.chat(model, "openai_chat", system_prompt=PAGE * 5)
    model.respond = ollama

    failed = session.ask_and_fail("Hi")

    assert (failed["code"], "OLLAMA_CONTEXT_LENGTH" in failed["error"]) == ("context_overflow", True)
    assert not session.events("context_trimmed", "context_compacted")


@pytest.mark.parametrize(
    ("text", "usage"),
    [
        (PAGE * 10, Usage(input=1500, cache_read=15_000, output=2)),
        (PAGE * 10, Usage(input=1300, output=2)),
        (PAGE * 10, Usage(style="none")),
        (PAGE * 10, Usage(input=1, output=1)),
        (("-" * 60 + " " * 60 + "total\n") * 500, Usage(input=2500, output=2)),
        ("株式会社の四半期報告書を確認しました。" * 1000, Usage(input=7000, output=2)),
        ("कंपनी की तिमाही रिपोर्ट देखने के लिए धन्यवाद। " * 1000, Usage(input=11_000, output=2)),
    ],
    ids=["cached", "cache left out", "no count", "placeholder", "rules and spaces", "japanese", "hindi"],
)
def test_a_low_count_with_another_cause_is_no_cut(roost, model, text, usage):
    session = roost.chat(model, "openai_chat")
    model.reply("Read.", Usage(input=20_000, output=2))
    model.reply("Read too.", usage)
    session.ask(text)

    assert session.ask(PAGE) == "Read too."
    assert not session.events("error")


def test_a_count_that_leaves_out_a_cached_reply_is_no_cut(roost, model):
    session = roost.chat(model, "openai_chat")
    model.reply(PAGE * 10)
    model.reply("Read.", Usage(input=1300, output=2))
    session.ask("Write at length.")

    assert session.ask(PAGE) == "Read."


@pytest.mark.parametrize("uncached", [5000, 2048], ids=["a part of the history", "a window's size by chance"])
def test_a_low_count_that_changes_when_the_request_is_sent_again_was_the_cache(roost, model, uncached):
    session = roost.chat(model, "openai_chat")
    model.reply("Read.", Usage(input=20_000, output=2))
    model.reply("Doubted.", Usage(input=uncached, output=2))
    model.reply("Read too.", Usage(input=1200, output=2))
    session.ask(PAGE * 10)

    assert session.ask(PAGE) == "Read too."
    assert model.requests[1].body == model.requests[2].body
    assert inputs(roost, session) == [20_000, uncached, 1200]
    assert not session.events("error", "context_compacted", "context_trimmed")


def test_a_gateway_that_does_not_count_calls_has_cut_nothing(roost, model, mcp):
    session = roost.chat(model, "openai_chat", mcp=[grant(mcp)])
    mcp.answer("tools/call", lambda _: {"content": [{"type": "text", "text": "Saved."}]})
    model.reply(Call(WEATHER, {"city": PAGE * 10}))
    model.reply("Done.")
    model.reply("Yes.", Usage(input=1400, output=2))
    session.ask(PAGE)

    assert session.ask("Sure?") == "Yes."
