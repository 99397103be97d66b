"""What each format sends. The scripted model refuses whatever the real provider would."""

from dataclasses import replace

import pytest

from roost.engine import turns
from roost.testing import Call, RedactedThinking, Text, Thinking
from support.model_client import every_format


def kinds(request):
    return [entry[0] for entry in request.transcript]


@every_format
async def test_a_reply_whose_opaque_blocks_were_dropped_is_still_accepted(model, open_chat, form):
    chat = open_chat(model, form)
    model.reply(Thinking("Hm"), Text("Looking"), Call("find", {"q": "a"}))
    model.reply("Done")
    await chat.ask()
    chat.edit_reply(lambda parts: [replace(part, opaque=None) for part in parts])
    chat.answer_calls()
    await chat.ask()

    assert kinds(model.requests[1]) == ["user", "assistant", "call", "result"]


@pytest.mark.parametrize("form", ["anthropic", "openai_responses"])
async def test_thinking_with_no_readable_text_goes_back_too(model, open_chat, form):
    chat = open_chat(model, form)
    model.reply(RedactedThinking(), Call("find"))
    model.reply("Done")
    thinking, _ = (await chat.ask()).parts
    chat.answer_calls()
    await chat.ask()

    assert (thinking.text, thinking.redacted) == ("", True)
    body = model.requests[1].body
    if form == "anthropic":
        assert body["messages"][1]["content"][0] == thinking.opaque
    else:
        assert body["input"][1]["encrypted_content"] == thinking.opaque["item"]["encrypted_content"]


async def test_reasoning_is_not_replayed_without_the_item_that_followed_it(model, open_chat):
    chat = open_chat(model, "openai_responses")
    model.reply(Thinking("Hm"), Text(), Call("find"))
    model.reply("Done")
    await chat.ask()
    chat.answer_calls()
    await chat.ask()

    assert kinds(model.requests[1]) == ["user", "call", "result"]
    assert not any("id" in item for item in model.requests[1].body["input"])


@every_format
@pytest.mark.parametrize("is_error", [False, True])
async def test_images_reach_the_model_from_people_and_from_parallel_calls(model, open_chat, form, is_error):
    chat = open_chat(model, form)
    chat.say("Look", chat.image())
    model.reply(Call("find"), Call("find"))
    model.reply("Three pictures")
    await chat.ask()
    chat.answer_calls(chat.image(), is_error=is_error)
    await chat.ask()

    assert model.requests[1].transcript.count(("image", "image/png")) == 3


@every_format
async def test_the_oldest_images_make_room_in_steps_so_that_the_cache_survives(model, open_chat, form):
    chat = open_chat(model, form)
    model.respond = lambda request: "Seen"
    for count in (100, 1, 1):
        chat.say(*(chat.image() for _ in range(count)))
        await chat.ask()

    assert [kinds(request).count("image") for request in model.requests] == [100, 50, 51]
    before, after = (request.transcript for request in model.requests[1:])
    assert after[: len(before)] == before
    assert "left out" in after[1][1]


@pytest.mark.parametrize(
    ("name", "thinking", "room", "sent"),
    [
        ("claude-haiku-4-5", None, 4096, None),
        ("claude-sonnet-5-20260630", None, 4096, {"type": "adaptive", "display": "summarized"}),
        ("claude-sonnet-5-5", None, 4096, {"type": "adaptive", "display": "updates"}),
        (
            "us.anthropic.claude-fable-5-v1:0",
            {"type": "adaptive"},
            4096,
            {"type": "adaptive", "display": "updates"},
        ),
        (
            "claude-opus-5-6",
            {"type": "adaptive", "display": "summarized"},
            4096,
            {"type": "adaptive", "display": "summarized"},
        ),
        ("claude-3-haiku-20240307", None, 4096, None),
        ("claude-opus-4-8", {"type": "adaptive"}, 4096, {"type": "adaptive", "display": "summarized"}),
        ("claude-sonnet-5-5", {"type": "between_tools"}, 4096, {"type": "between_tools"}),
        ("claude-opus-5", {"type": "disabled"}, 4096, {"type": "disabled"}),
        (
            "claude-haiku-4-5",
            {"type": "enabled", "budget_tokens": 3000},
            2000,
            {"type": "enabled", "budget_tokens": 1999, "display": "summarized"},
        ),
        ("claude-haiku-4-5", {"type": "enabled", "budget_tokens": 3000}, 1024, None),
    ],
)
async def test_claude_is_asked_to_show_its_thinking_within_the_room_left(
    model, open_chat, name, thinking, room, sent
):
    model.name = name
    chat = open_chat(model, "anthropic", thinking=thinking, effort="high")
    chat.max_tokens = room
    model.reply("Hi")
    await chat.ask()

    assert model.requests[0].body.get("thinking") == sent
    assert model.requests[0].body["output_config"] == {"effort": "high"}


