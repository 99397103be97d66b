"""Nothing that is too long breaks a session for good, even with no summary to be had."""

import pytest

from roost.testing import Call, ScriptedModel, Usage
from support.client import FORMATS, grant, text_of

SMALL = {"context_window": 4000, "max_tokens": 500}
TERSE = {"context_window": 4000, "max_tokens": 99}  # too little output for a summary


@pytest.mark.parametrize("format", FORMATS)
def test_a_long_conversation_loses_its_oldest_turns_and_the_log_keeps_them(roost, format):
    with ScriptedModel(respond=lambda _: ["Noted."], context_window=4000) as model:
        session = roost.chat(model, format, model=TERSE)

        for n in range(25):
            assert session.ask(f"Note {n}: " + "word " * 250) == "Noted."

        sent = str(model.requests[-1].transcript)
        assert "left out to fit" in sent
        assert "Note 0:" not in sent
        assert "Note 24:" in sent
        assert len(session.events("message_user")) == 25
        assert 1 <= len(session.events("context_trimmed")) <= 5


@pytest.mark.parametrize("format", FORMATS)
def test_one_huge_message_is_sent_as_an_excerpt(roost, format):
    with ScriptedModel(respond=lambda _: ["Read."], context_window=4000) as model:
        session = roost.chat(model, format, model=SMALL)
        huge = "BEGIN " + "x " * 400_000 + "END"

        assert session.ask(huge) == "Read."
        assert session.ask("And now?") == "Read."

        sent = model.requests[-1].transcript[0][1]
        assert (sent[:5], sent[-3:]) == ("BEGIN", "END")
        assert text_of(session.events("message_user")[0]) == huge


@pytest.mark.parametrize("format", FORMATS)
def test_a_huge_result_is_cut_and_stays_with_its_call_and_its_task(roost, mcp, format):
    with ScriptedModel(context_window=4000) as model:
        session = roost.chat(model, format, model=SMALL, mcp=[grant(mcp)])
        mcp.answer(
            "tools/call", {"resultType": "complete", "content": [{"type": "text", "text": "row " * 20_000}]}
        )
        model.reply(Call("mcp__crm__picture"))
        model.reply("Many rows.")

        assert session.ask("The task") == "Many rows."

        task, call, result = model.requests[-1].transcript[-3:]
        assert ("The task" in task[1], call[0], "left out" in result[1]) == (True, "call", True)


def test_a_window_that_the_provider_counts_as_full_is_trimmed_without_being_refused(roost, model):
    session = roost.chat(model, model=SMALL)
    model.reply("Long. " * 500, Usage(input=3000, output=900))
    model.fail(400)  # the summary
    model.reply("Short.")

    session.ask("First " * 500)
    session.ask("Second")

    assert len(session.events("context_trimmed")) == 1
    assert "First" not in str(model.requests[-1].transcript)


def test_the_output_limit_shrinks_to_the_room_that_is_left(roost, model):
    session = roost.chat(model, model={"context_window": 10_000, "max_tokens": 8000})
    model.reply("One.", Usage(input=5000, output=1000))
    model.reply("Two.")

    session.ask("Hi")
    session.ask("Again")

    first, second = (request.body["max_tokens"] for request in model.requests)
    assert first == 8000
    assert 3900 < second < 4000


def test_a_system_prompt_that_can_never_fit_fails_the_run_within_five_tries(roost):
    with ScriptedModel(respond=lambda _: ["Never."], context_window=1000) as model:
        session = roost.chat(model, model=SMALL, system_prompt="rule " * 5000)

        assert session.ask_and_fail("Hi")["code"] == "context_overflow"
        assert len(model.requests) <= 5


def test_a_trim_while_steering_keeps_the_task_and_the_call_that_just_ran(roost, model, mcp):
    session = roost.chat(model, model=SMALL, mcp=[grant(mcp, deploy="require_approval")])
    model.reply("Old. " * 300)
    model.reply(
        "Deploying. " * 200, Call("mcp__crm__deploy", {"target": "prod"}), Usage(input=3900, output=50)
    )
    model.fail(400)  # the summary
    model.reply("Done.")
    session.ask("Earlier")
    session.send("Deploy to prod")
    asked = session.wait("approval_requested")
    session.send("And tell me when it is done")
    session.allow(asked)
    session.wait("run_completed")

    sent = model.requests[-1].transcript
    assert [entry[0] for entry in sent[-3:]] == ["call", "result", "user"]
    assert ("Deploy to prod" in str(sent), "Old." in str(sent)) == (True, False)


def test_a_new_message_that_fits_by_itself_is_sent_whole(roost, model):
    session = roost.chat(model, model=SMALL)
    model.reply("Long. " * 500, Usage(input=3000, output=900))
    model.fail(400)  # the summary
    model.reply("Read.")
    session.ask("First")

    session.ask(new := "word " * 1900)

    assert model.requests[-1].transcript[-1] == ("user", new)


def test_long_arguments_are_cut_before_a_short_task_is(roost, model, mcp):
    session = roost.chat(model, model=SMALL, mcp=[grant(mcp)])
    model.reply(Call("mcp__crm__get_weather", {"city": "x " * 600}), Usage(input=3000, output=900))
    model.reply("Done.")

    session.ask(task := "Task " * 60)

    sent = model.requests[-1].transcript
    assert task in str(sent)
    assert "left out" in str(sent[-2])


def test_more_results_than_the_window_holds_fail_one_run_and_not_the_next(roost):
    with ScriptedModel(context_window=1000) as small:
        session = roost.chat(small, model={"context_window": 1000, "max_tokens": 99})
        small.reply(*(Call(f"no_such_tool_{n}") for n in range(60)))
        small.reply("Here.")

        assert session.ask_and_fail("Do it all")["code"] == "context_overflow"
        assert session.ask("Still there?") == "Here."
