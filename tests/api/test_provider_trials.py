"""The connection test, the list of models, and the starter that is made from them."""

import socket

import orjson
import pytest

from roost.models.list_models import offers
from roost.models.model_entries import read
from roost.testing import Stop, Thinking
from support.client import FORMATS, error, ok
from support.mcp_server import Loopback


def trial(roost, base_url, format="openai_chat", **more):
    return ok(roost.post("/v1/model-provider-trials", json={"format": format, "base_url": base_url, **more}))


def serving(pages):
    """Answers with the page for the request's query."""

    async def app(scope, receive, send):
        if scope["type"] == "http":
            await send({"type": "http.response.start", "status": 200})
            await send({"type": "http.response.body", "body": orjson.dumps(pages[scope["query_string"]])})

    return Loopback(app)


def limits(models):
    return [(each["model"], each["context_window"], each["max_tokens"]) for each in models]


@pytest.mark.parametrize("format", FORMATS)
def test_a_provider_lists_its_models_before_and_after_it_is_saved(roost, model, format):
    new = {"format": format, "base_url": model.base_url(format), "api_key": model.api_key}
    before = trial(roost, **new)
    saved = ok(roost.post("/v1/model-providers", json=new | {"display_name": "Saved"}))

    assert before["problem"] is None
    assert [each["model"] for each in before["models"]] == [model.name]
    assert ok(roost.get(f"/v1/model-providers/{saved['id']}/models")) == before


def test_every_page_is_read_with_the_limits_that_each_server_gives(roost):
    claude = {"id": "a", "max_input_tokens": 200_000, "max_tokens": 8192}
    blind = {"id": "b", "max_model_len": 8000, "capabilities": {"image_input": {"supported": False}}}
    routed = {"id": "c", "context_length": 1_000_000, "top_provider": {"max_completion_tokens": 64_000}}
    odd = {"id": "d", "context_length": "long", "capabilities": ["tools"], "created": None}
    pages = {
        b"": {"data": [claude, blind], "has_more": True, "last_id": "b"},
        b"after_id=b": {"data": [routed, {"id": "nomic-embed-text"}, odd]},
    }
    with serving(pages) as server:
        models = trial(roost, f"http://127.0.0.1:{server.port}", "anthropic")["models"]

    assert limits(models) == [
        ("a", 200_000, 8192),
        ("b", 8000, 2000),
        ("c", 1_000_000, 32_000),
        ("d", None, None),
    ]
    assert [each["model"] for each in models if each["image_input"] == "unsupported"] == ["b"]


def test_a_bare_list_is_read_and_the_window_in_service_comes_before_the_models_own(roost):
    openrouter = {
        "id": "openrouter",
        "context_length": 131_072,
        "top_provider": {"context_length": 8192, "max_completion_tokens": None},
        "architecture": {"input_modalities": ["text"]},
    }
    entries = [
        openrouter,
        {"id": "groq", "context_window": 131_072, "max_completion_tokens": 8192},
        {"id": "mistral", "max_context_length": 32_000, "architecture": {"input_modalities": ["image"]}},
        {"id": "llama.cpp", "meta": {"n_ctx": 4096, "n_ctx_train": 262_144}},
        {"id": "older llama.cpp", "meta": {"n_ctx_train": 262_144}},
    ]
    with serving({b"": entries}) as server:
        models = trial(roost, f"http://127.0.0.1:{server.port}")["models"]

    assert limits(models) == [
        ("openrouter", 8192, 2048),
        ("groq", 131_072, 8192),
        ("mistral", 32_000, 8000),
        ("llama.cpp", 4096, 1024),
        ("older llama.cpp", None, None),
    ]
    assert [each["model"] for each in models if each["image_input"] == "unsupported"] == ["openrouter"]


