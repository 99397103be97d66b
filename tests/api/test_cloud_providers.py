"""Azure, Bedrock and Vertex AI. Requests are compared with those of the vendors' own clients."""

import json

import anthropic
import openai
import pytest

from support.certificates import certificate_with_key
from support.client import error, ok
from support.clouds import (
    AWS_ID,
    AWS_SECRET,
    AWS_SESSION,
    CLIENT_SECRET,
    KEY,
    PROJECT,
    SERVICE_ACCOUNT,
    Cloud,
    exception,
    framed,
)

AWS = {
    "type": "aws_access_key",
    "access_key_id": AWS_ID,
    "secret_access_key": AWS_SECRET,
    "session_token": AWS_SESSION,
    "region": "us-east-1",
}
GOOGLE = {"type": "google_service_account", "service_account": SERVICE_ACCOUNT}
ENTRA = {
    "type": "azure_client_secret",
    "tenant_id": "acme",
    "client_id": "app",
    "client_secret": CLIENT_SECRET,
}
OWN = {"type": "server_identity"}
HI = [{"role": "user", "content": "Hi"}]
SDK_VERSION = {"anthropic-version": anthropic.Anthropic(api_key="none").default_headers["anthropic-version"]}
VERSION = "api-version=2025-04-01-preview"


@pytest.fixture
def cloud(model):
    with Cloud(model) as stand_in:
        yield stand_in


def trial(roost, format, **fields):
    return ok(roost.post("/v1/model-provider-trials", json={"format": format, **fields}))


def working(roost, model, format, **fields):
    """A provider that has passed the trial and the connection test, and a session that has used it."""
    tried = trial(roost, format, **fields)
    provider = roost.provider(model, format, **{"api_key": None} | fields)
    assert tried["problem"] is None
    assert ok(roost.get(f"/v1/model-providers/{provider['id']}/models")) == tried
    session = roost.chat(model, format, provider=provider)
    model.reply("こんにちは")
    assert session.ask("Hi") == "こんにちは"
    return provider, session


def ask_claude(client, model, **more):
    model.reply("Hello")
    with client, client.messages.stream(model=model.name, max_tokens=9, messages=HI, **more) as stream:
        assert stream.get_final_text() == "Hello"


def assert_last_two_alike(cloud, *headers):
    def outline(call):
        fields = ("model", "stream", "anthropic_version", "anthropic_beta")
        return call.path, call.query, [*map(call.body.get, fields)], [*map(call.headers.get, headers)]

    assert outline(cloud.calls[-2]) == outline(cloud.calls[-1])


@pytest.mark.parametrize(
    ("format", "path"),
    [
        ("openai_chat", "/openai/deployments/scripted-model"),
        ("openai_chat", "/openai/deployments/scripted-model/chat/completions"),
        ("openai_chat", ""),
        ("openai_responses", "/openai/deployments/scripted-model"),
        ("openai_responses", "/openai/responses"),
    ],
)
def test_azure_takes_a_key_and_any_url_that_its_portal_gives(roost, model, cloud, format, path):
    url = f"{cloud.origin}{path}?{VERSION}"
    provider, _ = working(roost, model, format, base_url=url, api_key=KEY)

    model.reply("Hello")
    with openai.AzureOpenAI(azure_endpoint=cloud.origin, api_version=VERSION[12:], api_key=KEY) as sdk:
        if format == "openai_chat":
            list(sdk.chat.completions.create(model=model.name, messages=HI, stream=True))
        else:
            list(sdk.responses.create(model=model.name, input="Hi", stream=True))
    assert_last_two_alike(cloud, "api-key")
    assert provider["base_url"] == url


def test_the_trial_names_azures_deployment_or_what_is_wrong(roost, cloud):
    def tried(path, key=KEY):
        return trial(roost, "openai_chat", base_url=f"{cloud.origin}{path}?{VERSION}", api_key=key)

    assert [each["model"] for each in tried("/openai/deployments/scripted-model")["models"]] == [
        "scripted-model"
    ]
    assert 'no deployment named "other"' in tried("/openai/deployments/other")["problem"]["message"]
    assert "no such API" in tried("/wrong")["problem"]["message"]
    assert tried("", "wrong")["problem"]["code"] == "key_refused"


