"""The manual's request bodies and configs, sent to a server, and its samples of what a server sends."""

import json

import pytest

from roost.testing import Call
from support.client import Session, grant, ok, text_of
from support.functions import Guest
from support.manual import filled, runs
from support.oauth_server import query_of


@pytest.fixture
def tools_of(roost, model):
    """The tools that an agent with this config offers its model."""

    def offered(**config):
        model.reply("Hello.")
        roost.chat(model, **config).ask("Hi")
        return model.requests[-1].tools

    return offered


@runs("guides/agents.md#the-config json")
def test_the_config_is_published_and_its_policy_holds(sample, roost, model, mcp):
    ours = {"0199…": roost.provider(model)["id"], "…": model.name, "https://mcp.example.com/mcp": mcp.url}
    agent = ok(roost.post("/v1/agents", json={"name": "Ops"}))
    ok(roost.post(f"/v1/agents/{agent['id']}/versions", json=json.loads(filled(sample, ours))), 201)
    model.reply(Call("mcp__ops__deploy", {"target": "staging"}))
    session = roost.session(agent)
    session.send("Deploy.")
    assert session.wait("approval_requested")["tool"] == "deploy"


@runs("guides/agents.md#fall-back-to-another-model json")
def test_the_fallback_answers_when_the_first_provider_is_gone(sample, roost, model):
    ours = {"0199…": roost.provider(model, "openai_responses")["id"], "…": model.name}
    gone = roost.provider(model)
    session = roost.session(roost.agent(model, provider=gone, **json.loads(filled(sample, ours))))
    ok(roost.delete(f"/v1/model-providers/{gone['id']}"))
    model.reply("Hello.")
    session.ask("Hi")
    assert session.events("message_assistant")[0]["fallback"]["index"] == 0


@runs("guides/mcp.md#policies json")
def test_a_denied_tool_is_not_offered(sample, mcp, tools_of):
    ours = {"https://crm.example.com/mcp": mcp.url, '"find"': '"get_weather"', '"delete"': '"deploy"'}
    offered = tools_of(mcp=[json.loads(filled(sample, ours))])
    assert "mcp__crm__get_weather" in offered
    assert "mcp__crm__deploy" not in offered


@runs("guides/approvals.md#approve-tool-calls json")
def test_a_small_refund_needs_no_approval_and_a_large_one_does(sample, roost, model, shop):
    granted = json.loads(filled(sample, {"https://shop.example.com/mcp": shop.url}))
    model.reply(*(Call("mcp__shop__refund", {"yen": yen}) for yen in (10_000, 10_001)))
    session = roost.chat(model, mcp=[granted])

    session.send("Refund both.")

    assert session.wait("approval_requested")["arguments"] == {"yen": 10_001}
    assert text_of(session.wait("tool_result")) == "Refunded 10000."


@runs("guides/files.md#let-the-agent-work-on-them json")
def test_the_platform_packages_are_granted(sample, tools_of):
    assert {"fn__files__read", "fn__python__run"} <= set(tools_of(**json.loads(sample)))


@runs("guides/sandboxes.md#let-an-agent-run-commands json")
def test_a_sandbox_is_granted(sample, tools_of):
    assert "sandbox__box__exec" in tools_of(**json.loads(f"{{{sample}}}"))


@runs("guides/functions.md#grant-it json")
def test_a_function_is_granted(sample, roost, tools_of):
    granted = json.loads(filled(sample, {"FUNCTION_ID": Guest(roost).source["function_id"]}))
    assert any(name.startswith("fn__github__") for name in tools_of(functions=[granted]))


@runs("guides/app-tools.md#without-the-python-client json")
def test_an_app_joins(sample, roost, model):
    session = roost.session(roost.starter)
    ok(roost.post(f"{session.path}/clients", json=json.loads(sample)))
    model.reply("Hello.")
    session.ask("Hi")
    assert "client__page__zoom" in model.requests[-1].tools


