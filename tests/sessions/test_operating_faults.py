"""A fault outside the run never makes it call the model without end."""

import resource

from roost.testing import Call, ScriptedModel
from support.client import grant, text_of


def test_a_reply_that_cannot_be_stored_fails_the_run_within_five_tries(own_roost):
    roost = own_roost()
    with ScriptedModel(respond=lambda _: ["word " * 100_000]) as model:
        session = roost.chat(model)
        room = (roost.data / "roost.db-wal").stat().st_size + 400_000
        resource.prlimit(roost.process.pid, resource.RLIMIT_FSIZE, (room, room))

        assert session.ask_and_fail("Go")["code"] == "storage"
        assert len(model.requests) == 5

    roost.kill()
    assert "disk I/O error" in "".join(roost.output)
    roost.output.clear()


def test_a_second_server_on_the_same_postgresql_database_is_refused(own_roost, postgres, tmp_path):
    roost = own_roost(database_url=postgres.new_database(), secret_key="k" * 32)

    second = roost.command("serve", "--port", 0, "--data", tmp_path, check=False)

    assert second.returncode == 1
    assert "Another Roost server is using this database" in second.stderr


def test_input_that_a_content_filter_refused_is_never_sent_again(roost, model, mcp):
    session = roost.chat(model, "openai_chat", mcp=[grant(mcp)])
    model.fail(400, code="content_filter", message="The prompt was filtered")
    model.reply(Call("mcp__crm__get_weather", {"city": "Oslo"}))
    model.fail(400, code="content_filter", message="The prompt was filtered")
    model.reply("Hello.")

    assert session.ask_and_fail("FLAGGED")["code"] == "content_refused"
    assert session.ask_and_fail("The weather?")["code"] == "content_refused"
    assert session.ask("Hi") == "Hello."

    first, second, _, result, last = (entry[1] for entry in model.requests[-1].transcript)
    assert ("content filter" in first, second, "content filter" in result, last) == (
        True,
        "The weather?",
        True,
        "Hi",
    )
    assert text_of(session.events("message_user")[0]) == "FLAGGED"
