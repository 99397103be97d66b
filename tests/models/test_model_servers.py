"""Particular servers: streams in their own shapes, and rules that the format's own provider lacks."""

import json
import re
from dataclasses import replace
from itertools import pairwise

import pytest

from roost.testing import Call, Raw, ScriptedModel, Stop, StreamError, Text, Thinking, Usage
from support.client import grant, ok, text_of
from support.model_client import every_format

WEATHER = "mcp__crm__get_weather"
DONE = Raw("[DONE]")
SIGNED = {"google": {"thought_signature": "c2lnbmVk"}}


def chunk(finish=None, **delta):
    return Raw({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})


def whole_call(name, arguments, **fields):
    return {"type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}, **fields}


def event(kind, **fields):
    return Raw({"type": kind, **fields}, event=kind)


def replies(request):
    return [message for message in request.body["messages"] if message["role"] == "assistant"]


def test_geminis_signatures_go_back_to_it_and_not_to_a_server_that_replaces_it(roost, model, mcp):
    provider = roost.provider(model, "openai_chat")
    session = roost.chat(model, "openai_chat", provider=provider, mcp=[grant(mcp)])
    tokyo = whole_call(WEATHER, {"city": "Tokyo"}, id="", extra_content=SIGNED)
    model.reply(chunk("stop", tool_calls=[tokyo, whole_call(WEATHER, {"city": "Nara"}, id="")]), DONE)
    model.reply(chunk(content="Sunny."), chunk("stop", extra_content=SIGNED), DONE)
    model.reply("Goodbye.")
    session.ask("Weather?")
    session.ask("Thanks")

    calls, answer = replies(model.requests[2])
    assert [call.get("extra_content") for call in calls["tool_calls"]] == [SIGNED, None]
    assert answer == {"role": "assistant", "content": "Sunny.", "extra_content": SIGNED}

    def no_strangers(request):
        return "property 'extra_content' is unsupported" if "extra_content" in str(request.body) else None

    with ScriptedModel(rule=no_strangers, respond=lambda _: "Still here.") as other:
        moved = {"base_url": other.base_url("openai_chat"), "api_key": other.api_key}
        ok(roost.patch(f"/v1/model-providers/{provider['id']}", json=moved))
        assert session.ask("And now?") == "Still here."


async def test_geminis_filter_is_a_refusal_and_its_malformed_call_is_tried_again(model, open_chat):
    chat = open_chat(model, "openai_chat")
    model.reply(chunk("function_call_filter: MALFORMED_FUNCTION_CALL"), DONE)
    cut = chunk("content_filter: PROHIBITED_CONTENT", tool_calls=[whole_call("find", {})])
    model.reply(chunk(content="Well"), cut, DONE)

    assert (await chat.failure()).remedy == "retry"
    answer = await chat.ask()
    assert ([part.text for part in answer.parts], answer.stop_reason) == (["Well"], "refusal")


def test_deepseek_gets_reasoning_content_even_for_a_reply_that_had_none(roost, model, mcp):
    def deepseek(request):
        if any("reasoning_content" not in reply for reply in replies(request)):
            return "The `reasoning_content` in the thinking mode must be passed back to the API."
        return None

    model.rule = deepseek
    call = Call(WEATHER, {"city": "Tokyo"})
    model.reply(Raw(b": keep-alive\n\n"), Thinking("Hm"), call)
    model.reply(call)
    model.reply("Sunny.")

    assert roost.chat(model, "openai_chat", mcp=[grant(mcp)]).ask("Weather?") == "Sunny."
    assert [reply["reasoning_content"] for reply in replies(model.requests[-1])] == ["Hm", ""]


@pytest.mark.parametrize(
    "words",
    [
        "The `content[].thinking` in the thinking mode must be passed back to the API.",
        "When `thinking` is enabled, a final `assistant` message must start with a thinking block.",
    ],
)
async def test_thinking_is_off_only_for_the_tool_loop_that_lost_its_own(model, open_chat, words):
    def wants_thinking(request):
        kinds = [entry[0] for entry in request.transcript]
        in_loop = kinds[-1] == "result" and "thinking" not in kinds
        return words if in_loop and request.body["thinking"]["type"] != "disabled" else None

    model.rule = wants_thinking
    chat = open_chat(model, "anthropic", thinking={"type": "adaptive"})
    model.reply(Thinking("Hm"), Call("find"))
    model.respond = lambda _: "Done"
    await chat.ask()
    chat.edit_reply(lambda parts: [replace(part, opaque=None) for part in parts])
    chat.answer_calls()
    await chat.ask()
    chat.say("More")
    await chat.ask()

    modes = [request.body["thinking"]["type"] for request in model.requests]
    assert modes == ["adaptive", "adaptive", "disabled", "adaptive"]


def test_a_mistral_model_can_be_steered_and_gets_ids_of_nine_characters(roost, model, mcp):
    def mistral(request):
        messages = request.body["messages"]
        if ("tool", "user") in pairwise(message["role"] for message in messages):
            return "Unexpected role 'user' after role 'tool'"
        for call_id in filter(None, (message.get("tool_call_id") for message in messages)):
            if not re.fullmatch("[a-zA-Z0-9]{9}", call_id):
                return f"Tool call id was {call_id} but must be a-z, A-Z, 0-9, with a length of 9."
        return None

    model.rule = mistral
    session = roost.chat(model, "openai_chat", mcp=[grant(mcp, get_weather="require_approval")])
    model.reply(Call(WEATHER, {"city": "Tokyo"}, id="chatcmpl-tool-81f0"))
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}
    model.reply(chunk(content=[thought, {"type": "text", "text": "Sun"}]), chunk("stop", content="ny."), DONE)

    session.send("Weather?")
    asked = session.wait("approval_requested")
    session.send("In Celsius")
    session.allow(asked)
    session.wait("run_completed")

    assert model.requests[-1].transcript[-1] == ("user", "In Celsius")
    last = session.events("message_assistant")[-1]
    assert (last["message"]["content"][0]["data"]["thinking"], text_of(last)) == ("Hm", "Sunny.")


