import re
import time
import uuid
from datetime import datetime, timedelta, timezone

import pytest
import sqlalchemy as sa

from roost.app import AUDIT_TERMS, openapi_document
from roost.db.paging import PageQuery
from roost.http.denials import attempt_of
from roost.identity import audit, audit_listing
from roost.identity.tables import audit_log
from roost.protocol.base import new_id, now
from roost.testing import Call
from support.browser import ROOT
from support.bundles import bundle, upload_skill
from support.client import error, grant, ok
from support.keys import new_key
from support.tenants import key_client, other_workspace, transaction

LOG = "/v1/organization/audit-logs"


def entries(server, **filters):
    """Oldest first."""
    return ok(server.as_user().get(LOG, params={"order": "asc", "limit": 200, **filters}))["items"]


def actions(server, **filters):
    return [entry["action"] for entry in entries(server, **filters)]


def current(name):
    return {"state": "current", "name": name}


@pytest.mark.both_databases
def test_the_life_of_an_agent_and_its_provider_is_recorded(roost, model):
    team = other_workspace(roost)
    provider = team.provider(model, display_name="Main")
    agent = team.agent(model, provider=provider, name="Draft")
    path, provider_path = f"/v1/agents/{agent['id']}", f"/v1/model-providers/{provider['id']}"
    renamed = team.patch(path, json={"name": "請求"}, headers={"User-Agent": "billing/1.0"})
    ok(team.put(f"{path}/security", json={"allowed_origins": ["https://app.example.com"]}))
    ok(team.patch(provider_path, json={"display_name": "Spare", "description": "", "api_key": "sk-marked"}))

    *_, published, rename, _, _ = entries(roost, workspace_id=team.workspace_id, category="management")
    assert published["names"]["subject"] == current("請求 v1")
    assert rename["names"]["subject"] == current("請求")
    assert rename["names"]["workspace"]["state"] == rename["names"]["issuer"]["state"] == "current"
    assert (rename["actor"]["type"], rename["issuer"]["type"]) == ("api_key", "user")
    assert rename["request_id"] == renamed.headers["x-request-id"]
    assert (rename["ip"], rename["user_agent"], rename["result"]) == ("127.0.0.1", "billing/1.0", "success")

    ok(team.delete(path))
    ok(team.delete(provider_path))

    found = entries(roost, actor_id=rename["actor"]["api_key_id"])
    changed = {"display_name": True, "description": False, "base_url": False}
    assert [(entry["action"], entry["details"]) for entry in found] == [
        (
            "model_provider_created",
            {"format": "anthropic", "auth": "api_key", "base_url": provider["base_url"]},
        ),
        ("agent_created", {}),
        ("agent_published", {"agent_id": agent["id"], "version": 1, "model_provider_id": provider["id"]}),
        ("agent_renamed", {}),
        ("agent_origins_set", {"allowed_origins": ["https://app.example.com"]}),
        ("model_provider_updated", {**changed, "new_base_url": None, "auth": "api_key"}),
        ("agent_deleted", {}),
        ("model_provider_deleted", {}),
    ]
    assert all(entry["names"]["subject"] == {"state": "deleted"} for entry in found)


@pytest.mark.both_databases
def test_each_filter_narrows_the_log(roost, model):
    team = other_workspace(roost)
    session = team.chat(model)
    model.reply("Hello.")
    session.ask("a private question")
    here = {"workspace_id": team.workspace_id}
    [sent] = entries(roost, action="message_sent", **here)
    at = datetime.fromisoformat(sent["occurred_at"])
    talk = ["session_created", "session_token_created", "message_sent"]

    assert "private" not in str(entries(roost, **here))
    assert actions(roost, category="session", **here) == talk
    assert actions(roost, subject=session.id.upper()) == ["session_created", "message_sent"]
    assert actions(roost, action="agent_created", **here) == ["agent_created"]
    assert actions(roost, actor_id=sent["issuer"]["user_id"], **here)[-3:] == talk
    assert actions(roost, actor_id=str(uuid.uuid4())) == []
    assert actions(roost, result="denied", **here) == actions(roost, category="unheard_of") == []
    in_tokyo, just_after = at.astimezone(timezone(timedelta(hours=9))), at + timedelta(microseconds=1)
    assert sent in entries(roost, since=in_tokyo.isoformat(), until=just_after.isoformat(), **here)
    assert sent not in entries(roost, until=at.isoformat(), **here)
    assert sent not in entries(roost, since=just_after.isoformat(), **here)
    assert sent in entries(roost, since="0001-01-01T00:00:00Z", until="9999-12-31T23:59:59Z", **here)