@pytest.mark.parametrize(
    ("name", "effort", "reasoning"),
    [
        ("gpt-5.5", None, {"summary": "auto"}),
        ("gpt-5.5", "low", {"effort": "low", "summary": "auto"}),
        ("gpt-5.5", "none", {"effort": "none"}),
        ("gpt-4.1", None, None),
    ],
)
async def test_only_models_that_reason_are_asked_for_reasoning(model, open_chat, name, effort, reasoning):
    model.name = name
    chat = open_chat(model, "openai_responses", reasoning_effort=effort, max_tokens=1)
    model.reply("Hi")
    await chat.ask()

    body = model.requests[0].body
    assert body.get("reasoning") == reasoning
    assert ("include" in body) == ("summary" in (reasoning or {}))
    assert (body["store"], body["max_output_tokens"], body["tools"][0]["strict"]) == (False, 16, False)


@pytest.mark.parametrize(("name", "field"), [("gpt-5.5", "max_completion_tokens"), ("qwen3", "max_tokens")])
async def test_chat_names_the_output_limit_as_the_server_expects(model, open_chat, name, field):
    model.name = name
    model.reply("Hi")
    await open_chat(model, "openai_chat").ask()

    assert [key for key in model.requests[0].body if key.startswith("max_")] == [field]


@pytest.mark.parametrize(
    ("form", "words", "gone"),
    [
        (
            "openai_responses",
            "Your organization must be verified to generate reasoning summaries.",
            "reasoning",
        ),
        ("openai_responses", "Encrypted content is not supported with this model.", "include"),
        ("openai_chat", 'Unknown name "prompt_cache_key": Cannot find field.', "prompt_cache_key"),
        ("openai_chat", "Unrecognized request argument supplied: stream_options", "stream_options"),
        ("openai_chat", "'max_tokens' is not supported. Use 'max_completion_tokens' instead.", "max_tokens"),
    ],
)
async def test_an_extra_that_a_server_refuses_is_left_out_from_then_on(model, open_chat, form, words, gone):
    chat = open_chat(model, form)
    model.fail(400, words)
    model.reply("One")
    model.reply("Two")
    await chat.ask()
    chat.say("Again")
    await chat.ask()

    assert [gone in request.body for request in model.requests] == [True, False, False]


async def test_a_refusal_that_leaving_the_extra_out_does_not_cure_is_reported(model, open_chat):
    model.fail(400, "Bad prompt_cache_key")
    model.fail(400, "Bad prompt_cache_key")

    assert (await open_chat(model, "openai_chat").failure()).code == "provider_refused"
    assert len(model.requests) == 2


async def test_messages_are_joined_for_a_template_that_wants_turns_to_alternate(model, open_chat):
    chat = open_chat(model, "openai_chat")
    chat.say("Anyone there?")
    model.fail(500, "Conversation roles must alternate user/assistant/user/assistant/...")
    model.reply("Yes")
    await chat.ask()

    assert [message["role"] for message in model.requests[1].body["messages"]] == ["system", "user"]
    assert model.requests[1].transcript == [("user", "Hello"), ("user", "Anyone there?")]


@every_format
async def test_a_refused_image_becomes_a_note_for_that_call_alone(model, open_chat, form):
    chat = open_chat(model, form)
    chat.say(chat.image())
    model.fail(400, "Could not process image")
    model.respond = lambda request: "Fine"
    await chat.ask()
    chat.turns = [turns.UserTurn(0, (chat.image(),))]
    await chat.ask()

    assert ["image" in kinds(request) for request in model.requests] == [True, False, True]


@every_format
@pytest.mark.parametrize("path", ["/v1", "/v1/"])
async def test_a_base_url_and_a_key_work_as_people_paste_them(model, open_chat, form, path):
    chat = open_chat(model, form)
    chat.endpoint = replace(
        chat.endpoint, base_url=f"http://127.0.0.1:{model.port}{path}", api_key=f" {model.api_key}\n"
    )
    model.reply("Hi")

    assert (await chat.ask()).parts[0].text == "Hi"
    assert [each.name for each in await chat.models.describe_models(form, chat.endpoint)] == [model.name]


@pytest.mark.parametrize(
    ("words", "wanted"),
    [
        ("The `reasoning_content` in the thinking mode must be passed back to the API.", "reasoning_content"),
        ("Function call is missing a thought_signature in functionCall parts.", "thought_signature"),
    ],
)
async def test_a_tool_loop_goes_on_where_a_server_insists_on_dropped_thinking(
    model, open_chat, words, wanted
):
    chat = open_chat(model, "openai_chat")
    model.reply(Thinking("Hm"), Call("find"))
    model.fail(400, words)
    model.reply("Done")
    await chat.ask()
    chat.edit_reply(lambda parts: [replace(part, opaque=None) for part in parts])
    chat.answer_calls()
    await chat.ask()

    assert [wanted in str(request.body) for request in model.requests] == [False, False, True]


async def test_an_image_whose_file_is_gone_becomes_a_note(model, open_chat):
    chat = open_chat(model, "anthropic")
    chat.say(turns.Image("image/png", "0" * 64), chat.image())
    model.reply("One picture")
    await chat.ask()

    assert kinds(model.requests[0]) == ["user", "user", "image"]
