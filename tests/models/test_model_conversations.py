"""Conversations through the public API, in every format."""

import json

import pytest

from roost.engine.reminders import NO_REPLY
from roost.testing import Call, Gate, Text, Thinking, Usage
from support.client import error, grant, text_of
from support.model_client import every_format

WEATHER = "mcp__crm__get_weather"


def weather(city, **fields):
    return Call(WEATHER, {"city": city}, **fields)


def history(request):
    """The conversation as it was sent, but for the cache marks, which move."""
    text = json.dumps(request.body.get("messages") or request.body["input"])
    return json.loads(
        text, object_hook=lambda block: {k: v for k, v in block.items() if k != "cache_control"}
    )


@every_format
def test_thinking_text_and_parallel_calls_stream_before_they_are_logged(roost, model, mcp, form):
    session = roost.chat(model, form, mcp=[grant(mcp)])
    gate = Gate()
    osaka = Call(WEATHER, '{"city":', ' "大阪"}')
    model.reply(Thinking("Two ", "cities"), Text("One ", "moment"), weather("Tokyo"), osaka, gate)
    model.reply("Both are sunny.")

    streamed = ["", "", "", ""]
    with session.stream(deltas="true") as stream:
        session.send("Weather?")
        while not streamed[3].endswith("}"):
            for part in stream.until("delta")["delta"]["data"]["parts"]:
                field = {"tool_call": "arguments"}.get(part["type"], part["type"])
                streamed[part["data"]["index"]] += part["data"][field]
        assert (session.events("message_assistant"), mcp.calls) == ([], [])
        gate.open()
        reply = stream.until("message_assistant")
        stream.until("run_completed")

    assert streamed == ["Two cities", "One moment", '{"city": "Tokyo"}', '{"city": "大阪"}']
    kinds = [block["type"] for block in reply["message"]["content"]]
    assert (kinds, reply["stop_reason"]) == (["thinking", "text", "tool_call", "tool_call"], "tool_use")
    results = [("result", "It is sunny in Tokyo."), ("result", "It is sunny in 大阪.")]
    assert model.requests[1].transcript[-2:] == results


@every_format
def test_a_tools_image_is_shown_to_the_model(roost, model, mcp, form):
    model.reply(Call("mcp__crm__picture"))
    model.reply("It is teal.")
    roost.chat(model, form, mcp=[grant(mcp)]).ask("Look")

    assert model.requests[1].transcript[-1] == ("image", "image/png")


@every_format
def test_a_model_without_image_input_gets_a_note_instead(roost, model, mcp, form):
    model.reply(Call("mcp__crm__picture"))
    model.reply("I cannot see it.")
    roost.chat(model, form, mcp=[grant(mcp)], model={"image_input": "unsupported"}).ask("Look")

    kind, note = model.requests[1].transcript[-1]
    assert kind == "result"
    assert "image was left out" in note


@every_format
def test_the_model_is_told_that_a_call_failed(roost, model, mcp, form):
    model.reply(Call("mcp__crm__fail"))
    model.reply("It broke.")
    roost.chat(model, form, mcp=[grant(mcp)]).ask("Try")

    if form == "anthropic":
        assert history(model.requests[1])[-1]["content"][0]["is_error"] is True
    else:
        assert model.requests[1].transcript[-1][1].startswith("Error: ")


@every_format
def test_usage_is_counted_alike(roost, model, form):
    session = roost.chat(model, form)
    model.reply("Hi", Usage(input=11, cache_read=200, cache_write=30, output=50, thinking=40))
    session.ask("Hello")

    assert session.events("message_assistant")[0]["usage"] == {
        "input_tokens": 11,
        "cache_read_tokens": 200,
        "cache_write_tokens": 30,
        "output_tokens": 50,
        "reasoning_tokens": 40,
    }


@every_format
def test_each_request_extends_the_last_and_asks_for_caching(roost, model, mcp, form):
    session = roost.chat(model, form, mcp=[grant(mcp)], system_prompt="Be brief.")
    model.reply(Thinking("Hm"), Call("mcp__crm__picture"), weather("Tokyo"))
    model.reply(Thinking("So"), "Sunny.")
    model.reply("Goodbye.")
    session.ask("Weather?")
    session.ask("Thanks")

    first, second, third = model.requests
    for earlier, later in ((first, second), (second, third)):
        assert history(later)[: len(history(earlier))] == history(earlier)
        assert (later.system, later.body["tools"]) == (earlier.system, earlier.body["tools"])
        assert later.system.startswith("Be brief.\n\n")
    if form == "anthropic":
        marked = ["cache_control" in message["content"][-1] for message in third.body["messages"]]
        assert marked == [False, False, True, False, True]
        assert "cache_control" in third.body["system"][-1]
    else:
        assert {request.body["prompt_cache_key"] for request in model.requests} == {session.id}