@pytest.mark.both_databases
def test_a_person_s_entries_and_their_keys_are_paged_together(roost):
    user = roost.as_user()
    made = [ok(client.post("/v1/agents", json={"name": "A"}))["id"] for client in (user, roost, user)]
    query = {"actor_id": entries(roost, subject=made[0])[0]["actor"]["user_id"], "limit": 2}

    first = ok(user.get(LOG, params=query))
    second = ok(user.get(LOG, params=query | {"after": first["next_cursor"]}))

    assert [entry["subject"] for entry in first["items"] + second["items"]][:3] == made[::-1]
    assert ok(user.get(LOG, params=query | {"before": second["prev_cursor"]})) == first


@pytest.mark.parametrize(
    "bad", [{"since": "2026-01-01T00:00:00"}, {"until": "soon"}, {"result": "ok"}, {"action": "a\0"}]
)
def test_a_bad_filter_is_named(roost, bad):
    assert error(roost.as_user().get(LOG, params=bad), 400)["message"].startswith(*bad)


def test_a_missing_permission_is_recorded_once_and_other_failures_are_not(roost, model):
    team = other_workspace(roost)
    agent = team.agent(model)
    path = f"/v1/agents/{agent['id']}"
    reader = key_client(roost, ["agent.read"], team.workspace_id)

    error(reader.delete(path), 403)
    error(reader.patch(path, json={"name": "Mine"}), 403)
    error(reader.post("/v1/sessions", json={"agent_id": agent["id"]}, headers={"Idempotency-Key": "a"}), 403)
    error(reader.get("/v1/model-providers"), 403)
    error(reader.get(f"/v1/agents/{uuid.uuid4()}"), 404)
    error(team.post("/v1/agents", json={}), 400)

    denied = entries(roost, workspace_id=team.workspace_id, result="denied")
    assert [(e["action"], e["missing_permission"], e["subject"], e["category"]) for e in denied] == [
        ("agent_deleted", "agent.delete", agent["id"], "management"),
        ("agent_renamed", "agent.publish", agent["id"], "management"),
        ("session_created", "session.create", None, "session"),
        ("model_providers_listed", "model_provider.read", None, "management"),
    ]
    assert entries(roost, actor_id=denied[0]["actor"]["api_key_id"]) == denied


def test_what_nobody_asked_the_api_for_is_recorded_too(own_roost, model, mcp):
    url = model.base_url("openai_chat")
    roost = own_roost(model_url=url, model_api_key=model.api_key, approval_timeout_secs=0.05)
    started = [entry for entry in entries(roost) if entry["actor"] == {"type": "operator"}]
    assert [e["action"] for e in started][-3:] == [
        "model_provider_created",
        "agent_created",
        "agent_published",
    ]

    session = roost.chat(model, mcp=[grant(mcp, deploy="require_approval")])
    model.reply(Call("mcp__crm__deploy", {"target": "prod"}))
    model.reply("Nobody answered.")
    session.ask("Deploy")

    [resolved] = session.events("approval_resolved")
    [expired] = entries(roost, action="approval_expired", workspace_id=roost.workspace_id, subject=session.id)
    assert (expired["actor"], expired["ip"]) == ({"type": "system"}, None)
    assert (expired["run_id"], expired["details"]) == (
        resolved["run_id"],
        {"suspension_id": resolved["call_id"]},
    )


def test_a_refused_change_is_named_like_one_that_succeeds():
    wordings = (ROOT / "console/src/i18n/strings/audit.ts").read_text()
    attempts = {
        attempt_of(operation["operationId"], AUDIT_TERMS.actions)
        for path, methods in openapi_document()["paths"].items()
        for method, operation in methods.items()
        if method != "get" and not path.startswith(("/v1/auth/", "/v1/me"))
    }

    assert attempts - set(re.findall(r"^  (\w+):", wordings, re.MULTILINE)) == set(), "add them to audit.ts"


def test_what_is_made_in_a_workspace_is_named_until_it_is_gone(roost):
    user = roost.as_user()
    vault = ok(user.post("/v1/vaults", json={"display_name": "Acme"}))
    payload = {"auth_scheme": "static_bearer", "token": "t"}
    new = {"display_name": "CRM", "protocol": "mcp", "target": "http://127.0.0.1/mcp", "payload": payload}
    credential = ok(user.post(f"/v1/vaults/{vault['id']}/credentials", json=new))
    email = f"{uuid.uuid4()}@example.com"
    invitation = ok(user.post("/v1/organization/invitations", json={"email": email, "role": "member"}))
    key = ok(user.post("/v1/api-keys", json={"label": "Backend", "permissions": ["agent.read"]}))

    def names():
        return [
            entries(roost, subject=each["id"])[0]["names"]["subject"] for each in (vault, credential, key)
        ]

    assert entries(roost, subject=invitation["id"])[0]["names"]["subject"] == current(email)
    assert names() == [current("Acme"), current("CRM"), current("Backend")]
    ok(user.delete(f"/v1/vaults/{vault['id']}"))
    ok(user.delete(f"/v1/api-keys/{key['id']}"))
    assert names() == [{"state": "deleted"}, {"state": "deleted"}, current("Backend")]


