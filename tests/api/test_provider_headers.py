"""A provider's own headers, and the query of its base URL."""

import pytest
from starlette.responses import JSONResponse

from roost.client import Roost
from support.client import error, ok
from support.clouds import KEY, Cloud

SECRET = "gateway-secret-0123"
NEW = {"format": "anthropic", "display_name": "Mine", "base_url": "https://api.example", "api_key": "k"}


def audit_log(roost):
    return roost.as_user().get("/v1/organization/audit-logs?limit=20&order=desc").text


@pytest.mark.both_databases
def test_headers_are_sent_and_only_their_names_are_read_back(roost, model):
    provider = roost.provider(model, headers={"X-Gateway-Key": SECRET, "anthropic-beta": "one"})
    model.reply("Hello")

    assert roost.chat(model, provider=provider).ask("Hi") == "Hello"

    sent = model.requests[0].headers
    assert (sent["x-gateway-key"], sent["anthropic-beta"]) == (SECRET, "one")
    assert provider["header_names"] == ["x-gateway-key", "anthropic-beta"]
    assert "x-gateway-key" in audit_log(roost)
    assert SECRET not in roost.get(f"/v1/model-providers/{provider['id']}").text + audit_log(roost)


def test_a_key_without_a_workspace_is_told_which_header_to_add(roost, model):
    missing = "anthropic-workspace-id is required when authenticating with an identity-linked API key"
    model.rule = lambda request: None if "anthropic-workspace-id" in request.headers else missing
    provider = roost.provider(model)
    session = roost.chat(model, provider=provider)

    assert "headers, as anthropic-workspace-id" in str(session.ask_and_fail("Hi"))

    with Roost(roost.url, roost.api_key) as client:
        client.providers.update(provider["id"], headers={"anthropic-workspace-id": "wrkspc_01"})
        client.providers.update(provider["id"], api_key=model.api_key)
    model.reply("Hello")
    assert session.ask("Hi") == "Hello"


def test_stored_headers_never_go_to_a_new_address(roost, model):
    made = ok(roost.post("/v1/model-providers", json=NEW | {"headers": {"x-gateway-key": SECRET}}))
    path, move = f"/v1/model-providers/{made['id']}", {"base_url": model.base_url("anthropic")}
    move["api_key"] = model.api_key

    assert "needs headers" in error(roost.patch(path, json=move), 400)["message"]
    moved = ok(roost.patch(path, json=move | {"headers": {}}))

    model.reply("Hello")
    roost.chat(model, provider=moved).ask("Hi")
    assert "header_names" not in moved
    assert "x-gateway-key" not in model.requests[0].headers


@pytest.mark.parametrize(
    ("headers", "message"),
    [
        ({f"Authorization: {SECRET}": "x"}, "an HTTP header's name"),
        ({"x-a": f"{SECRET}\r\nx-b: 1"}, "one line"),
        ({"Host": SECRET}, 'must not hold "host"'),
        ({"Content-Length": "1"}, 'must not hold "content-length"'),
        ({"x-a": SECRET, "X-A": SECRET}, "twice"),
        ({f"x-{number}": SECRET for number in range(17)}, "at most 16"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_headers_are_refused_without_quoting_them(roost, headers, message):
    refused = error(roost.post("/v1/model-providers", json=NEW | {"headers": headers}), 400)["message"]

    assert message in refused
    assert SECRET not in refused


def test_a_query_is_sent_but_its_values_are_in_no_answer(roost, model):
    with Cloud(model) as gateway:
        address = f"{gateway.origin}/openai/v1"
        fields = {"base_url": f"{address}?code={SECRET}%2B%3D", "api_key": KEY}
        provider = roost.provider(model, "openai_chat", **fields, headers={"x-key": "Token header-secret"})
        path = f"/v1/model-providers/{provider['id']}"
        for url in (provider["base_url"], fields["base_url"]):
            assert ok(roost.patch(path, json={"base_url": url})) == provider
        echo = {"error": {"message": f"Bad {fields['base_url']} ({SECRET}+=) with header-secret"}}
        gateway.answers += [JSONResponse(echo, 400), JSONResponse(echo, 400)]

        failed = roost.chat(model, "openai_chat", provider=provider).ask_and_fail("Hi")
        tried = roost.post("/v1/model-provider-trials", json={"format": "openai_chat", **fields}).text

    assert provider["base_url"] == f"{address}?code=***"
    assert [call.query for call in gateway.calls] == [f"code={SECRET}%2B%3D"] * 2
    assert "code=[hidden] ([hidden]) with [hidden]" in str(failed)
    assert SECRET not in f"{failed} {tried} {audit_log(roost)} {roost.output}"
    masked = {"base_url": "https://other.example?code=***", "api_key": "k", "headers": {}}
    assert "real value" in error(roost.patch(path, json=masked), 400)["message"]


@pytest.mark.one_server("it restarts the server with another setting")
def test_a_key_in_the_query_of_model_url_is_not_shown_or_stored_and_can_be_changed(own_roost, model):
    with Cloud(model) as gateway:
        url = f"{gateway.origin}/openai/v1/chat/completions?code="
        roost = own_roost(model_url=url + "the-first-key", model=model.name, model_api_key=KEY)
        roost.stop()
        roost.environment["ROOST_MODEL_URL"] = url + SECRET
        roost.start()
        (starter,) = ok(roost.get("/v1/agents"))["items"]
        model.reply("Hello")

        assert roost.session(starter).ask("Hi") == "Hello"

    assert gateway.calls[-1].query == f"code={SECRET}"
    assert SECRET not in str(roost.output)
    assert not any(SECRET.encode() in file.read_bytes() for file in roost.data.glob("*.db*"))
