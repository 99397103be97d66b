import pytest

from roost.testing import Call, RedactedThinking, ScriptedModel, Text, Thinking
from support.scripted import HI, accepted, picture, refused

MARK = {"cache_control": {"type": "ephemeral"}}
BETA = {"anthropic-beta": "thinking-binding-controls-2026-08-01"}
DROP = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}


@pytest.fixture
def model():
    with ScriptedModel(respond=lambda request: "ok") as model:
        yield model


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def assistant(*blocks):
    return {"role": "assistant", "content": list(blocks)}


def text(words="x"):
    return {"type": "text", "text": words}


def call(id_="a"):
    return {"type": "tool_use", "id": id_, "name": "find", "input": {}}


def result(id_="a", **fields):
    return {"type": "tool_result", "tool_use_id": id_, "content": "ok"} | fields


def image(data=None, media_type="image/png"):
    return {
        "type": "image",
        "source": {"type": "base64", "media_type": media_type, "data": data or picture()},
    }


def tool(name="find", **schema):
    return {"name": name, "input_schema": {"type": "object"} | schema}


CALLED = [HI, assistant(call())]
BAD_MESSAGES = {
    "no result": ([*CALLED, HI], "without `tool_result`"),
    "a call comes last": (CALLED, "without `tool_result`"),
    "text before the result": ([*CALLED, user(text(), result())], "immediately after"),
    "a message before the result": ([*CALLED, HI, user(result())], "immediately after"),
    "no call": ([user(result())], "unexpected `tool_use_id`"),
    "two results": ([*CALLED, user(result(), result())], "single result"),
    "repeated id": ([*CALLED, user(result()), assistant(call()), user(result())], "must be unique"),
    "odd id": ([HI, assistant(call("find:0")), user(result("find:0"))], "should match pattern"),
    "empty text": ([user(text(""))], "must be non-empty"),
    "blank text": ([HI, assistant(text("\n")), HI], "non-whitespace"),
    "empty message": ([HI, assistant(), HI], "non-empty content"),
    "prefill ends in a space": ([HI, assistant(text("so "))], "trailing whitespace"),
    "empty text in a result": ([*CALLED, user(result(content=[text("")]))], "must be non-empty"),
    "empty error": ([*CALLED, user(result(content="", is_error=True))], "cannot be empty"),
    "image in an error": ([*CALLED, user(result(content=[image()], is_error=True))], "must be type `text`"),
    "image from the assistant": ([HI, assistant(image()), HI], "Input should be"),
    "unknown image type": ([user(image(picture("BMP"), "image/bmp"))], "media_type"),
    "mislabelled image": ([user(image(picture("JPEG")))], "does not match"),
    "no image at all": ([user(image("AAAA"))], "Could not process"),
    "heavy image": ([user(image("A" * (10 * 2**20 + 4)))], "exceeds 10 MB"),
    "wide image": ([user(image(picture(width=8001)))], "8000 pixels"),
    "wide image among many": ([user(image(picture(width=3001)), *[image()] * 20)], "many-image"),
    "too many images": ([user(*[image()] * 601)], "Too much media"),
    "five cache marks": ([user(*[text() | MARK] * 5)], "Found 5"),
    "unknown field": ([user(text() | {"index": 0})], "Extra inputs"),
}
BAD_PARAMETERS = {
    "blank system prompt": ({"system": [text(" ")]}, "non-whitespace"),
    "odd tool name": ({"tools": [tool("検索")]}, "should match pattern"),
    "long tool name": ({"tools": [tool("a" * 129)]}, "should match pattern"),
    "repeated tool": ({"tools": [tool(), tool()]}, "must be unique"),
    "schema of a string": ({"tools": [tool(type="string")]}, "should be 'object'"),
    "root combinator": ({"tools": [tool(allOf=[{}])]}, "at the top level"),
    "odd property": ({"tools": [tool(properties={"a b": {}})]}, "Property keys"),
    "invalid schema": ({"tools": [tool(properties={"a": {"required": True}})]}, "draft 2020-12"),
    "marks everywhere": (
        {
            "tools": [tool() | MARK],
            "system": [text() | MARK],
            "messages": [user(*[text() | MARK] * 2, text())],
        }
        | MARK,
        "Found 5",
    ),
    "large budget": ({"thinking": {"type": "enabled", "budget_tokens": 2000}}, "must be greater than"),
    "small budget": ({"thinking": {"type": "enabled", "budget_tokens": 1023}}, "equal to 1024"),
    "binding without its beta": ({"thinking": DROP}, "Extra inputs"),
    "unknown effort": ({"output_config": {"effort": "minimal"}}, "effort"),
    "no max_tokens": ({"max_tokens": None}, "max_tokens"),
}


@pytest.mark.parametrize("case", BAD_MESSAGES)
def test_bad_messages_are_refused(model, case):
    messages, why = BAD_MESSAGES[case]
    assert why in refused(model, "anthropic", messages=messages)


