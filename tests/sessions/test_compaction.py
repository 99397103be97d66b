"""A session goes on for ever: its older turns give way to a summary.

`COMPACTION_TURNS=2000 pytest tests/sessions/test_compaction.py -k keeps_answering -s` is the long run.
"""

import os
import re
import time

import pytest

from roost.testing import Call, Gate, ScriptedModel, Stop, Text, Thinking, Usage
from support.client import FORMATS, grant, ok, text_of

TURNS = int(os.environ.get("COMPACTION_TURNS", "40"))
SMALL = {"context_window": 4000, "max_tokens": 500}
WORDS = "word " * 500


def wants_summary(request):
    return (request.system or "").startswith("You summarize")


def nearly_full(roost, model, format="anthropic", **config):
    """A session whose next message makes a summary due."""
    session = roost.chat(model, format, **{"model": SMALL} | config)
    model.reply("First answer.")
    model.reply(Thinking("Hm."), "Second answer.", Usage(input=3250, output=10))
    session.ask(f"First question. {WORDS}")
    session.ask(f"Second question. {WORDS}")
    return session


def run_usage(session, event):
    return ok(session.client.get(f"{session.path}/runs/{event['run_id']}/usage"))


@pytest.mark.timeout(120 + TURNS)
@pytest.mark.parametrize("format", FORMATS)
def test_a_session_on_a_small_window_keeps_answering_and_remembering(own_roost, mcp, format):
    """The model knows only what it is sent, so the code word survives only from summary to summary."""

    def respond(request):
        sent = str(request.transcript)
        code = re.search(r"code word is (\w+)", sent)[1]
        if wants_summary(request):
            return f"The code word is {code}. " + "Much was said. " * 100
        kind = request.transcript[-1][0]
        turn = int(re.findall(r"Turn (\d+)", sent)[-1])
        if kind == "user" and turn % 5 == 0:
            return [Thinking("Look it up."), *(Call("mcp__crm__get_weather", {"city": c}) for c in "AB")]
        return [Thinking("Hm."), f"{turn}: {code}. " + "Indeed. " * 40]

    roost = own_roost()
    thinking = {"thinking": {"type": "adaptive"}} if format == "anthropic" else {}
    with ScriptedModel(respond=respond, context_window=8000) as model:
        limits = {"context_window": 8000, "max_tokens": 2000, **thinking}
        session = roost.chat(model, format, model=limits, mcp=[grant(mcp)])
        began = time.monotonic()
        with session.stream() as stream:
            for turn in range(TURNS):
                filler = "長い文章です。" * 60 if turn % 3 else "word " * 300
                session.send(f"Turn {turn}. {filler}" + ("" if turn else " The code word is heron."))
                stream.until("run_completed")
                assert text_of(stream.frames[-2].data).startswith(f"{turn}: heron.")
        took = time.monotonic() - began

        roost.kill()
        roost.start()
        began = time.monotonic()
        session.send("Turn 1, again.")
        cold = time.monotonic() - began
        with session.stream(after_seq=stream.frames[-1].id) as stream:
            assert text_of(stream.until("message_assistant")).startswith("1: heron.")

        types = session.types()
        summaries = types.count("context_compacted")
        assert types.count("message_user") == TURNS + 1
        assert 3 <= summaries <= TURNS // 5
        assert not {"context_trimmed", "error"} & set(types)
        assert len(model.requests) == types.count("message_assistant") + summaries, "none overflowed"
        print(f"{format}: {TURNS} turns, {summaries} summaries, {took:.1f} s; cold load {cold:.2f} s")