@pytest.mark.parametrize(
    ("name", "given", "theirs"),
    [
        (
            "arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-v1:0",
            {"auth": AWS},
            {"aws_access_key": AWS_ID, "aws_secret_key": AWS_SECRET, "aws_session_token": AWS_SESSION},
        ),
        ("us.anthropic.claude-v1:0", {"api_key": KEY, "cloud": "bedrock"}, {"api_key": KEY}),
    ],
    ids=["signed", "api_key"],
)
def test_bedrock_is_called_as_anthropics_client_calls_it(roost, model, cloud, name, given, theirs):
    model.name, betas = name, {"anthropic-beta": "one, two"}
    provider, _ = working(
        roost, model, "anthropic", base_url=cloud.origin, headers=betas | SDK_VERSION, **given
    )

    sdk = anthropic.AnthropicBedrock(base_url=cloud.origin, aws_region="us-east-1", **theirs)
    ask_claude(sdk, model, extra_headers=betas)
    assert_last_two_alike(cloud, "x-amz-security-token", "x-api-key", "anthropic-beta")
    assert not any(secret in str(provider) for secret in (AWS_SECRET, AWS_SESSION, KEY))


@pytest.mark.parametrize(
    ("format", "path"),
    [("anthropic", "/anthropic"), ("openai_chat", "?team=a%20b/c"), ("openai_responses", "")],
)
def test_bedrocks_other_apis_are_signed_too(roost, model, cloud, format, path):
    provider, _ = working(roost, model, format, base_url=cloud.origin + path, auth=AWS)

    assert provider["auth"] == {"type": "aws_access_key", "access_key_id": AWS_ID, "region": "us-east-1"}


def test_bedrocks_failures_are_understood(roost, model, cloud):
    provider, session = working(roost, model, "anthropic", base_url=cloud.origin, auth=AWS)
    assert cloud.calls[-1].body["anthropic_version"] == "bedrock-2023-05-31"
    throttled = exception("throttlingException", "Too many tokens, please wait.")
    cloud.answers += [framed(throttled), framed(throttled[:-1] + b"?"), framed(throttled[:20])]
    model.reply("Hello")
    assert session.ask("Hi") == "Hello"

    cloud.answers.append(framed(exception("validationException", "Not like that.")))
    assert "Not like that." in str(session.ask_and_fail("Hi"))

    path = f"/v1/model-providers/{provider['id']}"
    assert (
        ok(roost.post(f"{path}/greetings", json={"model": "other"}))["failure"]["code"] == "model_not_found"
    )
    ok(roost.patch(path, json={"auth": AWS | {"secret_access_key": "another-secret"}}))
    problem = ok(roost.get(f"{path}/models"))["problem"]
    assert problem["code"] == "key_refused"
    assert "refused its credentials" in problem["message"]
    assert AWS_SESSION not in problem["message"]


def test_vertex_and_entra_tokens_are_fetched_once_and_again_when_revoked(own_roost, model, cloud, tmp_path):
    (certificate := tmp_path / "localhost.pem").write_bytes(certificate_with_key("localhost"))
    with Cloud(model, certificate) as entra:
        entra.tokens = cloud.tokens
        roost = own_roost(
            google_token_url=f"{cloud.origin}/token",
            azure_authority_url=entra.origin,
            allow_private="127.0.0.1 localhost",
            env={"SSL_CERT_FILE": certificate},
        )
        working(roost, model, "openai_chat", base_url=cloud.origin + PROJECT, auth=GOOGLE)
        model.name = "claude-sonnet@20260101"
        vertex, session = working(roost, model, "anthropic", base_url=cloud.origin + PROJECT, auth=GOOGLE)
        assert cloud.calls[-1].body["anthropic_version"] == "vertex-2023-10-16"
        ok(roost.patch(f"/v1/model-providers/{vertex['id']}", json={"headers": SDK_VERSION}))
        model.reply("Hello")
        session.ask("Hi")
        place = {"base_url": f"{cloud.origin}/v1", "project_id": "acme", "region": "us-east5"}
        ask_claude(anthropic.AnthropicVertex(**place, access_token="bearer-token-1"), model)
        assert_last_two_alike(cloud, "authorization", "x-api-key")
        assert [each["scope"] for each in cloud.token_requests] == [
            "https://www.googleapis.com/auth/cloud-platform"
        ]
        assert vertex["auth"] == {"type": GOOGLE["type"], "client_email": SERVICE_ACCOUNT["client_email"]}

        cloud.tokens.clear()
        model.reply("Hello")
        assert session.ask("Hi") == "Hello"
        assert len(cloud.token_requests) == 2

        for format in ("anthropic", "openai_responses"):
            azure, _ = working(roost, model, format, base_url=cloud.origin, auth=ENTRA)
        assert [each["scope"] for each in entra.token_requests] == [
            "https://cognitiveservices.azure.com/.default"
        ]
        assert azure["auth"] == {"type": ENTRA["type"], "tenant_id": "acme", "client_id": "app"}

        stranger = GOOGLE | {"service_account": SERVICE_ACCOUNT | {"client_email": "other@acme.example"}}
        for path, auth in ((PROJECT, stranger), ("", ENTRA | {"client_secret": "another-secret"})):
            problem = trial(roost, "anthropic", base_url=cloud.origin + path, auth=auth)["problem"]
            assert problem["code"] == "key_refused"
            assert "No such account" in problem["message"]
    assert not any(
        secret in str(roost.output) for secret in (CLIENT_SECRET, "another-secret", "bearer-token")
    )


