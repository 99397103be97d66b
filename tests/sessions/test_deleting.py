"""What is too large to delete in one write is hidden at once, and purged in slices."""

from uuid import UUID

import pytest

from roost.db import slices
from roost.features.webhooks.tables import deliveries
from roost.log.tables import events, sessions, waits
from roost.protocol.base import new_id
from roost.sessions.deletion.purging import SESSIONS
from roost.testing import Call
from support.attachments import ENABLED
from support.bundles import skill_grant, upload_skill
from support.client import error, grant, ok
from support.commands import doctor
from support.purges import purge_held, wait_for_purge
from support.session_copies import copies_of
from support.stored import query, rows_of
from support.tenants import audited, key_client, new_workspace, transaction
from support.volume import eventually

pytestmark = [pytest.mark.both_databases, pytest.mark.slow]


def crowded(server, client, model, mcp, **config):
    """An agent with more sessions than one slice takes, and its newest, which waits for an approval."""
    agent = client.agent(model, mcp=[grant(mcp, deploy="require_approval")], attachments=ENABLED, **config)
    copies_of(server, client.session(agent), 3 * SESSIONS)
    session = client.session(agent)
    model.reply(Call("mcp__crm__deploy", {"target": "production"}))
    session.file = session.upload("notes.txt", b"A note.")
    session.send("quixotic", session.file)
    session.asked = session.wait("approval_requested")
    eventually(lambda: ok(client.get("/v1/search?q=quixotic"))["items"])
    return agent, session


def assert_gone(server, client, session):
    token = server.as_token(session.created["session_token"])
    for path in (session.path, f"{session.path}/events", f"{session.path}/events/stream"):
        error(client.get(path), 404)
        error(token.get(path), 401)
    error(session.decide(session.asked["call_id"], "allow"), 404)
    error(client.post(f"{session.path}/forks", json={"seq": 3}), 404)
    error(client.delete(session.path), 404)
    for path in ("/v1/inbox", "/v1/search?q=quixotic", f"/v1/sessions?search={session.id}"):
        assert ok(client.get(path))["items"] == []
    assert ok(client.get("/v1/sessions/waiting-count")) == {"count": 0}
    assert audited(server, subject=session.id)[0]["names"]["subject"] == {"state": "deleted"}


@pytest.mark.on_cluster
def test_an_agent_with_many_sessions_is_gone_before_its_rows_are(roost, model, mcp, receiver):
    client = key_client(roost, workspace_id=new_workspace(roost))
    webhook = ok(client.post("/v1/webhooks", json={"url": receiver.url, "events": ["approval.requested"]}))
    skill = upload_skill(client)
    agent, session = crowded(roost, client, model, mcp, skills=[skill_grant(skill)])
    link = ok(client.get(f"{session.path}/attachments/{session.file['id']}/link"))["url"]
    path = f"/v1/agents/{agent['id']}"

    with purge_held(roost):
        ok(client.delete(path), 204)

        assert rows_of(roost, session, "waits")
        assert_gone(roost, client, session)
        for gone in (client.get(link), client.get(path), client.get(f"{path}/versions"), client.delete(path)):
            error(gone, 404)
        error(client.post("/v1/sessions", json={"agent_id": agent["id"]}), 404)
        for listing in ("/v1/agents", "/v1/sessions", f"/v1/webhooks/{webhook['id']}/deliveries"):
            assert ok(client.get(listing))["items"] == []
        ok(client.delete(f"/v1/skills/{skill['skill_id']}"), 204)

    wait_for_purge(roost)
    assert not query(roost, f"SELECT 1 FROM agents WHERE id = '{agent['id'].replace('-', '')}'")
    assert not query(roost, "SELECT 1 FROM events WHERE session_id NOT IN (SELECT id FROM sessions)")
    assert mcp.calls == []


@pytest.mark.on_cluster
def test_a_stream_of_a_deleted_agents_last_session_ends(roost, model, mcp):
    client = key_client(roost, workspace_id=new_workspace(roost))
    agent, session = crowded(roost, client, model, mcp)

    with session.stream() as stream:
        ok(client.delete(f"/v1/agents/{agent['id']}"), 204)

        assert "tool_result" not in [
            frame.event for frame in stream if frame.event and not frame.data.get("is_error")
        ]
    wait_for_purge(roost)