def test_a_skill_is_named_in_what_was_done_to_it_and_in_what_was_refused(roost):
    skill_id = upload_skill(roost)["skill_id"]
    assert entries(roost, subject=skill_id)[0]["names"]["subject"] == current("expenses")

    reader = key_client(roost, ["skill.read"])
    error(reader.post(f"/v1/skills/{skill_id}/versions", content=bundle({})), 403)
    error(reader.patch(f"/v1/skills/{skill_id}", json={"display_name": "Mine"}), 403)
    ok(roost.patch(f"/v1/skills/{skill_id}", json={"display_name": "返金"}))

    found = entries(roost, subject=skill_id, category="management")
    assert [(entry["action"], entry["result"]) for entry in found] == [
        ("skill_published", "success"),
        ("skill_published", "denied"),
        ("skill_renamed", "denied"),
        ("skill_renamed", "success"),
    ]
    assert [entry["names"]["subject"] for entry in found] == [current("返金")] * 4


def test_a_replayed_request_is_recorded_once(roost):
    for _ in range(2):
        agent = ok(roost.post("/v1/agents", json={"name": "Once"}, headers={"Idempotency-Key": "audited"}))

    assert actions(roost, subject=agent["id"]) == ["agent_created"]


@pytest.mark.both_databases
def test_an_entry_is_hidden_and_then_deleted_after_a_year(roost, monkeypatch):
    subject = str(uuid.uuid4())
    monkeypatch.setattr(audit, "PURGE_BATCH", 2)
    with transaction(roost) as tx:
        for days in (369, 368, 367, 365):
            monkeypatch.setattr(audit, "new_id", lambda days=days: audit.first_id_at(now() - timedelta(days)))
            audit.record(tx, audit.System(), f"aged_{days}", ("novelty", subject), None)

    assert actions(roost, subject=subject, since="2000-01-01T00:00:00Z") == ["aged_365"]
    with transaction(roost) as tx:
        assert [audit.purge_some(tx), audit.purge_some(tx)] == [True, False]
        left = tx.execute(sa.select(audit_log.c.action).where(audit_log.c.subject == subject))
        assert left.scalars().all() == ["aged_365"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("subject", "a"),
        ("actor_id", uuid.uuid4()),
        ("workspace_id", uuid.uuid4()),
        ("action", "login"),
        ("category", "management"),
        ("result", "denied"),
    ],
)
@pytest.mark.one_server("it reads SQLite's query plan")
def test_a_filter_reads_its_page_from_an_index_without_sorting(roost, name, value):
    plan = []

    def explain(_connection, cursor, statement, parameters, *_):
        plan.extend(step for *_, step in cursor.execute(f"EXPLAIN QUERY PLAN {statement}", parameters))

    with transaction(roost) as tx:
        sa.event.listen(tx.execute.__self__, "before_cursor_execute", explain)
        audit_listing.listed(tx, AUDIT_TERMS, audit_listing.Filters(**{name: value}), PageQuery())

    assert f"ix_audit_log_{name}_id" in str(plan)
    assert "B-TREE" not in str(plan)


@pytest.mark.both_databases
def test_repeated_refusals_share_an_entry_even_when_each_names_another_id(roost):
    key = new_key(roost.as_user(), ["agent.read"])
    client = roost.as_token(key["secret"])

    for _ in range(30):
        error(client.get("/v1/sessions"), 403)
        error(client.delete(f"/v1/organization/rates/{uuid.uuid4()}"), 403)

    [listing] = entries(roost, actor_id=key["id"], action="sessions_listed")
    assert listing["details"]["count"] == 30
    *named, rest = entries(roost, actor_id=key["id"], action="rate_deleted")
    assert len({entry["subject"] for entry in named}) == 20
    assert (rest["subject"], rest["details"]["count"]) == (None, 10)


def test_an_entry_has_the_right_time_once_a_clock_that_jumped_ahead_is_put_right(roost, monkeypatch):
    subject, real_time = str(uuid.uuid4()), time.time_ns
    with monkeypatch.context() as patch:
        patch.setattr(time, "time_ns", lambda: real_time() + 2 * 24 * 3600 * 10**9)
        new_id()

    before = now()
    with transaction(roost) as tx:
        audit.record(tx, audit.System(), "agent_renamed", ("agent", subject), None)
    after = now() + timedelta(milliseconds=2)

    [entry] = entries(roost, subject=subject, since=before.isoformat(), until=after.isoformat())
    assert before <= datetime.fromisoformat(entry["occurred_at"]) < after