def test_token_requests_pass_the_guard(own_roost, model, cloud):
    with Cloud(model) as unlisted:
        roost = own_roost(
            allow_private=f"127.0.0.1:{cloud.port}",
            google_token_url=f"{unlisted.origin}/token",
            azure_authority_url=f"https://127.0.0.1:{unlisted.port}",
        )
        for path, auth in ((PROJECT, GOOGLE), ("", ENTRA)):
            problem = trial(roost, "anthropic", base_url=cloud.origin + path, auth=auth)["problem"]
            assert f"--allow-private 127.0.0.1:{unlisted.port}" in problem["message"]
        assert unlisted.token_requests == cloud.calls == []


@pytest.mark.one_server("it restarts the server with another setting")
def test_the_servers_identity_goes_only_where_the_operator_allows(own_roost, model, cloud, tmp_path):
    key_file = tmp_path / "account.json"
    key_file.write_text(json.dumps(SERVICE_ACCOUNT | {"token_uri": f"{cloud.origin}/token"}))
    # Each library is pointed at a stand-in, and kept from the machine's files and metadata address.
    identities = {
        "AWS_ACCESS_KEY_ID": AWS_ID,
        "AWS_SECRET_ACCESS_KEY": AWS_SECRET,
        "AWS_CONFIG_FILE": tmp_path / "none",
        "AWS_SHARED_CREDENTIALS_FILE": tmp_path / "none",
        "AWS_EC2_METADATA_DISABLED": "true",
        "GOOGLE_APPLICATION_CREDENTIALS": key_file,
        "GCE_METADATA_HOST": f"127.0.0.1:{cloud.port}",
        "AZURE_TOKEN_CREDENTIALS": "ManagedIdentityCredential",
        "IDENTITY_ENDPOINT": f"{cloud.origin}/identity/token",
        "IDENTITY_HEADER": CLIENT_SECRET,
        "no_proxy": "127.0.0.1",
    }
    roost = own_roost(server_identity_urls=f"{cloud.origin} {cloud.origin}{PROJECT}/", env=identities)

    aws = OWN | {"region": "us-east-1"}
    working(roost, model, "anthropic", base_url=cloud.origin, cloud="bedrock", auth=aws)
    working(roost, model, "anthropic", base_url=cloud.origin + PROJECT, cloud="vertex", auth=OWN)
    _, session = working(roost, model, "openai_chat", base_url=f"{cloud.origin}?{VERSION}", auth=OWN)
    elsewhere = {"format": "anthropic", "base_url": f"{cloud.origin}/other", "cloud": "azure", "auth": OWN}
    error(roost.post("/v1/model-provider-trials", json=elsewhere), 400)

    roost.stop()
    del roost.environment["ROOST_SERVER_IDENTITY_URLS"]
    roost.start()
    calls = len(cloud.calls)
    assert "ROOST_SERVER_IDENTITY_URLS" in str(session.ask_and_fail("Hi"))
    assert len(cloud.calls) == calls


def account(**fields):
    return {"auth": GOOGLE | {"service_account": SERVICE_ACCOUNT | fields}}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"auth": OWN, "cloud": "vertex"}, "only if ROOST_SERVER_IDENTITY_URLS lists"),
        ({"auth": OWN}, "cloud: is required"),
        (account(type="external_account"), "service_account.type: "),
        (account(credential_source={"file": "token.txt"}), "credential_source: is not a known field"),
        (account(token_uri="http://127.0.0.1/token"), "service_account.token_uri: "),
        (account(universe_domain="acme.example"), "service_account.universe_domain: "),
        (account(private_key="key.pem"), "must be an RSA private key"),
        ({"auth": GOOGLE, "base_url": "https://api.example/v1"}, "/projects/PROJECT/locations/LOCATION"),
        ({"auth": ENTRA | {"tenant_id": "acme/other"}}, "auth.tenant_id: "),
        ({"auth": AWS | {"region": None}}, "auth.region: is required"),
        ({"auth": AWS, "cloud": "azure"}, 'cloud: is for "azure"'),
        ({"auth": AWS, "base_url": "https://acme.openai.azure.com"}, 'auth: is for "bedrock"'),
        ({"auth": AWS, "headers": {"Authorization": "x"}}, 'must not hold "authorization"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_credentials_that_cannot_or_must_not_work_are_not_saved(roost, fields, message):
    new = {"format": "anthropic", "display_name": "Mine", "base_url": f"https://api.example{PROJECT}"}

    assert message in error(roost.post("/v1/model-providers", json=new | fields), 400)["message"]
