"""Failing providers, through the public API, in every format."""

import socket

import pytest

from roost.testing import Call, Cut, Gate, ScriptedModel, Stop, StreamError, Text, Thinking
from support.client import grant, ok, text_of
from support.model_client import every_format

DEPLOY = "mcp__crm__deploy"


@every_format
@pytest.mark.parametrize("clean", [False, True])
def test_a_call_whose_stream_was_cut_does_not_run(roost, model, mcp, form, clean):
    session = roost.chat(model, form, mcp=[grant(mcp)])
    model.reply(Call(DEPLOY, '{"target": "prod', Cut(clean=clean)))
    model.reply(Call(DEPLOY, {"target": "product-demo"}))
    model.reply("Deployed.")

    assert session.ask("Deploy") == "Deployed."
    assert mcp.calls == [("deploy", {"target": "product-demo"})]
    assert model.requests[1].body == model.requests[0].body


@every_format
def test_a_call_cut_by_the_output_limit_ends_the_run_unrun(roost, model, mcp, form):
    session = roost.chat(model, form, mcp=[grant(mcp)])
    model.reply(Call(DEPLOY, '{"target": "prod'), Stop("max_tokens"))
    model.reply("Shorter, then.")

    failed = session.ask_and_fail("Deploy")

    assert failed["code"] == "output_limit"
    assert "max_tokens" in failed["error"]
    assert session.ask("Less") == "Shorter, then."
    assert mcp.calls == []


@every_format
def test_an_error_inside_a_stream_discards_the_partial_text_and_is_retried(roost, model, form):
    session = roost.chat(model, form)
    gate = Gate()
    model.reply(Text("Half a tho", gate, StreamError("overloaded")))
    model.reply("A whole thought.")

    with session.stream(deltas="true") as stream:
        session.send("Think")
        shown = stream.until("delta")
        gate.open()
        withdrawn = stream.until("delta")
        stream.until("run_completed")

    assert (withdrawn["target"], withdrawn["delta"]["type"]) == (shown["target"], "discard")
    assert [text_of(reply) for reply in session.events("message_assistant")] == ["A whole thought."]


@every_format
def test_a_busy_provider_is_tried_again(roost, model, form):
    model.fail(429, retry_after=0)
    model.fail(529)
    model.reply("At last.")

    assert roost.chat(model, form).ask("Hello") == "At last."


@every_format
def test_retry_after_sets_the_wait_and_people_are_told_of_it(roost, model, form):
    session = roost.chat(model, form)
    model.fail(429, retry_after=100)
    session.send("Hello")

    assert "Trying again in 100 seconds" in session.wait("error")["message"]
    session.cancel()
    assert len(model.requests) == 1


@every_format
def test_a_provider_that_keeps_failing_is_given_up_on(roost, model, form):
    session = roost.chat(model, form)
    for _ in range(5):
        model.fail(503)
    model.reply("Back again.")

    assert session.ask_and_fail("Hello")["code"] == "provider_unavailable"
    assert len(model.requests) == 5
    assert session.ask("And now?") == "Back again."


def test_an_empty_account_is_not_tried_again(roost, model):
    model.fail(429, "You exceeded your current quota.", code="insufficient_quota")

    assert roost.chat(model, "openai_responses").ask_and_fail("Hello")["code"] == "provider_quota"
    assert len(model.requests) == 1


@every_format
def test_a_refused_key_ends_the_run_and_a_corrected_one_revives_the_session(roost, model, form):
    provider = roost.provider(model, form, display_name="Acme", api_key="sk-mistyped-key")
    session = roost.chat(model, form, provider=provider)

    failed = session.ask_and_fail("Hello")

    assert failed["code"] == "provider_auth"
    assert '"Acme" refused the API key' in failed["error"]
    assert "sk-mistyped-key" not in str(session.events()) + "".join(roost.output)
    model.refusals.pop()
    ok(roost.patch(f"/v1/model-providers/{provider['id']}", json={"api_key": model.api_key}))
    model.reply("Hi.")
    assert session.ask("And now?") == "Hi."
    assert model.requests[-1].transcript == [("user", "Hello"), ("user", "And now?")]


@every_format
def test_an_unknown_model_is_named_and_the_session_works_once_it_is_there(roost, model, form):
    session = roost.chat(model, form, model={"model": "next-year"})

    failed = session.ask_and_fail("Hello")

    assert failed["code"] == "model_not_found"
    assert 'does not know the model "next-year"' in failed["error"]
    model.refusals.pop()
    model.name = "next-year"
    model.reply("Hi.")
    assert session.ask("And now?") == "Hi."


@every_format
def test_an_unreachable_provider_is_named_and_the_session_works_once_it_is_up(roost, form):
    with socket.socket() as reserved:  # bound, so that nobody else gets the port, but not listening
        reserved.bind(("127.0.0.1", 0))
        model = ScriptedModel(port=reserved.getsockname()[1])
        session = roost.chat(model, form)

        failed = session.ask_and_fail("Hello")

    assert failed["code"] == "provider_unreachable"
    assert f"could not be reached at 127.0.0.1:{model.port}" in failed["error"]
    with model:
        model.reply("Hi.")
        assert session.ask("And now?") == "Hi."


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ("anthropic", "messages.1.content.0: Invalid `signature` in `thinking` block."),
        ("openai_responses", "The encrypted content gAAA could not be verified."),
    ],
)
def test_refused_thinking_is_dropped_and_the_conversation_goes_on(roost, model, form, words):
    session = roost.chat(model, form)
    model.reply(Thinking("Hm"), "Hi.")
    model.fail(400, words)
    model.reply("Still here.")
    session.ask("Hello")

    assert session.ask("Again") == "Still here."
    assert [("thinking", "Hm") in request.transcript for request in model.requests] == [False, True, False]
