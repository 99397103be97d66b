"""The presets for hosted providers, and extra headers. No preset's own address is ever requested."""

import json
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from support.browser import button, choose, dialog, row_action, visit_new_workspace
from support.client import ok
from support.clouds import AWS_ID, AWS_SECRET, KEY, SERVICE_ACCOUNT, Cloud


@pytest.fixture
def cloud(model):
    with Cloud(model) as stand_in:
        yield stand_in


def pick(page, kind):
    page.get_by_role("radiogroup").get_by_text(kind, exact=True).click()


def fill(page, fields):
    for label, text in fields.items():
        page.get_by_role("textbox", name=label, exact=True).fill(text)


def test_each_preset_makes_its_address_format_and_credentials(page, roost):
    busy = {"models": [], "problem": {"code": "unavailable", "message": "Busy.", "allow_private": None}}
    page.route("**/v1/model-provider-trials", lambda route: route.fulfill(json=busy))
    visit_new_workspace(page, roost, "/sessions/new")

    def tried(fields):
        fill(page, fields)
        with page.expect_request("**/v1/model-provider-trials") as trial:
            button(page, "Connect").click()
        return trial.value.post_data_json

    for kind, url in (
        ("Gemini", "https://generativelanguage.googleapis.com/v1beta/openai"),
        ("OpenRouter", "https://openrouter.ai/api/v1"),
    ):
        pick(page, kind)
        assert tried({"API key": kind}) == {"format": "openai_chat", "base_url": url, "api_key": kind}

    pick(page, "Azure")
    choose(page, "Authentication", "Microsoft Entra ID app")
    url = "https://acme.openai.azure.com"
    assert tried({"Base URL": url, "Tenant ID": "t", "Client ID": "c", "Client secret": "s"}) == {
        "format": "openai_responses",
        "base_url": url,
        "cloud": "azure",
        "auth": {"type": "azure_client_secret", "tenant_id": "t", "client_id": "c", "client_secret": "s"},
    }

    pick(page, "Amazon Bedrock")
    choose(page, "Authentication", "The server's own identity")
    assert tried({"Region": "ap-northeast-1"}) == {
        "format": "anthropic",
        "base_url": "https://bedrock-runtime.ap-northeast-1.amazonaws.com",
        "cloud": "bedrock",
        "auth": {"type": "server_identity"},
    }

    pick(page, "Vertex AI")
    fill(page, {"Key file (JSON)": '{"type": "authorized_user"}'})
    button(page, "Connect").click()
    expect(page.get_by_text("Give the whole of a service account's JSON key file.")).to_be_visible()
    key = {"name": "key.json", "mimeType": "application/json", "buffer": json.dumps(SERVICE_ACCOUNT).encode()}
    page.locator("input[type=file]").set_input_files(key)
    expect(page.get_by_label("Project ID")).to_have_value("acme")
    assert tried({"Region": "us-east5"}) == {
        "format": "anthropic",
        "base_url": "https://us-east5-aiplatform.googleapis.com/v1/projects/acme/locations/us-east5",
        "cloud": "vertex",
        "auth": {"type": "google_service_account", "service_account": SERVICE_ACCOUNT},
    }


def test_bedrock_and_azure_are_connected_and_a_key_is_replaced(page, roost, model, cloud):
    client = visit_new_workspace(page, roost, "/settings/providers")
    button(page, "Add a provider").click()
    pick(page, "Amazon Bedrock")
    page.get_by_text("Use a private endpoint").click()
    keys = {"Access key ID": AWS_ID, "Secret access key": "mistyped"}
    fill(page, {"Region": "us-east-1", "Base URL": cloud.origin, **keys})
    button(page, "Connect").click()
    button(page, "Save anyway").click()
    row_action(page, "Amazon Bedrock", "Replace the key")
    fill(page, {"Secret access key": AWS_SECRET})
    button(page, "Save").click()

    row_action(page, "Amazon Bedrock", "Test the connection")
    expect(dialog(page)).to_contain_text("Type a model's ID")
    page.get_by_role("combobox", name="Model").fill(model.name)
    model.reply("OK")
    button(page, "Send a test message").click()
    expect(dialog(page)).to_contain_text(f"{model.name} answered")
    button(page, "Done").click()

    button(page, "Add a provider").click()
    pick(page, "Azure")
    deployment = f"{cloud.origin}/openai/deployments/{model.name}"
    fill(page, {"Base URL": f"{deployment}/chat/completions?api-version=2024-10-21", "API key": KEY})
    button(page, "Connect").click()
    expect(dialog(page)).to_be_hidden()
    saved = {each["display_name"]: each for each in ok(client.get("/v1/model-providers"))["items"]}
    assert saved["Azure"]["format"] == "openai_chat"
    assert saved["Azure"]["base_url"] == f"{deployment}?api-version=2024-10-21"


def test_headers_are_added_shown_by_name_kept_with_a_new_key_and_removed(page, roost, model):
    url = model.base_url("openai_chat")
    name = urlsplit(url).netloc
    client = visit_new_workspace(page, roost, "/settings/providers")

    def header_sent():
        [provider] = ok(client.get("/v1/model-providers?type=byok"))["items"]
        model.reply("OK")
        ok(client.post(f"/v1/model-providers/{provider['id']}/greetings", json={"model": model.name}))
        return model.requests[-1].headers.get("x-team")

    button(page, "Add a provider").click()
    expect(dialog(page)).to_contain_text("anthropic-workspace-id")
    pick(page, "Other")
    button(page, "Add header").click()
    fill(page, {"Base URL": url, "API key": model.api_key, "Header name": "X-Team", "Value": "team-secret"})
    button(page, "Connect").click()
    expect(page.get_by_text("Headers: x-team")).to_be_visible()

    row_action(page, name, "Replace the key")
    fill(page, {"API key": model.api_key})
    button(page, "Save").click()
    expect(page.get_by_text("Saved. Test the connection")).to_be_visible()
    assert header_sent() == "team-secret"

    row_action(page, name, "Extra headers")
    expect(page.get_by_label("Header name")).to_have_value("x-team")
    expect(page.get_by_label("Value")).to_have_value("")
    button(page, "Remove header").click()
    button(page, "Save").click()
    expect(dialog(page)).to_be_hidden()
    assert header_sent() is None
