"""Where connections go, and how long they live."""

import asyncio
import resource
from dataclasses import replace
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from starlette.responses import Response

from roost.security.guard import Guard
from roost.testing import Gate, Raw, Repeat, ScriptedModel, Text
from support.certificates import certificate_with_key
from support.mcp_server import Loopback

REPLY = b'data: {"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]}\n\ndata: [DONE]\n\n'


class Server(RawTestServer):
    """A provider whose handling of HTTP itself is the test's to write."""

    name = "any"
    api_key = "any-key"

    def base_url(self, form):
        return f"http://127.0.0.1:{self.port}"


def stream(**headers):
    return web.Response(body=REPLY, content_type="text/event-stream", headers=headers)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433"])
async def test_a_private_address_that_is_not_listed_gets_no_request(model, open_chat, host):
    chat = open_chat(model, "openai_chat", guard=Guard([]))
    chat.endpoint = replace(chat.endpoint, base_url=f"http://{host}:{model.port}/v1")

    failure = await chat.failure()

    assert (failure.code, failure.remedy) == ("provider_unreachable", "none")
    assert "--allow-private" in str(failure)
    assert model.requests == []


async def test_a_name_leads_to_the_address_that_the_guard_found(model, open_chat):
    async def resolver(host, port):
        return ["127.0.0.1"]

    chat = open_chat(model, "openai_chat", guard=Guard(["models.test"], resolver=resolver))
    chat.endpoint = replace(chat.endpoint, base_url=f"http://models.test:{model.port}/v1")
    model.reply("Hi")
    await chat.ask()

    assert model.requests[0].headers["host"] == f"models.test:{model.port}"


async def test_an_address_is_checked_again_when_its_socket_is_opened(model, open_chat):
    class Careless(Guard):
        async def resolve(self, host, port, *, secure):
            return ["127.0.0.1"]

    chat = open_chat(model, "openai_chat", guard=Careless([]))
    chat.endpoint = replace(chat.endpoint, base_url=f"http://models.test:{model.port}/v1")

    assert f"--allow-private models.test:{model.port}" in str(await chat.failure())
    assert model.requests == []


@pytest.mark.parametrize("host", ["127.1", "2130706433", "127.0.0.1."])
async def test_a_listed_address_is_reached_in_any_spelling(model, open_chat, host):
    chat = open_chat(model, "openai_chat")
    chat.endpoint = replace(chat.endpoint, base_url=f"http://{host}:{model.port}/v1")
    model.reply("Hi")

    assert (await chat.ask()).parts[0].text == "Hi"


@pytest.mark.parametrize("host", ["127.0.0.1", "models.test"])
async def test_the_provider_is_not_blamed_when_the_server_is_out_of_open_files(model, open_chat, host):
    async def resolver(host, port):
        raise OSError("unknown")  # as the C library says when it cannot open its files

    chat = open_chat(model, "openai_chat", guard=Guard(["127.0.0.1"], resolver=resolver))
    chat.endpoint = replace(chat.endpoint, base_url=f"http://{host}:{model.port}/v1")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)

    resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
    try:
        failure = await chat.failure()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)

    assert (failure.code, failure.remedy) == ("internal", "retry")
    assert "out of open files" in str(failure)
    assert "provider" not in str(failure)


async def test_an_unknown_name_is_reported(model, open_chat):
    async def resolver(host, port):
        raise OSError("unknown")

    chat = open_chat(model, "openai_chat", guard=Guard([], resolver=resolver))
    chat.endpoint = replace(chat.endpoint, base_url="https://models.test/v1")

    assert "models.test: no such host" in str(await chat.failure())


async def test_https_to_a_plain_server_suggests_http(model, open_chat):
    chat = open_chat(model, "openai_chat")
    chat.endpoint = replace(chat.endpoint, base_url=f"https://127.0.0.1:{model.port}/v1")

    assert "http://" in str(await chat.failure())


async def test_neither_a_redirect_nor_the_environment_sends_the_key_elsewhere(model, open_chat, monkeypatch):
    with ScriptedModel() as other:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{other.port}")
        monkeypatch.setenv("no_proxy", "")
        guard = Guard([f"127.0.0.1:{model.port}", f"127.0.0.1:{other.port}"])
        model.fail(307, headers={"Location": other.base_url("openai_chat") + "/chat/completions"})

        failure = await open_chat(model, "openai_chat", guard=guard).failure()

    assert "redirect" in str(failure)
    assert other.requests == []


async def test_calls_share_a_connection_but_no_cookies(open_chat):
    seen = []

    async def answer(request):
        seen.append((request.transport, request.headers.get("cookie")))
        return stream(**{"Set-Cookie": "who=first"})

    async with Server(answer) as server:
        chat = open_chat(server, "openai_chat")
        chat.endpoint = replace(chat.endpoint, base_url=f"http://localhost:{server.port}")
        await chat.ask()
        chat.say("Again")
        await chat.ask()

    assert seen == [(seen[0][0], None)] * 2


