"""An agent names its session, as far as its grant lets it."""

import pytest

from roost.testing import Call, Gate
from support.client import ok, text_of

SET = "builtin__session_display_name__set"


def start(roost, model, when, **fields):
    return roost.session(roost.agent(model, builtin={"session_display_name": {"when": when}}), **fields)


def names_it(session, model, name):
    model.reply(Call(SET, {"display_name": name}))
    model.reply("Done.")
    session.ask("Name this")
    return not session.events("tool_result")[-1]["is_error"]


def rename(session, name):
    ok(session.client.patch(session.path, json={"display_name": name}))


def name_of(session):
    described = session.get()
    return described["display_name"], described["display_name_author"]


def test_with_never_there_is_no_tool(roost, model):
    session = start(roost, model, "never")

    assert not names_it(session, model, "Trip")
    assert model.requests[0].tools == []
    assert name_of(session) == ("", "user")


def test_with_empty_it_names_only_a_session_that_has_no_name(roost, model):
    session = start(roost, model, "empty")

    assert not names_it(session, model, " \n")
    assert not names_it(session, model, "x" * 201)
    assert names_it(session, model, " 京都\0\n旅行 ")
    assert session.types()[-5:-2] == ["tool_call", "session_display_name_changed", "tool_result"]
    assert not names_it(session, model, "Second thoughts")
    assert name_of(session) == ("京都 旅行", "agent")

    rename(session, "")
    assert names_it(session, model, "Again")
    logged = [
        (each["display_name"], each["author"]) for each in session.events("session_display_name_changed")
    ]
    assert logged == [("京都 旅行", "agent"), ("", "user"), ("Again", "agent")]


@pytest.mark.parametrize("when", ["empty", "until_user_edits"])
def test_a_name_given_at_creation_is_a_persons(roost, model, when):
    session = start(roost, model, when, display_name="Mine")

    assert not names_it(session, model, "Trip")
    assert name_of(session) == ("Mine", "user")


@pytest.mark.both_databases
def test_it_changes_its_own_name_until_a_person_renames_even_in_mid_reply(roost, model):
    session = start(roost, model, "until_user_edits")
    assert names_it(session, model, "Trip")
    assert names_it(session, model, "Trip to Kyoto")

    model.reply(gate := Gate(), Call(SET, {"display_name": "Too late"}))
    model.reply("Fine.")
    session.send("Once more")
    gate.wait_reached()
    rename(session, "Mine")
    gate.open()

    assert "A person has named this session" in text_of(session.wait("tool_result"))
    session.wait("run_completed")
    assert name_of(session) == ("Mine", "user")
