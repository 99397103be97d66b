"""Which credential an MCP server is sent, and what is said when it will not do."""

import base64
from uuid import UUID, uuid4

import pytest
from starlette.responses import JSONResponse, RedirectResponse, Response

from roost.client import Roost
from roost.db.database import Database
from roost.security.guard import Guard
from roost.security.keys import MasterKey
from roost.testing import Call
from roost.tools.session_credentials import Keyring, RunVaults, Unavailable, Vaults
from roost.vaults.oauth.refresher import Refresher
from support.client import grant, ok, text_of
from support.mcp_server import Loopback, McpServer
from support.stored import master_key
from support.tenants import engine_of
from support.vaults import Vault, bearer, headers, vault_with


def weather(session, model):
    """The result of one call, in a run of its own."""
    model.reply(Call("mcp__crm__get_weather", {"city": "Oslo"}))
    model.reply("Done.")
    session.ask("Weather?")
    return text_of(session.events("tool_result")[-1])


def problem(session, model):
    """Why a run has no tools."""
    model.reply("I cannot.")
    session.ask("Weather?")
    assert not model.requests[-1].tools
    return session.events("error")[-1]["message"]


def sent(server, since=0):
    return {seen.get("authorization") for _, seen in server.requests[since:]}


def start(roost, model, server, *vaults, **policies):
    agent = roost.agent(model, mcp=[grant(server, **policies)])
    return roost.session(agent, vault_ids=[vault.id for vault in vaults])


def test_one_agent_version_serves_two_customers_at_once_each_with_their_own_token(roost, model, either_mcp):
    agent = roost.agent(model, mcp=[grant(either_mcp)])
    sessions, calls = {}, {}
    for name in ("acme", "bolt"):
        vault = vault_with(roost, either_mcp, bearer(f"token-of-{name}\r\n"))
        sessions[name], before = roost.session(agent, vault_ids=[vault.id]), len(either_mcp.requests)
        model.reply(Call("mcp__crm__slow", {"key": name}))
        sessions[name].send("Go")
        either_mcp.wait_started(name)
        assert sent(either_mcp, before) == {f"Bearer token-of-{name}"}
        calls[name] = either_mcp.requests[-1][1]

    before = len(either_mcp.requests)
    weather(roost.session(agent), model)
    assert sent(either_mcp, before) == {None}

    for name, session in sessions.items():
        before = len(either_mcp.requests)
        model.reply(Call("mcp__crm__get_weather", {"city": name}))
        model.reply("Done.")
        either_mcp.release(name)
        session.wait("run_completed")
        assert sent(either_mcp, before) == {f"Bearer token-of-{name}"}
    acme, bolt = (call.get("mcp-session-id") for call in calls.values())
    assert acme is None or acme != bolt


def test_a_replaced_or_deleted_secret_takes_effect_within_the_run(roost, model):
    with McpServer(sessions=True) as server:
        server.tokens = {"first", "second"}
        vault = vault_with(roost, server, bearer("first"))
        session = start(roost, model, server, vault, deploy="require_approval")
        model.reply(Call("mcp__crm__deploy", {"target": "a"}))
        model.reply(Call("mcp__crm__deploy", {"target": "b"}))
        model.reply("Done.")
        session.send("Go")

        asked = session.wait("approval_requested")
        ok(roost.patch(vault.credential, json={"payload": bearer("second")}))
        before = len(server.requests)
        session.allow(asked)
        asked = session.wait("approval_requested")
        assert sent(server, before) == {"Bearer second"}
        assert server.count("initialize") == 2, "the new secret may be another account's"

        ok(roost.delete(vault.credential), 204)
        before = len(server.requests)
        session.allow(asked)
        session.wait("run_completed")
        assert sent(server, before) == {None}
        assert server.calls == [("deploy", {"target": "a"})]
        assert text_of(session.events("tool_result")[-1]).endswith("server's URL. The tool did not run.")


def test_a_missing_rejected_or_doubled_credential_is_explained(roost, model, mcp):
    mcp.tokens = {"right"}
    acme, bolt = vault_with(roost, f"{mcp.url}/", bearer("right"), "Acme"), Vault(roost, "Bolt")
    session = start(roost, model, mcp, acme, bolt)
    assert "None of this session's vaults has a credential" in problem(session, model)

    acme.add(mcp, bearer("wrong"), "CRM")
    assert 'The credential "CRM" of the vault "Acme" was rejected' in problem(session, model)

    bolt.add(mcp, bearer("right"))
    before = len(mcp.requests)
    assert f'"Acme" ({acme.id}) and "Bolt" ({bolt.id})' in problem(session, model)
    assert not sent(mcp, before)

    ok(roost.delete(acme.path), 204)
    assert weather(session, model) == "It is sunny in Oslo."


def test_a_token_follows_no_redirect_to_another_origin(roost, model, mcp):
    with McpServer() as elsewhere:
        mcp.answer("tools/call", RedirectResponse(elsewhere.url))
        session = start(roost, model, mcp, vault_with(roost, mcp, bearer("token")))
        assert "not followed" in weather(session, model)
    assert elsewhere.requests == []


class TokenEndpoint(Loopback):
    def __init__(self, *answers):
        self.answers = list(answers)
        super().__init__(self._app, lifespan="off")

    async def _app(self, scope, receive, send):
        await self.answers.pop(0)(scope, receive, send)

    def payload(self):
        refresh = {"token_endpoint": f"http://127.0.0.1:{self.port}/token", "client_id": "roost"}
        refresh |= {"refresh_token": "refresh", "token_endpoint_auth": {"method": "none"}}
        return {"auth_scheme": "oauth", "access_token": "first", "refresh": refresh}