@every_format
def test_calls_that_reuse_an_id_each_get_their_own_approval_and_result(roost, model, mcp, form):
    session = roost.chat(model, form, mcp=[grant(mcp, get_weather="require_approval")])
    cities = ["Tokyo", "Osaka", "Nara"]
    model.reply(weather("Tokyo", id="search_0"))
    model.reply(weather("Osaka", id="search_0"), weather("Nara", id="search_0"))
    model.reply("All sunny.")

    session.send("Weather?")
    for _ in cities:
        session.allow(session.wait("approval_requested"))
    session.wait("run_completed")

    asked = {event["call_id"]: event["arguments"]["city"] for event in session.events("approval_requested")}
    told = {event["call_id"]: text_of(event) for event in session.events("tool_result")}
    assert list(asked.values()) == cities
    assert told == {call_id: f"It is sunny in {city}." for call_id, city in asked.items()}


@pytest.mark.parametrize("form", ["anthropic", "openai_responses"])
def test_signed_thinking_goes_back_whole_and_in_order(roost, model, mcp, form):
    session = roost.chat(model, form, mcp=[grant(mcp)])
    model.reply(Thinking(" First\0 東京\n"), weather("Tokyo"), Thinking("Second"), weather("Osaka"))
    model.reply("Sunny.")
    model.reply("Goodbye.")
    session.ask("Weather?")
    session.ask("Thanks")

    assert model.requests[2].transcript[1:5] == [
        ("thinking", " First\0 東京\n"),
        ("call", WEATHER, {"city": "Tokyo"}),
        ("thinking", "Second"),
        ("call", WEATHER, {"city": "Osaka"}),
    ]


@every_format
def test_a_new_tool_drops_the_thinking_that_was_bound_to_the_old_list(roost, model, mcp, form):
    def offer(*names):
        tools = [{"name": name, "inputSchema": {"type": "object"}} for name in names]
        mcp.answer("tools/list", {"tools": tools, "ttlMs": 0, "cacheScope": "private"})

    offer("find")
    session = roost.chat(model, form, mcp=[grant(mcp)])
    for thought in ("Old", "New", "Last"):
        model.reply(Thinking(thought), "Yes.")
    session.ask("One")
    offer("find", "file")
    session.ask("Two")
    session.ask("Three")

    assert [len(request.tools) for request in model.requests] == [1, 2, 2]
    thoughts = [[entry[1] for entry in sent.transcript if entry[0] == "thinking"] for sent in model.requests]
    assert thoughts == [[], [], ["New"]]


@pytest.mark.both_databases
def test_nul_is_kept_wherever_a_model_or_a_tool_puts_it(roost, model, mcp):
    session = roost.chat(model, mcp=[grant(mcp, get_weather="require_approval")])
    model.reply(Thinking("a\0"), "b\0", weather("c\0", id="d\0"), Call("e\0"))
    model.fail(400, "f\0")
    model.reply("g\0")

    session.send("h\0")
    session.allow(session.wait("approval_requested"))
    assert "f\0" in session.wait("run_failed")["error"]

    assert session.ask("Again") == "g\0"
    assert model.requests[-1].transcript[:4] == [
        ("user", "h\0"),
        ("thinking", "a\0"),
        ("assistant", "b\0"),
        ("call", WEATHER, {"city": "c\0"}),
    ]
    assert "It is sunny in c\0." in map(text_of, session.events("tool_result"))


def test_a_blank_message_is_refused_and_starts_no_run(roost, model):
    session = roost.chat(model)

    for blank in ("", " \r\n\t", "\u3000\u00a0"):
        error(roost.post(f"{session.path}/events", json={"type": "input", "text": blank}), 400)

    assert session.events("message_user", "run_queued") == []


@every_format
@pytest.mark.parametrize(
    "parts",
    [[], [Text()], [Text(" \n")], [Thinking("Hm")]],
    ids=["nothing", "an empty block", "white space", "thinking alone"],
)
def test_an_empty_reply_is_left_out_of_later_requests(roost, model, form, parts):
    session = roost.chat(model, form)
    model.reply(*parts)
    model.reply("Here I am.")

    assert session.ask("Hello") == "Here I am."
    assert model.requests[1].transcript == [("user", "Hello"), ("user", NO_REPLY.text)]


@every_format
def test_blank_text_and_a_made_up_tool_do_not_break_the_history(roost, model, mcp, form):
    session = roost.chat(model, form, mcp=[grant(mcp)])
    model.reply(Thinking("Hm"), Text("\n\n"), Call("multi_tool_use.並列" + "x" * 200))
    model.reply("Sorry.")

    assert session.ask("Hello") == "Sorry."


@every_format
def test_a_long_conversation_is_sent_the_same_whether_or_not_its_start_was_encoded_before(
    roost, model, mcp, form
):
    session = roost.chat(model, form, mcp=[grant(mcp)], system_prompt="Be brief.")
    for number in range(6):
        model.reply(Thinking(f"Thought {number}"), weather(f"City {number}"))
        model.reply(*([" "] if number == 2 else []), f"Reply {number}")
        session.ask(f"Question {number}")
    # A request with an image is encoded whole.
    model.reply(Call("mcp__crm__picture"))
    model.reply("It is teal.")
    session.ask("Look")

    whole = history(model.requests[-1])
    for request in model.requests:
        assert history(request) == whole[: len(history(request))]
    assert len({len(history(request)) for request in model.requests}) == 14
    marks = {json.dumps(request.body).count("cache_control") for request in model.requests[1:]}
    assert marks == ({3} if form == "anthropic" else {0})
