"""The client in an end user's hands, with a session token."""

import asyncio
from datetime import timedelta

import pytest

from roost.client import AsyncRoost, Roost, Unauthorized, Waiting, events
from roost.identity.tables import session_tokens
from roost.protocol.base import now
from roost.testing import Call
from support.client import grant
from support.full_workspace import QUESTION
from support.tenants import transaction


def expire_tokens(roost, session):
    with transaction(roost) as tx:
        ended = now() - timedelta(seconds=1)
        tx.execute(session_tokens.update().filter_by(session_id=session.id).values(expires_at=ended))


def test_a_stream_whose_token_expires_goes_on_with_a_new_one(own_roost, model):
    roost = own_roost(keep_alive_secs=0.05)
    with Roost(roost.url, roost.api_key) as backend:
        session = backend.sessions.create(roost.agent(model)["id"])

        def renew():
            session.update(display_name="While it had no token")
            return session.tokens.create().session_token

        with (
            Roost(roost.url, session.token, renew_token=renew) as renewing,
            Roost(roost.url, session.token) as plain,
        ):
            streams = [iter(each.sessions.open(session.id).stream()) for each in (renewing, plain)]
            assert [next(each).seq for each in streams] == [1, 1]
            expire_tokens(roost, session)

            with pytest.raises(Unauthorized, match="expired"):
                next(streams[1])
            assert next(streams[0]).display_name == "While it had no token"


async def test_requests_that_are_refused_together_renew_once(roost, model, async_client):
    session = await async_client.sessions.create(roost.agent(model)["id"])
    expire_tokens(roost, session)

    async def renew():
        return (await session.tokens.create()).session_token

    async with AsyncRoost(roost.url, session.token, renew_token=renew) as holder:
        await asyncio.gather(*(holder.sessions.open(session.id).info() for _ in range(5)))

    assert len(await session.tokens.list().all()) == 2


def test_a_renewed_token_that_is_refused_too_raises(roost, model, client):
    session = client.sessions.create(roost.agent(model)["id"])

    with (
        Roost(roost.url, "sbk_st_old", renew_token=lambda: "sbk_st_new") as holder,
        pytest.raises(Unauthorized),
    ):
        holder.sessions.open(session.id).info()


def test_a_token_that_reads_only_messages_follows_a_run_through_its_waits(roost, model, mcp, client):
    builtin = {"ask_user": {"widgets": [{"type": "confirm"}]}}
    agent = roost.agent(model, mcp=[grant(mcp, deploy="require_approval")], builtin=builtin)
    session = client.sessions.create(agent["id"], session_token={"scopes": ["read_messages", "chat"]})
    model.reply(
        Call("mcp__crm__deploy", {"target": "a"}), Call("builtin__ask_user__ask", {"questions": [QUESTION]})
    )
    model.reply("Done.")

    with Roost(roost.url, session.token) as holder:
        chat = holder.sessions.open(session.id)
        assert isinstance(chat.run("Go"), Waiting)
        [call] = session.wait().approvals
        assert session.deny(call.call_id, "No", on_behalf_of="Sato").on_behalf_of == "Sato"
        assert str(chat.wait()) == "Waiting for a form's answer."
        assert chat.wait(on_form=lambda form: {"sure": True}).text == "Done."
        assert not any(isinstance(each, events.ToolCall | events.ToolResult) for each in chat.events())
