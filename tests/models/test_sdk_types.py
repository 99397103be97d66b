"""The check of every request against the SDKs' types can fail."""

import re

import pytest

from roost.testing import Call, ScriptedModel, Thinking
from support.sdk_types import faults_of


@pytest.mark.parametrize(
    ("form", "steps", "value", "fault"),
    [
        ("anthropic", ["max_tokens"], "9", "body.max_tokens: '9' is of the wrong type"),
        ("anthropic", ["thinking"], {"type": "adaptive", "display": "updates"}, "body.thinking.display:"),
        ("anthropic", ["messages", 1, "content", 0, "signature"], ..., "content[0].signature: missing"),
        ("anthropic", ["messages", 2, "content", 0, "content", 0, "txt"], "", "content[0].txt: unknown key"),
        ("openai_responses", ["tools", 0, "strict"], ..., "body.tools[0].strict: missing"),
        ("openai_responses", ["input", 0, "content", 0, "type"], "text", "no variant has the type 'text'"),
        ("openai_responses", ["cache_control"], {"type": "ephemeral"}, "body.cache_control: unknown key"),
        ("openai_chat", ["reasoning_effort"], "most", "body.reasoning_effort: 'most'"),
        ("openai_chat", ["messages", 2, "tool_calls", 0, "function", "arguments"], {}, "function.arguments:"),
        ("openai_chat", ["messages", 3, "tool_call_id"], ..., "body.messages[3].tool_call_id: missing"),
    ],
)
async def test_one_wrong_field_is_found_however_deep(model, open_chat, form, steps, value, fault):
    chat = open_chat(model, form)
    model.reply(Thinking("Hm"), Call("find", {"q": "a"}))
    model.reply("Done")
    await chat.ask()
    chat.answer_calls()
    await chat.ask()
    request = model.requests.pop()
    assert faults_of(request) == []

    holder = request.body
    for step in steps[:-1]:
        holder = holder[step]
    if value is ...:
        del holder[steps[-1]]
    else:
        holder[steps[-1]] = value

    [found] = faults_of(request)
    assert fault in found


def test_a_request_that_the_scripted_model_takes_can_still_fail_its_test(roost):
    def converse():
        with ScriptedModel(respond=lambda request: "Hi") as model:
            session = roost.chat(model, "openai_chat", model={"extra_body": {"seed": "seven"}})
            assert session.ask("Hello") == "Hi"

    with pytest.raises(AssertionError, match=re.escape("body.seed: 'seven'")):
        converse()
