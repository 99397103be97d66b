"""A tour that calls every route through the client, and is then compared with the OpenAPI document."""

import io
import json
import re
import tarfile
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, urlsplit

import pytest
from relay import Relay

from roost.client import Conflict, InvalidRequest, NotFound, Roost, Unauthorized, events, tool
from roost.testing import Call
from support.box import box_grant
from support.bundles import SKILL_MD, zipped
from support.client import grant
from support.functions import MANIFEST, compiled_guest
from support.mcp_server import PICTURE
from support.oauth_server import REDIRECT_URI
from support.tenants import PASSWORD, token_of
from support.usage import free
from support.volume import eventually, platform_grant

NOT_FOR_CLIENTS = {
    "GET /v1/auth/sso",  # a browser is sent to these two
    "GET /v1/auth/sso/callback",
    "GET /v1/workload-identity",  # always 404
    "GET /readyz",  # for load balancers
    "GET /metrics",  # for Prometheus
}
ADMIN = "admin@example.com"
NOW, HOUR = datetime.now(UTC).replace(minute=0, second=0, microsecond=0), timedelta(hours=1)
SPAN = {"starting_at": NOW - HOUR, "ending_at": NOW + 3 * HOUR}


def test_every_route_has_a_method(own_roost, model, mcp, crm, tmp_path, monkeypatch):
    monkeypatch.setattr("roost.client.files.VOLUME_PAGE", 1)
    monkeypatch.setattr("roost.client.usage_and_audit.REPORT_PAGE", 1)
    server = own_roost(bootstrap=False, max_tool_result_chars=2000, public_url=None)  # links pass the relay
    relay = Relay(server.port)
    with Roost(relay.url, "") as roost:
        roost.check_health()
        document = roost.openapi()
        people(roost, server)
        provider_id = providers(roost, model)
        packages(roost, tmp_path)
        vault_id = vaults(roost, mcp, crm)
        agent_id = agents(roost, model, mcp, provider_id, vault_id)
        webhook = roost.webhooks.create(f"{crm.origin}/hook", events=["run.failed"], display_name="A")
        session = conversation(roost, relay, model, agent_id, vault_id)
        webhooks(roost, webhook)
        rewinding(roost, model, agent_id, vault_id)
        files(roost, session)
        records(roost, session)
        deletions(roost, session, agent_id, provider_id, vault_id)
    relay.close()

    called = set()
    for seen in relay.seen:
        route, described = route_of(seen, document)
        called.add(route)
        # The server ignores a name that it does not know, so a misspelt one would pass unnoticed.
        assert names_in(seen) <= names_of(described, document), seen.line
    documented = {f"{method.upper()} {path}" for path, each in document["paths"].items() for method in each}
    assert documented - called - NOT_FOR_CLIENTS == set()


def route_of(seen, document):
    method, url = seen.line.split()
    for path in sorted(document["paths"], key=lambda path: path.count("{")):
        pattern = re.sub(r"\{\w+\}", "[^/]+", path.replace("{path}", ".+"))
        if re.fullmatch(pattern, urlsplit(url).path) and method.lower() in document["paths"][path]:
            return f"{method} {path}", document["paths"][path][method.lower()]
    raise AssertionError(f"{seen.line} is no route")


def names_in(seen):
    query = {name for name, _ in parse_qsl(urlsplit(seen.line).query) if not name.startswith("metadata[")}
    return query | set(
        json.loads(seen.body) if seen.headers.get("content-type") == "application/json" else ()
    )


def names_of(described, document):
    names = {each["name"] for each in described.get("parameters", []) if each["in"] == "query"}
    for schema in re.findall(r'#/components/schemas/([^"]+)', json.dumps(described.get("requestBody"))):
        names |= set(document["components"]["schemas"][schema]["properties"])
    return names


