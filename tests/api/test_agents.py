from uuid import uuid4

import pytest

from support.client import error, grant, ok
from support.tenants import in_parallel, other_workspace

MODEL = {"format": "anthropic", "model": "m", "max_tokens": 2048, "context_window": 100_000}
DEFAULTS = {
    "system_prompt": None,
    "mcp": [],
    "skills": [],
    "sandboxes": [],
    "functions": [],
    "volume": {"data": {"type": "disabled"}},
    "attachments": {"type": "disabled"},
    "builtin": {"session_display_name": {"when": "never"}, "ask_user": None},
}


@pytest.fixture
def agent(roost):
    return "/v1/agents/" + ok(roost.post("/v1/agents", json={"name": "Helper"}), 201)["id"]


@pytest.fixture
def publish(roost, model, agent):
    usual = {"model_provider_id": roost.provider(model)["id"], "model": MODEL}
    return lambda **fields: roost.post(f"{agent}/versions", json=usual | fields)


@pytest.mark.both_databases
def test_an_agent_is_created_renamed_and_deleted(roost):
    created = ok(roost.post("/v1/agents", json={"name": "受付"}), 201)
    path = f"/v1/agents/{created['id']}"

    assert set(created) == {"id", "workspace_id", "name", "latest_version", "created_at"}
    assert created["created_at"].endswith("Z")
    assert ok(roost.get(path)) == created
    assert ok(roost.get(f"{path}/versions"))["items"] == []
    assert ok(roost.patch(path, json={"name": "案内"})) == ok(roost.get(path)) == created | {"name": "案内"}
    ok(roost.delete(path), 204)
    error(roost.get(path), 404)
    error(roost.delete(path), 404)


@pytest.mark.parametrize(("length", "status"), [(0, 400), (200, 201), (201, 400)])
def test_a_name_is_1_to_200_characters(roost, length, status):
    assert roost.post("/v1/agents", json={"name": "😀" * length}).status_code == status


@pytest.mark.both_databases
def test_deleting_an_agent_deletes_its_sessions_and_no_others(roost, model):
    doomed, kept = roost.chat(model), roost.chat(model)

    ok(roost.delete(f"/v1/agents/{doomed.created['agent_id']}"), 204)

    error(roost.get(doomed.path), 404)
    error(roost.as_token(doomed.created["session_token"]).get(doomed.path), 401)
    ok(roost.get(kept.path))


@pytest.mark.parametrize(
    ("format", "unset"),
    [
        ("anthropic", {"thinking": None, "effort": None}),
        ("openai_responses", {"reasoning_effort": None}),
        ("openai_chat", {}),
    ],
)
def test_a_version_reads_back_with_every_default_and_nothing_more(
    roost, model, agent, publish, format, unset
):
    provider_id, sent = roost.provider(model, format)["id"], MODEL | {"format": format}

    version = ok(publish(model_provider_id=provider_id, model=sent | {"image_input": None}), 201)

    assert set(version) == {"id", "agent_id", "version", "model_provider_id", "config", "created_at"}
    assert (version["version"], version["model_provider_id"]) == (1, provider_id)
    assert version["config"] == DEFAULTS | {"model": sent | {"image_input": "supported"} | unset}
    assert ok(roost.get(f"{agent}/versions"))["items"] == [version]
    assert ok(publish(model_provider_id=provider_id, **version["config"]))["config"] == version["config"]


@pytest.mark.both_databases
def test_a_config_keeps_any_character_and_the_order_of_its_lists(roost, agent, publish):
    prompt = "a\0b \u2028 \\u0000 😀 '\"\r\n"
    grants = [grant("https://b.example/mcp", "b", z="deny", a="allow"), grant("https://a.example/mcp", "a")]

    ok(publish(system_prompt=prompt, mcp=grants), 201)

    [stored] = ok(roost.get(f"{agent}/versions"))["items"]
    assert (stored["config"]["system_prompt"], stored["config"]["mcp"]) == (prompt, grants)