@pytest.mark.both_databases
def test_a_summary_replaces_the_older_turns_and_is_paid_for(roost, model):
    session = nearly_full(roost, model, system_prompt="Be brief.")
    model.reply(Thinking("Let me see."), "They asked twice.", Usage(input=700, output=30))
    model.reply("Third answer.", Usage(input=200, output=5))

    assert session.ask("Third question.") == "Third answer."

    asking, after = model.requests[-2:]
    assert wants_summary(asking)
    assert "First question." in str(asking.transcript)
    assert "Third question." not in str(asking.transcript)
    assert after.system.startswith("Be brief.\n\nToday is")
    assert after.transcript[1:] == [
        ("user", "They asked twice."),
        ("assistant", "Second answer."),  # without the thinking, whose signature covered what has gone
        ("user", "Third question."),
    ]
    [event] = session.events("context_compacted")
    assert (event["summary"], event["usage"]["output_tokens"]) == ("They asked twice.", 30)
    assert event["through_seq"] == session.events("message_user")[1]["seq"]
    tokens = run_usage(session, event)["tokens"]
    assert (tokens["input_tokens"], tokens["output_tokens"]) == (900, 35)


@pytest.mark.parametrize("format", FORMATS)
def test_a_provider_that_says_the_window_is_full_gets_a_summary(roost, format):
    def respond(request):
        return "In short." if wants_summary(request) else "Noted."

    with ScriptedModel(respond=respond, context_window=4000) as model:
        session = roost.chat(model, format, model={"context_window": 200_000, "max_tokens": 500})

        for _ in range(8):
            assert session.ask(WORDS) == "Noted."

        assert "In short." in model.requests[-1].transcript[0][1] + model.requests[-1].transcript[1][1]
        assert not session.events("context_trimmed")


def test_a_long_run_of_calls_keeps_its_task_and_counts_its_summaries(own_roost, mcp):
    def respond(request):
        if wants_summary(request):
            return "Some cities are done."
        assert ("user", "Check every city.") in request.transcript
        return Call("mcp__crm__get_weather", {"city": "far " * 300})

    with ScriptedModel(respond=respond, context_window=4000) as model:
        session = own_roost(max_model_calls_per_run=12).chat(model, model=SMALL, mcp=[grant(mcp)])

        failed = session.ask_and_fail("Check every city.")

        assert (failed["code"], "limit of 12 " in failed["error"]) == ("model_call_limit", True)
        assert len(session.events("context_compacted")) >= 2
        assert len(model.requests) in (12, 13)  # a summary is always followed by its reply


@pytest.mark.parametrize("format", FORMATS)
def test_a_summary_between_calls_keeps_them_with_their_results_and_drops_stale_thinking(
    roost, model, mcp, format
):
    thinking = {"thinking": {"type": "adaptive"}} if format == "anthropic" else {}
    session = roost.chat(model, format, model=SMALL | thinking, mcp=[grant(mcp)])
    weather = [Call("mcp__crm__get_weather", {"city": city}) for city in "ABC"]
    model.reply("First answer.")
    model.reply(Thinking("Old"), *weather[:2], Usage(input=3250, output=10))
    model.reply("They asked once.")
    model.reply(Thinking("New"), weather[2])
    model.reply("Sunny.")
    session.ask(f"First question. {WORDS}")

    assert session.ask("Check the cities.") == "Sunny."

    sent = model.requests[-1].transcript
    assert [entry[1] for entry in sent[1:4]] == ["They asked once.", "First answer.", "Check the cities."]
    kinds = [entry[0] for entry in sent[4:] if entry[0] != "thinking"]
    assert kinds == ["call", "call", "result", "result", "call", "result"]
    assert ("thinking", "Old") not in sent
    assert ("thinking", "New") in sent


def test_a_message_sent_during_a_summary_reaches_the_model_in_full(roost, model):
    session = nearly_full(roost, model)
    model.reply(Text("They asked", gate := Gate(), " twice."))
    model.reply("Both answered.")
    session.send("Third question.")
    session.wait("compaction_started")
    gate.wait_reached()

    session.send("And a fourth.")
    gate.open()

    session.wait("run_completed")
    assert model.requests[-1].transcript[-2:] == [("user", "Third question."), ("user", "And a fourth.")]


