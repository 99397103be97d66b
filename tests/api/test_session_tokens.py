from datetime import datetime, timedelta

import pytest

from roost.protocol.base import now
from roost.testing import Call
from support.client import error, grant, ok
from support.keys import held, new_key, new_token
from support.tenants import audited


def lifetime(token):
    return datetime.fromisoformat(token["expires_at"]) - datetime.fromisoformat(token["created_at"])


def tokens_of(roost, session):
    return ok(roost.get(f"{session.path}/tokens", params={"order": "asc"}))["items"]


def test_an_end_user_may_chat_but_neither_approve_nor_delete(roost, model, mcp):
    agent = roost.agent(model, mcp=[grant(mcp, deploy="require_approval")])
    backend = roost.session(agent, session_token={"scopes": ["read", "chat"]})
    end_user = held(roost, backend, backend.created["session_token"])
    model.reply(Call("mcp__crm__deploy", {"target": "prod"}))
    model.reply("It is live.")

    end_user.send("Deploy")
    asked = end_user.wait("approval_requested")

    assert "scope approve" in error(end_user.decide(asked["call_id"], "allow"), 403)["message"]
    assert "scope delete" in error(end_user.client.delete(end_user.path), 403)["message"]
    assert (end_user.get()["waiting_for"], mcp.calls) == ("approval", [])
    backend.allow(asked)
    end_user.wait("run_completed")


@pytest.mark.both_databases
def test_tokens_are_listed_without_their_secrets_until_they_are_revoked(roost, model):
    session = roost.session(roost.agent(model), session_token={"ttl_seconds": 600})
    plain = ok(roost.post(f"{session.path}/tokens"), 201)
    narrow = new_token(roost.as_user(), session, ttl_seconds=86400, scopes=["read", "read"])

    tokens = tokens_of(roost, session)

    assert [(each["id"], lifetime(each), each["scopes"], each["created_by"]["type"]) for each in tokens] == [
        (session.created["session_token_id"], timedelta(minutes=10), None, "api_key"),
        (plain["id"], timedelta(hours=1), None, "api_key"),
        (narrow["id"], timedelta(days=1), ["read"], "user"),
    ]
    assert "sbk_st_" not in str(tokens)

    error(roost.delete(f"{roost.chat(model).path}/tokens/{narrow['id']}"), 404)
    ok(roost.delete(f"{session.path}/tokens/{narrow['id']}"), 204)

    error(roost.as_token(narrow["session_token"]).get(session.path), 401)
    ok(roost.as_token(plain["session_token"]).get(session.path))
    error(roost.delete(f"{session.path}/tokens/{narrow['id']}"), 404)
    assert tokens_of(roost, session) == tokens[:2]
    created = {"session_id": session.id, "expires_at": narrow["expires_at"], "scopes": ["read"]}
    assert [(row["action"], row["details"]) for row in audited(roost, subject=narrow["id"])] == [
        ("session_token_created", created),
        ("session_token_revoked", {"session_id": session.id}),
    ]


def test_a_token_expires_no_later_than_the_key_that_minted_it(roost, model):
    key = new_key(roost.as_user(), expires_at=(now() + timedelta(minutes=5)).isoformat())

    token = new_token(roost.as_token(key["secret"]), roost.chat(model), ttl_seconds=3600)

    assert token["expires_at"] == key["expires_at"]


def test_a_mistake_in_the_limits_gives_no_token_rather_than_an_unlimited_one(roost, model):
    session = roost.chat(model)
    mistakes = [{"scope": ["read"]}, {"scopes": []}, {"scopes": ["write"]}, {"scopes": "read"}]
    mistakes += [{"ttl_seconds": secs} for secs in (0, 30 * 86400 + 1, True, 1.5)]

    for wrong in mistakes:
        new_session = {"agent_id": session.created["agent_id"], "session_token": wrong}
        assert error(roost.post(f"{session.path}/tokens", json=wrong), 400)["message"].startswith(*wrong)
        assert error(roost.post("/v1/sessions", json=new_session), 400)["message"].startswith(
            "session_token."
        )

    assert len(tokens_of(roost, session)) == 1