def test_a_workspace_with_many_sessions_is_gone_before_its_rows_are(roost, model, mcp, receiver):
    workspace_id, admin = new_workspace(roost), roost.as_user()
    client, path = key_client(roost, workspace_id=workspace_id), f"/v1/workspaces/{workspace_id}"
    agent, session = crowded(roost, client, model, mcp)
    webhook = ok(client.post("/v1/webhooks", json={"url": receiver.url, "events": ["run.failed"]}))
    me = ok(admin.get("/v1/me"))["user"]["id"]
    assert webhook["id"] in str(ok(admin.get(f"/v1/organization/members/{me}/access")))

    with purge_held(roost):
        ok(admin.delete(path), 204)

        assert rows_of(roost, session, "waits")
        for holder in (client, roost.as_token(session.created["session_token"])):
            error(holder.get(session.path), 401)
        for gone in (path, f"{path}/members", session.path, f"/v1/agents/{agent['id']}"):
            error(admin.get(gone), 404)
        error(admin.delete(path), 404)
        error(admin.post(f"{path}/members", json={"user_id": me, "role": "admin"}), 404)
        assert ok(admin.get("/v1/workspaces", params={"search": workspace_id}))["items"] == []
        assert webhook["id"] not in str(ok(admin.get(f"/v1/organization/members/{me}/access")))

    wait_for_purge(roost)
    assert not query(roost, f"SELECT 1 FROM workspaces WHERE id = '{workspace_id.replace('-', '')}'")
    assert rows_of(roost, session, "events") == []


def test_a_session_that_has_asked_for_many_approvals_is_gone_before_its_rows_are(roost, model, mcp):
    client = key_client(roost, workspace_id=new_workspace(roost))
    _, session = crowded(roost, client, model, mcp)
    with transaction(roost) as tx:
        settled = {"session_id": UUID(session.id), "kind": "approval"}
        tx.execute(waits.insert(), [settled | {"call_id": new_id().hex} for _ in range(2 * slices.ROWS)])

    with purge_held(roost):
        ok(client.delete(session.path), 204)

        assert rows_of(roost, session, "waits")
        assert_gone(roost, client, session)

    wait_for_purge(roost)
    assert rows_of(roost, session, "waits") == rows_of(roost, session, "events") == []


@pytest.mark.one_server("doctor is given one data directory")
def test_a_purge_goes_on_after_a_crash(own_roost, model, mcp):
    server = own_roost()
    agent, session = crowded(server, server, model, mcp)
    with purge_held(server):
        ok(server.delete(f"/v1/agents/{agent['id']}"), 204)
        server.kill()
    assert query(server, "SELECT 1 FROM sessions")
    assert doctor(data=server.data, database_url=server.environment.get("ROOST_DATABASE_URL")).failed == {}

    server.start()

    assert_gone(server, server, session)
    wait_for_purge(server)
    for table in ("agents", "sessions", "events", "indexed_messages", "postings"):
        assert query(server, f"SELECT 1 FROM {table}") == []


@pytest.mark.parametrize("rows_after", [0, 2 * slices.ROWS], ids=["short", "long"])
def test_an_open_run_with_a_damaged_log_does_not_stop_the_purge(own_roost, model, mcp, rows_after):
    server = own_roost()
    agent, session = crowded(server, server, model, mcp)
    with purge_held(server):
        server.stop()
        with transaction(server) as tx:
            own = {"session_id": UUID(session.id)}
            last = tx.execute(events.select().filter_by(**own).order_by(events.c.seq.desc())).first()
            seqs = range(last.seq + 1, last.seq + rows_after + 2)
            tx.execute(events.insert(), [last._asdict() | {"seq": seq, "body": b"{"} for seq in seqs])
            tx.execute(sessions.update().filter_by(id=UUID(session.id)).values(last_seq=seqs[-1]))
        server.start()
        ok(server.delete(f"/v1/agents/{agent['id']}"), 204)

    wait_for_purge(server)
    assert query(server, "SELECT 1 FROM events") == []


def test_a_webhook_with_many_deliveries_is_deleted_with_all_of_them(roost, model, receiver):
    client = key_client(roost, workspace_id=new_workspace(roost))
    webhook = ok(client.post("/v1/webhooks", json={"url": receiver.url, "events": ["run.failed"]}))
    session, path = client.chat(model), f"/v1/webhooks/{webhook['id']}"
    owners = {"webhook_id": UUID(webhook["id"]), "session_id": UUID(session.id)}
    sent = owners | {"body": b"{}", "status": "delivered", "tries": 1, "attempts": []}
    with transaction(roost) as tx:
        tx.execute(deliveries.insert(), [sent | {"id": new_id()} for _ in range(2 * slices.ROWS + 1)])

    ok(client.delete(path), 204)

    error(client.get(path), 404)
    assert rows_of(roost, session, "deliveries") == []
    assert len(audited(roost, subject=webhook["id"], action="webhook_deleted")) == 1