def people(roost, server):
    assert roost.auth.methods().sso is None
    roost.auth.set_up(token=token_of(server.setup_link), email=ADMIN, password=PASSWORD, display_name="A")
    assert roost.me.update(display_name=None).user.display_name is None
    roost.me.set_password(current_password=PASSWORD, new_password=PASSWORD * 2)
    roost.auth.sign_out()
    with pytest.raises(Unauthorized):
        roost.me.info()
    link = server.command("admin", "reset-password", "--email", ADMIN).stdout
    roost.auth.reset_password(token=token_of(link), password=PASSWORD)
    roost.auth.sign_in(email=ADMIN, password=PASSWORD)
    roost.auth.refresh()
    assert roost.me.info().role == "admin"
    assert roost.organization.update(name="Acme") == roost.organization.info()

    team = roost.workspaces.update(roost.workspaces.create(name="Tema").id, name="Team")
    assert roost.workspaces.find("Team") == roost.workspaces.get(team.id) == team
    roost.workspace_id = team.id
    roost.invitations.delete(roost.invitations.create(email="no@example.com", role="admin").id)
    invited = roost.invitations.create(
        email="b@example.com", role="admin", workspaces=[{"workspace_id": team.id}]
    )
    assert [each.id for each in roost.invitations.list(pending=True)] == [invited.id]
    token = token_of(roost.invitations.renew(invited.id).link)
    with Roost(roost.url, "") as newcomer:
        assert newcomer.auth.invitation(token=token).organization_name == "Acme"
        newcomer.auth.join(token=token, password=PASSWORD, display_name="B")
        user_id = newcomer.me.info().user.id
        newcomer.workspace_id = team.id
        theirs = [newcomer.api_keys.create(label=label, permissions=["agent.read"]).id for label in "ABC"]
    assert roost.api_keys.take_over(theirs[0]).owner.user_id != user_id
    assert roost.workspaces.member_access(team.id, user_id) == roost.organization.member_access(user_id)
    roost.workspaces.remove_member(team.id, user_id, take_over=theirs[1:])
    assert [key.revoked_at for key in roost.api_keys.list()] == [None] * 3
    assert roost.workspaces.add_member(team.id, user_id, role="member").display_name == "B"
    roost.workspaces.set_role(team.id, user_id, role="admin")
    assert [each.role for each in roost.workspaces.members(team.id, search="b@")] == ["admin"]
    roost.organization.set_role(user_id, role="member")
    assert [each.role for each in roost.organization.members(search="b@")] == ["member"]
    assert roost.organization.remove_member(user_id).orphaned_api_keys == []

    key = roost.api_keys.create(label="CI", permissions=["agent.read"], expires_at=NOW + 3 * HOUR)
    roost.api_keys.revoke(key.id)
    assert roost.api_keys.list().first().revoked_at


def providers(roost, model):
    access = {"base_url": model.base_url("anthropic"), "api_key": model.api_key}
    made = roost.providers.create(format="anthropic", display_name="A", description="B", **access)
    changed = roost.providers.update(made.id, display_name="C", description="D", **access)
    assert roost.providers.list(type="byok").all() == [roost.providers.get(made.id)] == [changed]
    assert roost.providers.trial(format="anthropic", **access) == roost.providers.models(made.id)
    model.reply("Hello.")
    assert roost.providers.greet(made.id, model=model.name).failure is None
    with pytest.raises(InvalidRequest, match=re.escape(roost.local_model.info().reference)):
        roost.local_model.install(reference="not offered")
    return made.id


def packages(roost, folder):
    (folder / "SKILL.md").write_text(SKILL_MD)
    (folder / ".env").write_text("SECRET=1")
    skill = roost.skills.create(folder)
    packed = roost.download(roost.skills.link(skill.skill_id, 1)).read()
    with tarfile.open(fileobj=io.BytesIO(packed)) as tar:
        assert tar.getnames() == ["SKILL.md"]
    (folder / "a.skill").write_bytes(zipped({"expenses/SKILL.md": SKILL_MD}))
    from_zip = roost.skills.create(folder / "a.skill")
    assert from_zip.manifest == skill.manifest
    roost.skills.delete(from_zip.skill_id)
    (folder / "subako-package.json").write_text(MANIFEST)
    (folder / "module.wasm").write_bytes(compiled_guest())
    function = roost.functions.create(str(folder))
    for kind, first, source in ((roost.skills, skill, packed), (roost.functions, function, folder)):
        [package] = kind.list()
        assert kind.versions(package.id, order="asc").all() == [first] == [kind.version(package.id, 1)]
        assert kind.publish(package.id, source).version == 2
        assert kind.update(package.id, display_name="A") == kind.get(package.id) == kind.find(package.name)
        kind.delete(package.id)
    assert "files" in [each.name for each in roost.functions.platform().packages]
    trial = roost.functions.trial(
        source={"type": "platform", "package": "files"},
        tool="read",
        arguments={"path": "/volume/tmp/a.txt"},
        files={"/volume/tmp/a.txt": "Inside"},
        network={"type": "none"},
        timeout_secs=60,
    )
    assert "Inside" in trial.content[0].text