@pytest.mark.parametrize("case", BAD_PARAMETERS)
def test_bad_parameters_are_refused(model, case):
    fields, why = BAD_PARAMETERS[case]
    assert why in refused(model, "anthropic", **fields)


def test_the_version_header_is_required_and_decides_on_sampling_parameters(model):
    assert "header is required" in refused(model, "anthropic", {"anthropic-version": None})
    assert "not a valid version" in refused(model, "anthropic", {"anthropic-version": "1"})
    assert "temperature" in refused(model, "anthropic", {"anthropic-version": "2026-10-21"}, temperature=1)
    accepted(model, "anthropic", temperature=1)


def test_a_request_over_32_mb_is_refused(model):
    assert "maximum size" in refused(model, "anthropic", status=413, system="x" * 32 * 2**20)


def test_an_interleaved_budget_may_exceed_max_tokens(model):
    beta = {"anthropic-beta": "interleaved-thinking-2025-05-14"}
    accepted(model, "anthropic", beta, thinking={"type": "enabled", "budget_tokens": 4000})


def test_what_only_looks_odd_is_accepted(model):
    results = [
        user(result("b", content=[])),
        user(result("a", content=[image()])),
        user(*[text() | MARK] * 4),
    ]
    tools = [tool(properties={"a": {"anyOf": [{"type": "string"}]}})]
    accepted(model, "anthropic", messages=[HI, HI, assistant(call("a"), call("b")), *results], tools=tools)
    assert model.requests[0].tools == ["find"]
    assert model.requests[0].transcript[4:6] == [("result", ""), ("image", "image/png")]


@pytest.fixture
def history(model):
    """Three replies with thinking, of which the last is interleaved with calls."""
    model.reply(Thinking("one"), "1")
    model.reply(RedactedThinking(), "2")
    model.reply(Thinking("three"), Call("find", id="a"), Thinking("four"), Call("find", id="b"))
    messages = [HI]
    for following in (HI, HI, user(result("a"), result("b"))):
        messages += [assistant(*accepted(model, "anthropic", messages=messages)["content"]), following]
    return messages


def test_thinking_survives_cache_marks_respelling_and_a_new_server(history):
    history[0] = user(text("hi") | MARK)
    with ScriptedModel(respond=lambda request: "ok") as other:
        accepted(other, "anthropic", messages=history)


def test_thinking_from_another_model_is_refused(history):
    with ScriptedModel(name="other") as other:
        assert "Invalid `signature`" in refused(other, "anthropic", messages=history)


def test_thinking_may_be_dropped_from_the_start_but_not_the_middle(model, history):
    del history[3]["content"][0]
    assert "different conversation" in refused(model, "anthropic", messages=history)
    del history[1]["content"][0]
    accepted(model, "anthropic", messages=history)
    history[5] = assistant(call("a"), call("b"))
    accepted(model, "anthropic", messages=history)


@pytest.mark.parametrize(
    ("message", "change", "why"),
    [
        (5, {"thinking": ""}, "cannot be modified"),
        (1, {"thinking": ""}, "Invalid `signature`"),
        (1, {"signature": "AAAA"}, "Invalid `signature`"),
        (3, {"data": ""}, "Invalid `data`"),
    ],
)
def test_altered_thinking_is_refused(model, history, message, change, why):
    history[message]["content"][0] |= change
    assert why in refused(model, "anthropic", messages=history)


@pytest.mark.parametrize(
    ("order", "why"),
    [
        ((0, 2, 1, 3), "different conversation"),
        ((0, 1, 3), "cannot be modified"),
        ((0, 1, 3, 2), "final block"),
    ],
)
def test_thinking_that_is_moved_or_dropped_in_part_is_refused(model, history, order, why):
    history[5] = assistant(*(history[5]["content"][i] for i in order))
    assert why in refused(model, "anthropic", messages=history)


def test_thinking_is_bound_to_everything_before_it(model, history):
    for change in ({"system": "New."}, {"tools": [tool()]}, {"messages": [user(text("ho")), *history[1:]]}):
        why = refused(model, "anthropic", **{"messages": history} | change)
        assert why.startswith("messages.1.content.0: Invalid `signature`")
        assert "bound to a different conversation" in why


def test_stale_thinking_is_dropped_on_request(model, history):
    history[2] = user(text("changed"))
    reply = accepted(model, "anthropic", BETA, messages=history, thinking=DROP)
    assert [dropped["path"] for dropped in reply["input_transformations"]] == [
        "messages.3.content.0",
        "messages.5.content.0",
        "messages.5.content.2",
    ]


def test_leaving_out_an_empty_block_does_not_spoil_the_thinking_after_it(model):
    model.reply(Text(), Thinking("hm"), "yes")
    _, *rest = accepted(model, "anthropic")["content"]
    accepted(model, "anthropic", messages=[HI, assistant(*rest), HI])
