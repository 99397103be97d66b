"""Commands and subscriptions, called within the server as a gateway or a schedule would."""

from uuid import UUID

import pytest

from roost.app import open_roost
from roost.identity.authentication import identify
from roost.identity.callers import Denied, Via
from roost.protocol import events
from roost.protocol.frames import Delta, Discard
from roost.protocol.sessions import Input, NewSession
from roost.sessions.access import APPROVE, CHAT, READ_MESSAGES
from roost.sessions.commands import Sessions
from roost.sessions.subscriptions import Subscriptions
from roost.settings import Settings
from roost.testing import Gate, Text, Thinking
from support.client import ok

pytestmark = pytest.mark.one_server("it opens the data directory in this process")


@pytest.fixture
def stopped(own_roost, model):
    server = own_roost()
    session = server.session(server.agent(model))
    server.made = session.created
    server.token = ok(server.post(f"{session.path}/tokens", json={"scopes": ["chat", "read_messages"]}), 201)
    server.stop()
    return server


@pytest.fixture
async def services(stopped):
    async with open_roost(Settings(data=stopped.data, allow_private=["127.0.0.1"]), port=1) as opened:
        yield opened.services


async def caller_with(services, token):
    return await services.database.read(lambda tx: identify(tx, token, Via("request", None, None)))


async def until(updates, kind):
    seen = [await anext(updates)]
    while not isinstance(seen[-1], kind):
        seen.append(await anext(updates))
    return seen


async def test_a_conversation_is_created_followed_and_stopped(services, stopped, model):
    sessions, key = services[Sessions], await caller_with(services, stopped.api_key)
    new = NewSession(agent_id=stopped.made["agent_id"])
    session = await services.database.write(lambda tx: sessions.create(tx, key, key.workspace_id, new))
    access, long_text = await sessions.admit(key, session.id, CHAT), "あ" * 300_000
    model.reply("Hello.")
    model.reply(Text("Never ", Gate(), "finished."))

    async with services[Subscriptions].follow(access, access.last_seq, deltas=True) as updates:
        await sessions.send(access, Input(type="input", text="Hi"))
        first = await until(updates, events.RunCompleted)
        accepted = await sessions.send(access, Input(type="input", text="More"))
        begun = await until(updates, Delta)
        await sessions.send(access, Input(type="input", text=long_text))
        *_, steer = await until(updates, events.MessageUser)
        await sessions.cancel(access)
        *_, discard, end = await until(updates, events.RunCancelled)

    assert [each.message.text for each in first if isinstance(each, events.MessageAssistant)] == ["Hello."]
    assert begun[-1].text == "Never "
    assert steer.message.text == long_text
    assert discard == Discard(model_call_id=begun[-1].model_call_id)
    assert UUID(end.run_id) == accepted.run_id


async def test_a_session_token_has_only_its_rights_and_its_view(services, stopped, model):
    sessions, token = services[Sessions], await caller_with(services, stopped.token["session_token"])
    access = await sessions.admit(token, token.session_id, READ_MESSAGES)
    model.reply(Thinking("A secret."), Text("Hello", last_word := Gate(), "."))

    async with services[Subscriptions].follow(access, 0, deltas=True) as updates:
        await sessions.send(access, Input(type="input", text="Hi"))
        seen = await until(updates, Delta)
        last_word.open()
        seen += await until(updates, events.RunCompleted)

    assert "Hello" in repr(seen)
    assert "secret" not in repr(seen)
    with pytest.raises(Denied):
        await sessions.admit(token, token.session_id, APPROVE)


async def test_a_command_is_undone_with_what_was_written_around_it(services, stopped):
    sessions, key = services[Sessions], await caller_with(services, stopped.api_key)
    access = await sessions.admit(key, UUID(stopped.made["id"]), CHAT)

    def then_fail(tx, work):
        work(tx)
        raise ValueError("the caller's own row")

    with pytest.raises(ValueError, match="own row"):
        await sessions.send(access, Input(type="input", text="Hi"), then_fail)

    assert (await sessions.admit(key, access.session_id, CHAT)).last_seq == access.last_seq