def vaults(roost, mcp, crm):
    vault_id = roost.vaults.create(display_name="A", external_id="c-1", metadata={"tier": "gold"}).id
    assert roost.vaults.update(vault_id, display_name="B", metadata={"tier": "tin"}).external_id == "c-1"
    found = roost.vaults.list(search="B", external_id="c-1", metadata={"tier": "tin"})
    assert found.all() == [roost.vaults.get(vault_id)]
    assert roost.vaults.list(metadata={"tier": "gold"}).first() is None
    assert roost.vaults.update(vault_id, external_id=None).external_id is None

    bearer = {"auth_scheme": "static_bearer", "token": "a bearer token"}
    made = roost.credentials.create(
        vault_id, protocol="mcp", display_name="A", target=mcp.url, payload=bearer
    )
    changed = roost.credentials.update(vault_id, made.id, display_name="B", payload=bearer)
    assert roost.credentials.list(vault_id).all() == [changed]

    client_id = roost.oauth_clients.create(**crm.client(), authorization_params=[]).id
    renamed = roost.oauth_clients.update(client_id, display_name="B")
    assert roost.oauth_clients.list().all() == [roost.oauth_clients.get(client_id)] == [renamed]
    started = roost.credentials.connect(
        vault_id,
        protocol="mcp",
        display_name="CRM",
        redirect_uri=REDIRECT_URI,
        target=crm.url,
        oauth_client_id=client_id,
    )
    connected = roost.credentials.complete(vault_id, **crm.consent(dict(started)))
    assert roost.credentials.check(vault_id, connected.id).result == "connected"
    assert roost.credentials.reconnect(vault_id, connected.id, redirect_uri=REDIRECT_URI).authorization_url
    roost.credentials.delete(vault_id, connected.id)
    roost.oauth_clients.delete(client_id)
    return vault_id


def agents(roost, model, mcp, provider_id, vault_id):
    starter = roost.agents.create_starter(
        model_provider_id=provider_id,
        model=model.name,
        context_window=99_000,
        max_tokens=9999,
        image_input="supported",
    )
    agent = roost.agents.update(roost.agents.create(name="A").id, name="Tour")
    assert roost.agents.find("Tour") == roost.agents.find(str(agent.id)) == roost.agents.get(agent.id)
    assert (
        roost.agents.publish(agent.id, starter.config, model_provider_id=provider_id).config == starter.config
    )
    config = dict(starter.config) | {
        "mcp": [grant(mcp, deploy="require_approval")],
        "functions": [platform_grant("files")],
        "sandboxes": [box_grant()],
    }
    roost.agents.check(config, model_provider_id=provider_id)
    second = roost.agents.publish(agent.id, config, model_provider_id=provider_id, based_on_version=1)
    assert roost.agents.versions(agent.id).first() == roost.agents.version(agent.id, 2) == second
    assert roost.agents.set_security(agent.id, allowed_origins=["*"]) == roost.agents.security(agent.id)
    assert roost.agents.grant_options().sandbox_releases
    assert "deploy" in [each.name for each in roost.agents.mcp_tools(mcp.url, vault_id=vault_id).tools]
    return agent.id


def conversation(roost, relay, model, agent_id, vault_id):
    @tool
    def recite() -> str:
        return "la" * 2000

    session = roost.sessions.create(
        agent_id,
        display_name="A",
        metadata={"job": "7"},
        vault_ids=[vault_id],
        session_token={"scopes": ["read"]},
    )
    token = session.tokens.create(ttl_seconds=60, scopes=["chat"])
    session.tokens.revoke(token.id)
    assert session.tokens.list(order="asc").first().scopes == ["read"]

    question = {"id": "sure", "prompt": "Sure?", "widget": "confirm"}
    model.reply(
        Call("mcp__crm__deploy", {"target": "a"}),
        Call("mcp__crm__picture", {}),
        Call("mcp__crm__get_weather", {"city": "la" * 2000}),
        Call("builtin__ask_user__ask", {"questions": [question]}),
        Call("client__app__recite", {}),
    )
    model.fail(401)
    model.reply("Done.")
    with session.serve(lease_secs=5) as app:
        app.set_tools(recite)
        waiting = session.run("Go", files=[session.attachments.upload(b"A", name="a.txt")])
        assert roost.sessions.count_waiting() == 1
        info = session.update(display_name="Tour")
        filters = {"created_by": info.created_by.user_id, "search": "Tour", "metadata": {"job": "7"}}
        assert roost.sessions.list(agent_id=agent_id, state="waiting", **filters).all() == [session.info()]
        assert {item.event.seq for item in roost.inbox()} == {
            ask.seq for ask in waiting.approvals + waiting.forms
        }
        edited = session.allow(waiting.approvals[0].call_id, arguments={"target": "b"}, for_session=True)
        [allowance] = session.allowances()
        assert (edited.arguments, allowance.tool) == ({"target": "b"}, "deploy")
        session.revoke_allowance(allowance.id)
        session.decline(waiting.forms[0].call_id)
        next(event for event in session.stream() if event.type == "run_failed")
        session.retry(waiting.run_id)
        assert (reply := session.wait()).text == "Done."
        assert session.request(reply.event.seq).body == model.requests[-1].body
        assert b"> Done." in session.export("markdown").read()
        assert session.cancel().run_id is None
        assert session.usage(waiting.run_id).tokens.input_tokens > 0
        relay.wait_for("/ping")
    return session


