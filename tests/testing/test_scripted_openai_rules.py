import json

import pytest

from roost.testing import Call, ScriptedModel, Thinking
from support.scripted import HI, accepted, picture, refused, send

PNG = f"data:image/png;base64,{picture()}"
BMP = f"data:image/png;base64,{picture('BMP')}"


@pytest.fixture
def model():
    with ScriptedModel(respond=lambda request: "ok") as model:
        yield model


def tools(wire, *names, strict=False, **schema):
    functions = [{"name": n, "strict": strict, "parameters": {"type": "object"} | schema} for n in names]
    return [{"type": "function"} | ({"function": f} if wire == "openai_chat" else f) for f in functions]


@pytest.mark.parametrize("wire", ["openai_chat", "openai_responses"])
@pytest.mark.parametrize(
    ("name", "schema", "why"),
    [
        ("Docs (internal)", {}, "does not match pattern"),
        ("a" * 129, {}, "too long"),
        ("find", {"type": "string"}, "must be a JSON Schema of"),
        ("find", {"oneOf": [{}]}, "at the top level"),
        ("find", {"properties": {"a": {"type": "array"}}}, "missing items"),
        ("find", {"strict": True}, "'additionalProperties' is required"),
        ("find", {"strict": True, "additionalProperties": False, "properties": {"a": {}}}, "'required' is"),
    ],
)
def test_a_bad_tool_is_refused(model, wire, name, schema, why):
    assert why in refused(model, wire, tools=tools(wire, name, **schema))


def calls(*ids):
    function = {"name": "find", "arguments": "{}"}
    return {
        "role": "assistant",
        "tool_calls": [{"id": i, "type": "function", "function": function} for i in ids],
    }


def result(id_, content="ok"):
    return {"role": "tool", "tool_call_id": id_, "content": content}


def shown(url):
    return [{"type": "image_url", "image_url": {"url": url}}]


BAD_CHATS = {
    "no result": ({"messages": [HI, calls("a", "b"), result("a")]}, "response messages: b"),
    "a message before the result": ({"messages": [HI, calls("a"), HI, result("a")]}, "must be followed"),
    "no call": ({"messages": [HI, result("a")]}, "must be a response"),
    "another call's result": ({"messages": [HI, calls("a"), result("b")]}, "not found"),
    "repeated id": ({"messages": [HI, calls("a", "a"), result("a"), result("a")]}, "Duplicate value"),
    "long id": ({"messages": [HI, calls("a" * 65), result("a" * 65)]}, "too long"),
    "empty list of calls": ({"messages": [HI, calls(), HI]}, "empty array"),
    "no content": ({"messages": [HI, {"role": "assistant", "content": None}, HI]}, "got null"),
    "image in a result": ({"messages": [HI, calls("a"), result("a", shown(PNG))]}, "only allowed"),
    "unknown image type": ({"messages": [HI | {"content": shown(BMP)}]}, "unsupported image"),
    "bare base64": ({"messages": [HI | {"content": shown(picture())}]}, "data URL"),
    "long tool name": ({"tools": tools("openai_chat", "a" * 65)}, "too long"),
    "too many tools": ({"tools": tools("openai_chat", *map(str, range(129)))}, "array too long"),
    "both limits": ({"max_tokens": 5, "max_completion_tokens": 5}, "at the same time"),
    "no room": ({"max_completion_tokens": 0}, "below minimum"),
    "options with no stream": ({"stream_options": {"include_usage": True}}, "only allowed"),
    "choice with no tools": ({"tool_choice": "auto"}, "only allowed"),
    "long cache key": ({"prompt_cache_key": "a" * 65}, "too long"),
    "unknown effort": ({"reasoning_effort": "huge"}, "Supported values"),
}


@pytest.mark.parametrize("case", BAD_CHATS)
def test_a_bad_chat_request_is_refused(model, case):
    fields, why = BAD_CHATS[case]
    assert why in refused(model, "openai_chat", **fields)