@pytest.mark.parametrize("ending", ["stop", "crash"])
def test_a_summary_that_is_cut_short_changes_nothing_and_is_written_again(roost, own_roost, model, ending):
    roost = own_roost() if ending == "crash" else roost
    session = nearly_full(roost, model)
    model.reply(Text("Half a", gate := Gate(), " summary."))
    model.reply("They asked twice.")
    model.reply("Third answer.")
    session.send("Third question.")
    gate.wait_reached()

    if ending == "stop":
        session.cancel()
        session.wait("run_cancelled")
        gate.wait_abandoned()
        session.send("Go on.")
    else:
        roost.kill()
        roost.start()

    session.wait("run_completed")
    assert [event["summary"] for event in session.events("context_compacted")] == ["They asked twice."]
    assert "First question." in str(model.requests[-2].transcript)
    assert ("user", "Third question.") in model.requests[-1].transcript


@pytest.mark.parametrize(
    "bad", [[" "], ["No.", Stop("refusal")], [WORDS * 3]], ids=["blank", "refused", "no shorter"]
)
def test_a_bad_summary_gives_way_to_trimming(roost, model, bad):
    session = nearly_full(roost, model)
    model.reply(*bad, Usage(input=700, output=30))
    model.reply("Third answer.", Usage(input=200, output=5))

    assert session.ask("Third question.") == "Third answer."

    assert session.types()[-5:-2] == ["compaction_started", "error", "context_trimmed"]
    assert "First question." not in str(model.requests[-1].transcript)
    tokens = run_usage(session, session.events("error")[-1])["tokens"]
    assert (tokens["input_tokens"], tokens["output_tokens"]) == (900, 35)


def test_an_outage_during_a_summary_loses_no_turn_that_still_fits(roost, model):
    session = nearly_full(roost, model)
    for _ in range(3):
        model.fail(503)
    model.reply("Third answer.")

    assert session.ask("Third question.") == "Third answer."

    assert "could not be summarized" in session.events("error")[-1]["message"]
    assert "First question." in str(model.requests[-1].transcript)


def test_trimming_keeps_the_summary(roost):
    def respond(request):
        return "In short." if wants_summary(request) else "Noted."

    with ScriptedModel(respond=respond, context_window=4000) as model:
        session = nearly_full(roost, model)

        assert session.ask(WORDS * 50) == "Noted."

        assert session.events("context_trimmed")
        assert ("user", "In short.") in model.requests[-1].transcript


@pytest.mark.parametrize("format", FORMATS)
def test_an_output_limit_as_large_as_the_window_does_not_summarize_for_ever(roost, format):
    def respond(request):
        return "In short." if wants_summary(request) else "Noted."

    with ScriptedModel(respond=respond, context_window=4000) as model:
        session = roost.chat(model, format, model={"context_window": 4000, "max_tokens": 4000})

        for _ in range(6):
            assert session.ask(WORDS) == "Noted."

        assert 1 <= len(session.events("compaction_started")) <= 2


def test_a_provider_that_is_never_satisfied_fails_the_run_and_the_session_goes_on(roost, model):
    session = nearly_full(roost, model)
    model.context_window = 1
    before = len(model.requests)

    assert session.ask_and_fail("Third question.")["code"] == "context_overflow"

    assert len(model.requests) - before <= 10
    model.context_window = None
    model.reply("Third answer.")
    assert session.ask("Go on.") == "Third answer."
    assert ("user", "Third question.") in model.requests[-1].transcript


def test_a_summary_that_a_content_filter_refuses_is_withheld_once_the_input_is_cleared(roost, model):
    session = nearly_full(roost, model, "openai_chat")
    model.reply("A FLAGGED summary.")
    for _ in range(2):
        model.fail(400, code="content_filter", message="The prompt was filtered")
    model.reply("Here.")

    assert session.ask_and_fail("Third question.")["code"] == "content_refused"
    assert session.ask_and_fail("Hello?")["code"] == "content_refused"
    assert session.ask("Anyone?") == "Here."

    assert ["FLAGGED" in str(request.transcript) for request in model.requests[-3:]] == [True, True, False]