def webhooks(roost, webhook):
    [delivery] = roost.webhooks.deliveries(webhook.id, status="pending")
    assert roost.webhooks.resend(webhook.id, delivery.id).notice.type == "run.failed"
    assert roost.webhooks.take_over(webhook.id).owner
    changes = {"url": webhook.url, "events": ["run.completed"], "display_name": "B", "enabled": False}
    changed = roost.webhooks.update(webhook.id, **changes)
    assert roost.webhooks.list().all() == [changed] == [roost.webhooks.get(webhook.id)]
    roost.webhooks.delete(webhook.id)


def rewinding(roost, model, agent_id, vault_id):
    limits = {"tokens": 10**9, "cost": 10**9, "model_calls": 1000}
    rate = roost.rates.set(free(model))
    session = roost.sessions.create(agent_id, budget=limits)
    for _ in range(3):
        model.reply("こんにちは。")
    reply = session.run("Hi")
    replay = session.replay(agent_version=1, budget=limits)
    assert replay.comparison(wait=True).steps[0].replayed.text == reply.text
    named = {"display_name": "B", "metadata": {}, "session_token": {"scopes": ["read"]}, "budget": limits}
    fork = session.fork(3, text="Hello", agent_version=2, vault_ids=[vault_id], **named)
    assert (fork.wait().text, fork.info().forked_from) == (reply.text, session.id)
    assert session.set_budget(**limits) == session.budget()
    roost.rates.delete(rate.id)
    assert roost.workspaces.set_budget(roost.workspace_id, **limits) == roost.workspaces.budget(
        roost.workspace_id
    )
    eventually(lambda: {hit.session_id for hit in roost.search("こんにちは")} == {session.id, fork.id})
    for each in (session, replay, fork):
        each.delete()


def files(roost, session):
    log = session.events().all()
    [attached] = next(event.attachments for event in log if isinstance(event, events.MessageUser))
    assert session.attachments.download(attached.id).read() == b"A"
    assert roost.download(session.attachments.link(attached.id)).read() == b"A"
    results = [event for event in log if isinstance(event, events.ToolResult)]
    [image] = [block.data for result in results for block in result.content if block.type == "image"]
    assert session.image(image.sha256).read() == PICTURE
    assert b"la" * 2000 in session.result(next(each.call_id for each in results if each.kept)).read()

    path = "in/100% 売上?#.csv"
    assert session.volume.upload("tmp", path, b"a,b").bytes == 3
    assert [each.path for each in session.volume.list("tmp", "in", depth="children")] == [path]
    assert [each.path for each in session.volume.list("tmp")][:2] == ["in", path]
    assert session.volume.download("tmp", path).read() == b"a,b"
    assert roost.download(session.volume.link("tmp", path)).read() == b"a,b"
    session.volume.delete("tmp", path)
    session.volume.clear()
    assert session.volume.info().bytes == 0

    assert [(each.name, each.status) for each in session.sandboxes.list()] == [("box", "dormant")]
    for order in (session.sandboxes.suspend, session.sandboxes.retire):
        with pytest.raises(Conflict):
            order("box")
    for ask in (session.sandboxes.link, session.sandboxes.delete_archive):
        with pytest.raises(NotFound, match="archive"):
            ask("box")


def records(roost, session):
    rate = roost.rates.set({"kind": "sandbox_runtime", "class": "standard", "per_hour": 1})
    assert [roost.rates.set(rate.terms)] == roost.rates.list().all()
    assert rate.terms.sandbox_class == roost.rates.list().first().terms.sandbox_class == "standard"
    roost.rates.delete(roost.rates.list().first().id)
    for scope in (roost.workspace_id, None):
        assert (
            roost.usage.list(scope, metadata={"job": "7"}, **SPAN).first().resource.session_id == session.id
        )
        report = roost.usage.report(scope, bucket_width="1h", group_by=("kind", "session_id"), **SPAN)
        assert {"llm_tokens", "harness_runtime"} <= {
            row.kind for row in report.items if row.session_id == session.id
        }
    found = roost.audit.list(
        since=NOW - HOUR,
        until=NOW + 3 * HOUR,
        category="session",
        action="session_created",
        result="success",
        actor_id=roost.me.info().user.id,
        workspace_id=roost.workspace_id,
        subject=session.id,
    )
    assert len(found.all()) == 1


def deletions(roost, session, agent_id, provider_id, vault_id):
    session.delete()
    assert roost.sessions.list().all() == []
    for kind, own_id in (
        (roost.agents, agent_id),
        (roost.providers, provider_id),
        (roost.vaults, vault_id),
        (roost.workspaces, roost.workspace_id),
    ):
        kind.delete(own_id)
        with pytest.raises(NotFound):
            kind.get(own_id)