async def test_an_older_llama_cpp_reports_a_full_context_in_a_field_of_its_own(model, open_chat):
    error = {"code": 400, "message": "the request exceeds the available context size"}
    model.reply(Raw(f"error: {json.dumps(error)}\n\n".encode()), DONE)
    model.reply(chunk(content="Hal"), Raw(b'error: {"code": 500, "message": "Compute error."}\n\n'), DONE)
    chat = open_chat(model, "openai_chat")

    assert [(await chat.failure()).remedy for _ in range(2)] == ["trim", "retry"]


async def test_ollama_failing_in_mid_reply_sends_an_empty_chunk_and_no_end(model, open_chat):
    model.reply(chunk(role="assistant", content="Hal"), chunk(role="assistant", content=""))

    assert (await open_chat(model, "openai_chat").failure()).remedy == "retry"


async def test_ollamas_unclosed_message_shares_an_index_with_a_call_and_keeps_its_reasoning(model, open_chat):
    chat = open_chat(model, "openai_responses")
    summary = [{"type": "summary_text", "text": "Hm"}]
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": "Hm"}
    call = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "find", "arguments": "{}"}
    model.reply(
        event("response.output_item.done", output_index=0, item=reasoning),
        event("response.output_item.added", output_index=1, item={"type": "message", "id": "msg_1"}),
        event("response.output_text.delta", output_index=1, item_id="msg_1", delta="Looking"),
        event("response.output_item.added", output_index=1, item=call | {"arguments": ""}),
        event("response.output_item.done", output_index=1, item=call),
        event("response.completed", response={"status": "completed"}),
    )
    await chat.ask()
    chat.answer_calls()
    await chat.failure()  # the scripted model takes only reasoning that it encrypted itself
    model.refusals.pop()

    assert [item.get("id") for item in model.requests[1].body["input"][1:4]] == ["rs_1", "msg_1", "fc_1"]


async def test_a_reply_that_vllm_aborted_is_tried_again_in_both_formats(model, open_chat):
    model.reply(chunk(content="Hal"), chunk("abort"), DONE)
    model.reply(
        event("response.output_text.delta", item_id="msg_1", delta="Hal"),
        event("response.completed", response={"status": "cancelled"}),
    )

    for form in ("openai_chat", "openai_responses"):
        assert (await open_chat(model, form).failure()).remedy == "retry"


async def test_a_window_that_fills_inside_a_call_asks_for_a_shorter_request(model, open_chat):
    use = {"type": "tool_use", "id": "toolu_1", "name": "find", "input": {}}
    model.reply(
        event("content_block_start", index=0, content_block=use),
        event("content_block_stop", index=0),
        event("message_delta", delta={"stop_reason": "model_context_window_exceeded"}),
        event("message_stop"),
    )
    model.reply(chunk("model_length", tool_calls=[whole_call("find", {})]), DONE)

    for form in ("anthropic", "openai_chat"):
        failure = await open_chat(model, form).failure()
        assert (failure.code, failure.remedy) == ("context_overflow", "trim")