def test_an_open_models_published_window_applies_only_at_the_address_that_published_it():
    listed = [read({"id": "openai/gpt-oss-120b"})]

    [hosted] = offers("https://api.groq.com/openai/v1", listed)
    [namesake] = offers("https://llm.test/v1", listed)

    assert (hosted.context_window, hosted.max_tokens) == (131_072, 16_000)
    assert namesake.context_window is None


@pytest.mark.on_cluster
def test_each_failure_is_named(roost, model):
    url = model.base_url("openai_chat")
    with socket.socket() as silent, serving({b"": {"error": "Unexpected endpoint"}}) as lost:
        silent.bind(("127.0.0.1", 0))
        cases = {
            "key_refused": url,
            "tls": url.replace("http:", "https:"),
            "unreachable": f"http://127.0.0.1:{silent.getsockname()[1]}/v1",
            "no_list": f"http://127.0.0.1:{lost.port}",
            "bad_address": roost.url,
        }
        found = {code: trial(roost, at, api_key="a-mistyped-key")["problem"] for code, at in cases.items()}
    model.refusals.clear()

    assert [problem["code"] for problem in found.values()] == list(cases)
    assert "a-mistyped-key" not in str(found)
    assert [problem for problem in found.values() if problem["allow_private"]] == []


@pytest.mark.parametrize("format", FORMATS)
def test_a_greeting_finds_what_a_list_of_models_cannot(roost, model, format):
    path = f"/v1/model-providers/{roost.provider(model, format)['id']}/greetings"
    model.fail(402)
    model.reply("OK")
    model.reply(Thinking("A model that thinks first runs out of room"), Stop("max_tokens"))

    names = [model.name] * 3 + ["misspelt"]
    failures = [ok(roost.post(path, json={"model": name}))["failure"] for name in names]
    model.refusals.pop()

    assert [each and each["code"] for each in failures] == ["provider_quota", None, None, "model_not_found"]
    assert [value for name, value in model.requests[1].body.items() if name.startswith("max_")] == [16]


def test_a_starter_fits_its_model_and_needs_a_provider_of_the_workspace(roost, model):
    new = {"model_provider_id": roost.provider(model)["id"], "model": model.name, "context_window": 8000}

    config = ok(roost.post("/v1/starter-agents", json=new | {"max_tokens": 7999}))["config"]

    assert (config["model"]["context_window"], config["model"]["max_tokens"]) == (8000, 2000)
    assert [each["name"] for each in config["functions"]] == ["files", "python"]
    stray = roost.post("/v1/starter-agents", json=new | {"model_provider_id": roost.workspace_id})
    assert "no such model provider" in error(stray, 400)["message"]


def test_a_list_gives_the_capabilities_that_its_provider_names(roost):
    yes, no = {"supported": True}, {"supported": False}
    types = {"adaptive": yes, "between_tools": no, "disabled": no, "enabled": no}
    effort = {"supported": True, "low": yes, "max": yes, "xhigh": None}
    entries = [
        {"id": "claude", "capabilities": {"thinking": {"supported": True, "types": types}, "effort": effort}},
        {
            "id": "routed",
            "supported_parameters": ["tools", "reasoning", "top_p"],
            "reasoning": {"supported_efforts": ["high", "low", "unheard-of"]},
        },
        {"id": "mistral", "capabilities": {"function_calling": False, "vision": False}},
        {"id": "odd", "capabilities": {"effort": 1, "thinking": []}, "supported_parameters": "tools"},
    ]
    with serving({b"": {"data": entries}}) as server:
        models = trial(roost, f"http://127.0.0.1:{server.port}")["models"]

    unsaid = dict.fromkeys(["tools", "thinking", "efforts", "temperature", "top_p"])
    assert [each.get("capabilities", "absent") for each in models] == [
        unsaid | {"thinking": ["adaptive"], "efforts": ["low", "max"]},
        unsaid | {"tools": True, "efforts": ["low", "high"], "temperature": False, "top_p": True},
        unsaid | {"tools": False},
        "absent",
    ]
    assert models[2]["image_input"] == "unsupported"