def test_chat_takes_an_id_again_in_a_later_reply(model):
    step = [calls("a") | {"content": "", "reasoning_content": "hm"}, result("a")]
    system = {"role": "system", "content": "Be brief."}
    accepted(model, "openai_chat", messages=[system, HI | {"content": shown(PNG)}, *step, *step])
    assert model.requests[0].system == "Be brief."
    assert model.requests[0].transcript == [
        ("image", "image/png"),
        *[("thinking", "hm"), ("call", "find", {}), ("result", "ok")] * 2,
    ]


CALL = {"type": "function_call", "call_id": "a", "name": "find", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "a", "output": "ok"}
SAID = {"role": "assistant", "content": "x", "id": "msg_1"}
BAD_RESPONSES = {
    "no result": ({"input": [HI, CALL]}, "No tool output"),
    "no call": ({"input": [HI, OUTPUT]}, "No tool call"),
    "empty call id": ({"input": [HI, CALL | {"call_id": ""}]}, "empty string"),
    "call id as item id": ({"input": [HI, CALL | {"id": "call_1"}, OUTPUT]}, "begins with 'fc'"),
    "repeated item": ({"input": [HI, SAID, SAID]}, "Duplicate item"),
    "unknown field": ({"input": [HI, CALL, OUTPUT | {"is_error": True}]}, "Unknown parameter"),
    "input from the assistant": (
        {"input": [SAID | {"content": [{"type": "input_text", "text": "x"}]}]},
        "output_text",
    ),
    "unknown image type": (
        {"input": [HI | {"content": [{"type": "input_image", "image_url": BMP}]}]},
        "unsupported",
    ),
    "no room": ({"max_output_tokens": 15}, ">= 16"),
    "chat's stream option": ({"stream_options": {"include_usage": True}}, "Unknown parameter"),
    "unknown summary": ({"reasoning": {"summary": "all"}}, "Supported values"),
    "unknown previous response": ({"previous_response_id": "resp_1"}, "not found"),
}


@pytest.mark.parametrize("case", BAD_RESPONSES)
def test_a_bad_responses_request_is_refused(model, case):
    fields, why = BAD_RESPONSES[case]
    assert why in refused(model, "openai_responses", **fields)


def test_responses_takes_an_image_in_a_result_and_a_message_before_it(model):
    output = OUTPUT | {"output": [{"type": "input_image", "image_url": PNG}]}
    accepted(model, "openai_responses", input=[HI, CALL, HI, output], tools=tools("openai_responses", "find"))
    assert model.requests[0].tools == ["find"]
    assert model.requests[0].transcript[-1] == ("image", "image/png")


def test_reasoning_is_taken_back_only_whole_and_with_what_followed_it(model):
    model.reply(Thinking("hm"), Call("find", id="a"))
    with send(model, "openai_responses", stream=True).getresponse() as response:
        events = [json.loads(line[5:]) for line in response if line.startswith(b"data:")]
    unfinished, reasoning, _, call = (event["item"] for event in events if "item" in event)

    def why(*items, store=False, status=400):
        return refused(model, "openai_responses", input=[HI, *items], store=store, status=status)

    assert "not persisted" in why(reasoning | {"encrypted_content": None}, call, OUTPUT, status=404)
    assert "could not be verified" in why(unfinished, call, OUTPUT)
    assert "could not be verified" in why(reasoning | {"id": "rs_other"}, call, OUTPUT)
    assert "required following item" in why(reasoning, HI)
    assert "required following item" in why(reasoning)
    assert "required 'reasoning' item" in why(call, OUTPUT, store=True)
    accepted(model, "openai_responses", input=[HI, reasoning, call, OUTPUT], store=False)
    accepted(model, "openai_responses", input=[HI, reasoning | {"id": None}, CALL, OUTPUT], store=False)
