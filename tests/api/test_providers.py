import pytest

from roost.models.providers import ensure_embedded
from roost.security.keys import KEY_FILE
from support.client import error, ok
from support.tenants import other_workspace, transaction

NEW = {"format": "openai_chat", "display_name": "Mine", "base_url": "https://api.example/v1"}
SECRET = "sk-very-secret"


def create(client, **fields):
    return client.post("/v1/model-providers", json=NEW | fields)


@pytest.mark.both_databases
@pytest.mark.parametrize("key", [{"api_key": SECRET}, {"auth": {"type": "api_key", "api_key": SECRET}}])
def test_a_provider_reads_back_without_its_key(roost, key):
    client = other_workspace(roost)

    provider = ok(create(client, **key), 201)

    path = f"/v1/model-providers/{provider['id']}"
    assert provider == NEW | {
        "id": provider["id"],
        "type": "byok",
        "workspace_id": client.workspace_id,
        "description": "",
        "auth": {"type": "api_key"},
        "created_at": provider["created_at"],
        "updated_at": provider["created_at"],
    }
    assert ok(client.get(path)) == provider
    assert ok(client.get("/v1/model-providers?type=byok"))["items"] == [provider]
    ok(client.delete(path), 204)
    error(client.get(path), 404)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "api_key: is required"),
        ({"api_key": SECRET, "auth": {"type": "api_key", "api_key": SECRET}}, "not both"),
        ({"api_key": " \n"}, "api_key: "),
        ({"api_key": f"{SECRET}\r\nX-Other: 1"}, "api_key: must be one line of printable ASCII"),
        ({"api_key": f"{SECRET}…"}, "api_key: must be one line of printable ASCII"),
        ({"api_key": SECRET * 2000}, "api_key: "),
        ({"api_key": [SECRET]}, "api_key: "),
        ({"auth": SECRET}, "auth: must be an object"),
        ({"auth": {"type": SECRET}}, "auth: 'type' must be one of"),
        ({"auth": {"type": "aws_web_identity", "role_arn": "a"}}, 'does not support "aws_web_identity"'),
        ({"api_key": SECRET, "format": "gemini"}, "format: "),
        ({"api_key": "k", "base_url": "api.example"}, "base_url: "),
        ({"api_key": "k", "base_url": f"https://u:{SECRET}@api.example"}, "base_url: "),
        (
            {"api_key": "k", "base_url": f"https://api.example#key={SECRET}"},
            "base_url: must have no fragment",
        ),
        ({"api_key": "k", "base_url": "http://api.example"}, "--allow-private"),
        ({"api_key": "k", "base_url": "https://127.0.0.2"}, "--allow-private"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_provider_is_refused_without_quoting_its_key(roost, fields, message):
    refused = error(create(roost, **fields), 400)["message"]

    assert message in refused
    assert SECRET not in refused


def test_a_key_and_a_url_work_as_they_are_pasted(roost, model):
    pasted = {"api_key": f" {model.api_key}\r\n", "base_url": f"{model.base_url('anthropic')}/ "}
    model.reply("Hello")

    assert roost.chat(model, provider=roost.provider(model, **pasted)).ask("Hi") == "Hello"


@pytest.mark.both_databases
def test_a_patch_changes_only_what_it_gives(roost, model):
    provider = roost.provider(model, api_key="an old key", description="Kept")
    path = f"/v1/model-providers/{provider['id']}"

    ok(roost.patch(path, json={"api_key": model.api_key}))
    changed = ok(roost.patch(path, json={"display_name": "New", "description": None, "api_key": None}))

    assert changed == provider | {"display_name": "New", "updated_at": changed["updated_at"]}
    assert ok(roost.patch(path, json={})) == changed
    model.reply("Hello")
    assert roost.chat(model, provider=provider).ask("Hi") == "Hello"


def test_a_stored_key_is_never_sent_to_a_new_address(roost):
    path = f"/v1/model-providers/{ok(create(roost, api_key=SECRET))['id']}"

    for url in ("https://other.example/v1", "https://api.example:8443/v1", "https://api.example/V1"):
        assert "api_key" in error(roost.patch(path, json={"base_url": url}), 400)["message"]
    same = ok(roost.patch(path, json={"base_url": "https://API.example:443/v1/"}))
    moved = ok(roost.patch(path, json={"base_url": "https://other.example", "api_key": "k"}))

    assert (same["base_url"], moved["base_url"]) == (NEW["base_url"], "https://other.example")
    error(roost.patch(path, json={"base_url": "https://127.0.0.2", "api_key": "k"}), 400)


def test_there_is_no_workload_identity(roost):
    assert "api_key" in error(roost.get("/v1/workload-identity"), 404)["message"]


def test_the_embedded_model_is_offered_to_every_workspace_and_none_can_change_it(own_roost):
    roost = own_roost()
    with transaction(roost) as tx:
        provider_id = ensure_embedded(tx, "old")
        assert ensure_embedded(tx, "small") == provider_id
    client, path = other_workspace(roost), f"/v1/model-providers/{provider_id}"
    own, platform = ok(create(client, api_key="k")), ok(client.get(path))

    assert (platform["type"], [each["model"] for each in platform["models"]]) == ("platform", ["small"])
    for query, listed in {"": [own, platform], "type=byok": [own], "type=platform": [platform]}.items():
        assert ok(client.get(f"/v1/model-providers?{query}"))["items"] == listed
    error(client.patch(path, json={"display_name": "Mine"}), 403)
    error(client.delete(path), 403)

    versions = f"/v1/agents/{ok(client.post('/v1/agents', json={'name': 'a'}))['id']}/versions"
    for name, status in {"old": 400, "small": 201}.items():
        model = {"format": "openai_chat", "model": name, "max_tokens": 1, "context_window": 2}
        answer = client.post(versions, json={"model_provider_id": platform["id"], "model": model})
        assert answer.status_code == status


@pytest.mark.one_server("a node has no key file")
def test_the_server_starts_only_with_the_key_that_its_secrets_are_under(own_roost, model):
    roost = own_roost()
    session, key_file = roost.chat(model), roost.data / KEY_FILE
    roost.stop()
    original = key_file.read_text()

    key_file.unlink()
    missing = roost.command("serve", "--port", 0, check=False)
    roost.environment["ROOST_SECRET_KEY"] = "not the original key"
    wrong = roost.command("serve", "--port", 0, check=False)

    for stopped, cause in ((missing, "is missing"), (wrong, "is not the one")):
        assert stopped.returncode != 0
        assert cause in " ".join(stopped.stderr.split())
        assert "Traceback" not in stopped.stderr
    roost.environment["ROOST_SECRET_KEY"] = original
    roost.start()
    model.reply("Hello")
    assert session.ask("Hi") == "Hello"
