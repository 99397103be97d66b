from datetime import datetime, timedelta
from uuid import UUID

import pytest

from roost.identity.tables import session_tokens
from roost.protocol.base import now
from roost.testing import Call
from support.client import error, grant, ok
from support.forks import fork
from support.keys import held, new_key, new_token
from support.tenants import audited, key_client, transaction

DEFAULT = ["read", "read_messages", "chat", "app_tools", "read_files", "write_files", "rename"]


def lifetime(token):
    return datetime.fromisoformat(token["expires_at"]) - datetime.fromisoformat(token["created_at"])


def tokens_of(roost, session):
    return ok(roost.get(f"{session.path}/tokens", params={"order": "asc"}))["items"]


def test_an_end_user_may_chat_but_neither_approve_nor_delete(roost, model, mcp):
    agent = roost.agent(model, mcp=[grant(mcp, deploy="require_approval")])
    backend = roost.session(agent)
    end_user = held(roost, backend, backend.created["session_token"])
    model.reply(Call("mcp__crm__deploy", {"target": "prod"}))
    model.reply("It is live.")

    end_user.send("Deploy")
    asked = end_user.wait("approval_requested")

    refusal = error(end_user.decide(asked["call_id"], "allow"), 403)["message"]
    assert all(words in refusal for words in ("scope approve", "`scopes`", "`default_token_scopes`"))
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
        (session.created["session_token_id"], timedelta(minutes=10), DEFAULT, "api_key"),
        (plain["id"], timedelta(hours=1), DEFAULT, "api_key"),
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


@pytest.mark.both_databases
def test_an_agent_chooses_the_scopes_of_new_tokens_that_name_none(roost, model):
    agent, wide, origins = roost.agent(model), ["read", "chat", "approve"], ["https://app.example.com"]
    security, earlier = f"/v1/agents/{agent['id']}/security", roost.session(agent)
    ok(roost.put(security, json={"allowed_origins": origins}))

    set_alone = ok(roost.put(security, json={"default_token_scopes": wide}))
    left_alone = ok(roost.put(security, json={"allowed_origins": []}))

    assert set_alone == {"allowed_origins": origins, "default_token_scopes": wide}
    assert left_alone == ok(roost.get(security)) == {"allowed_origins": [], "default_token_scopes": wide}
    session = roost.session(agent)
    new_token(roost, session), new_token(roost, session, scopes=["chat"])
    assert [each["scopes"] for each in tokens_of(roost, session)] == [wide, wide, ["chat"]]
    model.reply("Hello.")
    session.ask("Hi")
    assert tokens_of(roost, fork(session, session.events("message_assistant")[0]))[0]["scopes"] == wide
    assert tokens_of(roost, earlier)[0]["scopes"] == DEFAULT

    for wrong in ([], ["write"]):
        error(roost.put(security, json={"default_token_scopes": wrong}), 400)
    assert ok(roost.put(security, json={"default_token_scopes": None})) == {"allowed_origins": []}
    assert new_token(roost, session)["scopes"] == DEFAULT
    changes = audited(roost, subject=agent["id"], action="agent_token_scopes_set")
    assert [each["details"] for each in changes] == [{"default_token_scopes": each} for each in (wide, None)]


def test_a_token_that_an_older_node_stores_with_no_scopes_has_the_default_ones(roost, model):
    session = roost.chat(model)
    with transaction(roost) as tx:
        tx.execute(session_tokens.update().filter_by(session_id=UUID(session.id)).values(scopes=None))

    holder = roost.as_token(session.created["session_token"])

    ok(holder.get(session.path))
    error(holder.delete(session.path), 403)
    assert tokens_of(roost, session)[0]["scopes"] == DEFAULT


def test_a_key_that_may_not_read_mints_no_token_that_reads(roost, model):
    session, manager = roost.chat(model), key_client(roost, ["session.manage"])

    for scope in ("read", "read_messages", "read_files"):
        refused = manager.post(f"{session.path}/tokens", json={"scopes": ["chat", scope]})
        assert "session.read" in error(refused, 403)["message"]
    unnamed = new_token(manager, session)

    assert unnamed["scopes"] == ["chat", "app_tools", "write_files", "rename"]
    error(roost.as_token(unnamed["session_token"]).get(f"{session.path}/events"), 403)


def test_a_key_that_may_only_create_gets_a_token_that_reads_the_new_session(roost, model):
    session = key_client(roost, ["session.create"]).session(roost.agent(model))

    assert held(roost, session, session.created["session_token"]).types() == ["session_created"]