@pytest.mark.parametrize("reason", ["model_length", "model_context_window_exceeded"])
async def test_a_full_window_asks_for_a_shorter_request_unless_an_answer_began(model, open_chat, reason):
    chat = open_chat(model, "openai_chat")
    for delta in ({}, {"reasoning_content": "Hm"}, {"content": "Hal"}):
        model.reply(chunk(reason, **delta), DONE)

    assert [(await chat.failure()).remedy for _ in range(2)] == ["trim", "trim"]
    assert (await chat.ask()).stop_reason == "max_tokens"


async def test_a_reply_that_zai_finds_sensitive_makes_no_call(model, open_chat):
    model.reply(chunk("sensitive", tool_calls=[whole_call("find", {})]), DONE)

    answer = await open_chat(model, "openai_chat").ask()

    assert (answer.parts, answer.stop_reason) == ((), "refusal")


async def test_a_call_cut_short_of_max_tokens_points_at_the_servers_window(model, open_chat):
    chat = open_chat(model, "openai_chat")
    for output in (40, 4096):
        model.reply(Call("find", '{"q":'), Stop("max_tokens"), Usage(output=output))

    assert "context_window" in str(await chat.failure())
    assert "Raise the agent's max_tokens" in str(await chat.failure())


async def test_a_signature_that_comes_twice_is_kept_once(model, open_chat):
    block = {"type": "thinking", "thinking": "Hm", "signature": "c2ln"}
    model.reply(
        event("content_block_start", index=0, content_block=block),
        event("content_block_delta", index=0, delta={"type": "signature_delta", "signature": "c2ln"}),
        event("content_block_stop", index=0),
        event("message_stop"),
    )

    assert (await open_chat(model, "anthropic").ask()).parts[0].opaque == block


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ("anthropic", "tools.0.custom.input_schema: JSON schema is invalid."),
        ("openai_responses", "Invalid schema for function 'mcp__crm__file'."),
        ("openai_chat", "Unknown name \"const\" at 'tools[0].function_declarations[0].parameters'"),
        ("openai_chat", "Unable to generate parser for this template. JSON schema conversion failed"),
        ("openai_chat", "json: cannot unmarshal array into Go struct field .tools.function.parameters.type"),
    ],
)
def test_a_schema_that_a_server_refuses_is_put_in_words_and_still_enforced(roost, model, mcp, form, words):
    def tool_of(request):
        (tool,) = request.body["tools"]
        tool = tool.get("function", tool)
        return tool["description"], tool.get("parameters") or tool["input_schema"]

    children = {"type": "array", "items": {"$ref": "#/$defs/node"}}
    schema = {
        "type": "object",
        "properties": {
            "kind": {"const": 7},
            "note": {"type": ["null", "string"]},
            "tree": {"anyOf": [{"type": "null"}, {"$ref": "#/$defs/node"}]},
        },
        "$defs": {"node": {"type": "object", "properties": {"children": children}}},
    }
    mcp.answer("tools/list", {"tools": [{"name": "file", "inputSchema": schema}]})
    mcp.answer("tools/call", {"content": [{"type": "text", "text": "Filed."}]})
    model.rule = lambda request: words if re.search(r"const|\$ref|null", str(tool_of(request)[1])) else None
    model.reply(Call("mcp__crm__file", {"kind": 8}), Call("mcp__crm__file", {"kind": 7}))
    model.reply("Done.")

    assert roost.chat(model, form, mcp=[grant(mcp)]).ask("File it") == "Done."

    description, shown = tool_of(model.requests[-1])
    assert [each["type"] for each in shown["properties"].values()] == ["integer", "string", "object"]
    assert '"const":7' in description
    assert mcp.count("tools/call") == 1


@every_format
async def test_one_refused_image_does_not_hide_the_next(model, open_chat, form):
    def images(request):
        return request.transcript.count(("image", "image/png"))

    chat = open_chat(model, form)
    chat.say(chat.image())
    model.reply(StreamError("image_too_small", "The image is too small."))
    model.respond = lambda _: "Fine"
    await chat.ask()
    chat.say(chat.image())
    model.fail(400, "Unable to process input image.")
    await chat.ask()

    assert [images(request) for request in model.requests] == [1, 0, 2, 1]
    assert model.requests[-1].transcript[-1][0] == "image"


async def test_a_request_is_not_sent_again_unasked_once_its_reply_has_begun(model, open_chat):
    chat = open_chat(model, "openai_responses")
    chat.say(chat.image())
    model.reply(Text("Hal", StreamError("invalid_image")))

    assert (await chat.failure()).code == "provider_refused"
    assert len(model.requests) == 1