@pytest.mark.both_databases
def test_publishes_that_race_are_numbered_without_gap_or_repeat(roost, agent, publish):
    answers = in_parallel(lambda n: publish(model_provider_id=str(uuid4())) if n % 3 == 0 else publish(), 18)

    assert sorted(answer.json()["version"] for answer in answers if answer.is_success) == list(range(1, 13))
    listed = ok(roost.get(f"{agent}/versions"))["items"]
    assert [version["version"] for version in listed] == list(range(12, 0, -1))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"config": {}}, "config: is not a known field"),
        ({"mcp": None}, "mcp: Input should be a valid list"),
        ({"model": MODEL | {"seed": 1}}, "model.seed: is not a known field"),
        ({"model": MODEL | {"max_tokens": 2**64 + 1}}, "model.max_tokens: Input should be less"),
        ({"model": MODEL | {"max_tokens": "5"}}, "model.max_tokens: Input should be a valid integer"),
        ({"model": MODEL | {"format": "gemini"}}, "model: 'format' must be one of 'anthropic'"),
        ({"model": MODEL | {"format": "openai_chat"}}, 'model.format: must be "anthropic"'),
        ({"model": MODEL | {"thinking": {"type": "enabled"}}}, "model.thinking.budget_tokens: is required"),
        ({"model": MODEL | {"thinking": {"type": "enabled", "budget_tokens": 2048}}}, "less than max_tokens"),
        ({"model_provider_id": str(uuid4())}, "model_provider_id: this workspace has no such"),
        ({"mcp": [grant("https://a.example", "parent")]}, "mcp[0].name: "),
        ({"mcp": [grant("https://a.example")] * 2}, "more than once"),
        ({"mcp": [grant("http://localhost.example/mcp")]}, "--allow-private"),
        ({"skills": [{"name": "s", "skill_id": str(uuid4()), "version": {"type": "latest"}}]}, "skills"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_invalid_config_is_refused_by_field_and_publishes_nothing(roost, agent, publish, fields, message):
    assert message in error(publish(**fields), 400)["message"]
    assert ok(roost.get(f"{agent}/versions"))["items"] == []


def test_a_version_cannot_use_another_workspace_s_provider(roost, model, publish):
    theirs = other_workspace(roost).provider(model)

    refused = error(publish(model_provider_id=theirs["id"]), 400)

    assert refused == error(publish(model_provider_id=str(uuid4())), 400)


@pytest.mark.both_databases
def test_allowed_origins_start_empty_and_are_replaced_whole(roost, agent):
    path = f"{agent}/security"
    security = {"allowed_origins": ["https://b.example", "http://localhost:5173", "http://[::1]:80", "*"]}

    assert ok(roost.get(path)) == {"allowed_origins": []}
    assert ok(roost.put(path, json=security)) == ok(roost.get(path)) == security
    assert ok(roost.put(path, json={})) == ok(roost.get(path)) == {"allowed_origins": []}


def test_an_allowed_origin_must_be_exact(roost, agent):
    hosts = ["a.example/", "a.example/app", "*.example", "a.example?x", "u@a.example", "a:65536", "a\n", ""]

    for origin in ["a.example", "null", "ftp://a.example", *(f"https://{host}" for host in hosts)]:
        refused = error(roost.put(f"{agent}/security", json={"allowed_origins": ["*", origin]}), 400)
        assert refused["message"].startswith("allowed_origins[1]:")
    error(roost.put(f"{agent}/security", json={"allowed_origins": ["*"] * 33}), 400)


@pytest.mark.both_databases
def test_of_publishes_based_on_the_same_version_only_the_first_is_taken(roost, agent, publish):
    first = ok(publish(based_on_version=0, system_prompt="Mine"), 201)

    assert (
        "the agent's latest is 1"
        in error(publish(based_on_version=0, system_prompt="Theirs"), 409)["message"]
    )
    assert ok(roost.get(agent))["latest_version"] == 1
    assert ok(roost.get(f"{agent}/versions/1")) == first
    error(roost.get(f"{agent}/versions/2"), 404)
    assert ok(publish(based_on_version=1), 201)["version"] == 2