def granted(token):
    return JSONResponse({"access_token": token, "token_type": "Bearer"})


def test_a_call_refused_with_401_is_repeated_once_with_a_refreshed_token(roost, model, mcp):
    revoked = JSONResponse({"error": "invalid_grant"}, 400)
    with TokenEndpoint(granted("second"), granted("third"), revoked) as endpoint:
        vault = vault_with(roost, mcp, endpoint.payload())
        session = start(roost, model, mcp, vault)
        statuses = [401, None, 401, 401, 401]
        mcp.answer("tools/call", lambda _: (status := statuses.pop(0)) and Response(status_code=status))

        assert weather(session, model) == "It is sunny in Oslo."
        assert weather(session, model).endswith("was rejected. The tool did not run.")
        assert weather(session, model).endswith("must reconnect it. The tool did not run.")

    tokens = [seen["authorization"].split()[1] for method, seen in mcp.requests if method == "tools/call"]
    assert (tokens, len(mcp.calls)) == (["first", "second", "second", "third", "third"], 1)
    before = len(mcp.requests)
    assert "must reconnect it" in problem(session, model)
    assert not sent(mcp, before)
    assert ok(roost.patch(vault.credential, json={"payload": bearer("new")}))["status"] == "active"


@pytest.mark.both_databases
def test_use_is_audited_once_in_each_run_and_shown_on_the_credential(roost, model, mcp):
    vault = vault_with(roost, mcp, bearer("token"))
    vault.add("https://unused.example/mcp", bearer("token"))
    session = start(roost, model, mcp, vault, deploy="require_approval")
    model.reply(Call("mcp__crm__deploy", {"target": "a"}), Call("mcp__crm__get_weather", {"city": "Oslo"}))
    model.reply("Done.")
    session.send("Go")
    session.allow(session.wait("approval_requested"))
    session.wait("run_completed")
    weather(session, model)

    used, unused = vault.credentials()
    assert used["last_used_at"]
    assert unused["last_used_at"] is None
    query = {"subject": used["id"], "action": "vault_credential_used", "order": "asc"}
    rows = ok(roost.as_user().get("/v1/organization/audit-logs", params=query))["items"]
    assert [row["run_id"] for row in rows] == [end["run_id"] for end in session.events("run_completed")]
    assert rows[0]["details"] == {"session_id": session.id, "used_for": "mcp"}


async def test_a_source_of_tools_gets_the_headers_for_an_origin(roost, model):
    vault = vault_with(roost, ["https://a.example"], headers(X_Key="secret of a"))
    session = roost.session(roost.agent(model), vault_ids=[vault.id])
    database, key = Database(engine_of(roost)), MasterKey(master_key(roost))
    vaults = Vaults(database, key, Refresher(database, key, Guard([])))
    keyring = Keyring(RunVaults(vaults, UUID(roost.workspace_id), UUID(session.id), uuid4()))
    try:
        await keyring.read()
        assert await keyring.for_origin("https://A.example:443").headers() == {"x-key": "secret of a"}
    finally:
        await database.close()
    assert keyring.for_mcp("https://a.example") is None
    with pytest.raises(Unavailable, match=r"https://a\.example:8443"):
        keyring.for_origin("https://a.example:8443")


@pytest.mark.both_databases
@pytest.mark.on_cluster
def test_a_short_secret_and_those_that_were_just_replaced_are_redacted(roost, model, mcp):
    tokens = [f"token-number-{n}-of-acme" for n in range(4)]
    vault = vault_with(roost, mcp, bearer(tokens[0]))
    for token in (*tokens[1:], "s3cr3t", "s3cr3t"):
        ok(roost.patch(vault.credential, json={"payload": bearer(token)}))
    mcp.answer(
        "tools/call", {"content": [{"type": "text", "text": " ".join([*tokens, "s3cr3t", "s3cr3ts"])}]}
    )

    assert weather(start(roost, model, mcp, vault), model) == f"{tokens[0]} {'[redacted] ' * 4}s3cr3ts"
    assert sent(mcp) == {"Bearer s3cr3t"}


def test_header_credentials_are_sent_checked_and_redacted(roost, model, either_mcp):
    basic = "Basic " + base64.b64encode(b"aya@example.com:open-sesame").decode()
    vault = Vault(roost)
    with Roost(roost.url, roost.api_key) as client:
        payload = headers(X_Api_Key="key-51c0ffee", Authorization=basic)
        made = client.credentials.create(
            vault.id, protocol="mcp", display_name="CRM", target=either_mcp.url, payload=payload
        )
        (listed,) = client.credentials.list(vault.id)
        assert [header.name for header in listed.headers] == ["x-api-key", "authorization"]
        assert client.credentials.check(vault.id, made.id).result == "connected"

        echo = {"type": "text", "text": f"key-51c0ffee, {basic}, aya@example.com has open-sesame"}
        either_mcp.answer("tools/call", {"content": [echo]})
        told = weather(start(roost, model, either_mcp, vault), model)
        assert told == "[redacted], [redacted], aya@example.com has [redacted]"
        both = {(seen.get("x-api-key"), seen.get("authorization")) for _, seen in either_mcp.requests}
        assert both == {("key-51c0ffee", basic)}

        either_mcp.tokens = set()
        assert client.credentials.check(vault.id, made.id).result == "rejected"
    assert "belongs to MCP" in Vault(roost).post(either_mcp, headers(Mcp_Session_Id="a")).text