@runs("guides/forms.md#let-an-agent-ask-a-person json", "guides/forms.md#answer json")
def test_a_form_is_granted_and_answered(sample, roost, model):
    config, reply = map(json.loads, sample)
    questions = [
        {"id": "size", "prompt": "Size?", "widget": "select", "options": [{"label": "Large"}]},
        {"id": "note", "prompt": "A note?", "widget": "text", "required": False},
        {"id": "spot", "prompt": "Where?", "widget": "custom:map", "props": {"zoom": 3}},
    ]
    model.reply(Call("builtin__ask_user__ask", {"questions": questions}))
    model.reply("Thanks.")
    session = roost.chat(model, **config)
    session.send("Order one.")

    ok(roost.post(f"{session.path}/inputs/{session.wait('input_requested')['call_id']}", json=reply))

    assert "Large" in text_of(session.wait("tool_result"))
    session.wait("run_completed")


@runs("guides/vaults.md#send-an-api-key-or-basic http")
def test_an_api_key_is_sent_in_its_header(sample, roost, mcp):
    vault = ok(roost.post("/v1/vaults", json={"display_name": "Acme"}))["id"]
    ours = {"{vault_id}": vault, "https://wiki.example.com/mcp": mcp.url, "…": "the-key"}
    line, _, body = filled(sample, ours).partition("\n")
    ok(roost.http.request(*line.split(), json=json.loads(body)), 201)
    assert ok(roost.post("/v1/mcp-listings", json={"url": mcp.url, "vault_id": vault}))["tools"]
    assert {headers["x-api-key"] for _, headers in mcp.requests} == {"the-key"}


@runs("guides/vaults.md#give-tools-each-customers-credentials http", "guides/vaults.md#replace-a-secret http")
def test_a_session_sends_its_customers_token_and_then_the_new_one(sample, roost, model, mcp):
    new_vault, new_credential, new_session = sample[0].split("\n\n")

    def send(request, stand_ins):
        line, _, body = filled(request, stand_ins).partition("\n")
        return ok(roost.http.request(*line.split(), json=json.loads(body)))["id"]

    def token_sent():
        model.reply(Call("mcp__crm__get_weather", {"city": "Kyoto"}))
        model.reply("Sunny.")
        session.ask("Weather?")
        return [headers for method, headers in mcp.requests if method == "tools/call"][-1]["authorization"]

    vault = send(new_vault, {})
    ours = {"{vault_id}": vault, "https://crm.example.com/mcp": mcp.url, "…": "the-first-token"}
    credential = send(new_credential, ours)
    agent = roost.agent(model, mcp=[grant(mcp)])
    session = Session(roost, {"id": send(new_session, {'["…"]': json.dumps([vault]), "…": agent["id"]})})
    assert token_sent() == "Bearer the-first-token"

    send(sample[1], {"{vault_id}": vault, "{credential_id}": credential, "…": "the-second-token"})
    assert token_sent() == "Bearer the-second-token"


@runs("guides/vaults.md#connect-with-oauth json")
def test_an_oauth_connection_is_begun(sample, roost, crm):
    vault = ok(roost.post("/v1/vaults", json={"display_name": "Acme"}))
    body = json.loads(filled(sample, {"https://crm.example.com/mcp": crm.url}))
    started = ok(roost.post(f"/v1/vaults/{vault['id']}/credentials/oauth", json=body))
    assert query_of(started["authorization_url"])["redirect_uri"] == body["redirect_uri"]


@runs("guides/people.md#add-and-remove-people json")
def test_someone_is_invited(sample, roost):
    body = json.loads(filled(sample, {"…": roost.workspace_id}))
    assert "/join#token=" in ok(roost.as_user().post("/v1/organization/invitations", json=body))["link"]


@runs("guides/usage.md#prices json")
def test_a_rate_is_set(sample, roost):
    rate = ok(roost.as_user().put("/v1/organization/rates", json=json.loads(sample)))
    assert rate["terms"]["per_million_tokens"]["output"] == 60_000_000


@runs("guides/monitoring.md#logs json")
def test_a_request_is_logged_with_these_fields(sample, roost):
    request_id = roost.get("/v1/agents").headers["x-request-id"]
    logged = json.loads(roost.wait_for_output(rf".*{request_id}.*")[0])
    varying = dict.fromkeys(["time", "request_id", "client", "duration_ms"])
    assert logged.keys() == json.loads(sample).keys()
    assert logged | varying == json.loads(sample) | varying


@runs("reference/security.md#the-console text")
def test_the_console_has_this_policy(sample, roost, built_console):
    assert roost.get("/").headers["content-security-policy"].split() == sample.split()