async def test_a_pooled_connection_that_went_stale_costs_no_attempt(open_chat):
    used = []

    async def answer_once_a_connection(request):
        if request.transport in used:
            request.transport.abort()
        used.append(request.transport)
        return stream()

    async with Server(answer_once_a_connection) as server:
        chat = open_chat(server, "openai_chat")
        await chat.ask()
        chat.say("Again")

        assert (await chat.ask()).parts[0].text == "Hi"
    assert len(used) == 3


async def test_no_call_waits_for_another_to_free_a_connection(open_chat):
    everyone = asyncio.Barrier(150)

    async def answer_all_at_once(request):
        await everyone.wait()
        return stream()

    async with Server(answer_all_at_once) as server:
        chat = open_chat(server, "openai_chat")
        answers = await asyncio.gather(*(chat.ask() for _ in range(everyone.parties)))

    assert {answer.parts[0].text for answer in answers} == {"Hi"}


async def test_cancelling_a_call_closes_its_connection(model, open_chat):
    gate = Gate()
    model.reply(Text("Hel", gate, "lo"))
    call = asyncio.create_task(open_chat(model, "anthropic").ask())
    await asyncio.to_thread(gate.wait_reached)

    call.cancel()

    await asyncio.to_thread(gate.wait_abandoned)
    assert call.cancelled()


@pytest.mark.parametrize("stalls", ["before the headers", "in the stream"])
async def test_a_silent_provider_is_given_up_on(model, open_chat, stalls):
    chat = open_chat(model, "anthropic", settings={"model_idle_timeout_secs": 0.3})
    if stalls == "in the stream":
        model.reply(Text("Hel", Gate()))
    else:
        model.fail(500, gate=Gate())

    failure = await chat.failure()

    assert (failure.code, failure.remedy) == ("provider_unavailable", "retry")
    assert "ROOST_MODEL_IDLE_TIMEOUT_SECS" in str(failure)


EMPTY_EVENTS = {
    "anthropic": Raw({"type": "ping"}, "ping"),
    "openai_responses": Raw({"type": "response.in_progress", "response": {}}, "response.in_progress"),
    "openai_chat": Raw({"choices": [{"index": 0, "delta": {"content": ""}}]}),
}
MORE_TEXT = Raw({"choices": [{"index": 0, "delta": {"content": "and "}}]})


@pytest.mark.parametrize("form", EMPTY_EVENTS)
@pytest.mark.parametrize("sends", ["comments", "empty events"])
async def test_keep_alives_do_not_keep_a_call_alive(model, open_chat, form, sends):
    chat = open_chat(model, form, settings={"model_idle_timeout_secs": 0.2})
    model.reply(Text("Hel", Repeat() if sends == "comments" else Repeat(EMPTY_EVENTS[form])))

    failure = await chat.failure()

    assert (failure.code, failure.remedy) == ("provider_unavailable", "retry")
    assert "ROOST_MODEL_IDLE_TIMEOUT_SECS" in str(failure)


async def test_content_starts_the_idle_time_anew_but_a_whole_call_has_a_limit_too(model, open_chat):
    limits = {"model_idle_timeout_secs": 1, "model_call_timeout_secs": 1.5}
    chat = open_chat(model, "openai_chat", settings=limits)
    model.reply(Repeat(MORE_TEXT))

    failure = await chat.failure()

    assert (failure.code, failure.remedy) == ("provider_unavailable", "none")
    assert "ROOST_MODEL_CALL_TIMEOUT_SECS" in str(failure)


async def test_a_finished_reply_is_kept_though_its_stream_stays_open(model, open_chat):
    chat = open_chat(model, "openai_chat", settings={"model_idle_timeout_secs": 0.5})
    model.reply(MORE_TEXT, Raw({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}), Repeat())

    assert [part.text for part in (await chat.ask()).parts] == ["and "]


async def test_every_page_of_a_model_list_is_read(open_chat):
    async def page(request):
        name = "b" if request.query.get("after_id") == "a" else "a"
        return web.json_response({"data": [{"id": name}], "has_more": name == "a", "last_id": name})

    async with Server(page) as server:
        chat = open_chat(server, "anthropic")

        assert [each.name for each in await chat.models.describe_models("anthropic", chat.endpoint)] == [
            "a",
            "b",
        ]


def test_a_certificate_must_be_trusted_and_match_the_name_in_the_url(roost, own_roost, tmp_path):
    certificate = tmp_path / "localhost.pem"
    certificate.write_bytes(certificate_with_key("localhost"))
    trusting = own_roost(env={"SSL_CERT_FILE": certificate})

    def chat(server, host):
        provider = {"base_url": lambda _: f"https://{host}:{https.port}", "api_key": "any-key", "name": "any"}
        return server.chat(SimpleNamespace(**provider), "openai_chat")

    answer = Response(REPLY, media_type="text/event-stream")
    with Loopback(answer, ssl_certfile=certificate, lifespan="off") as https:
        assert chat(trusting, "localhost").ask("Hello") == "Hi"
        assert "bad TLS certificate" in chat(trusting, "127.0.0.1").ask_and_fail("Hello")["error"]
        assert "SSL_CERT_FILE" in chat(roost, "localhost").ask_and_fail("Hello")["error"]
