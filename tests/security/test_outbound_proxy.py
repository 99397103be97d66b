"""Requests through a real proxy. Only it knows the site's name, so what arrives went through it."""

import asyncio
import json
import queue
import socket
import ssl
from dataclasses import replace
from types import SimpleNamespace

import httpx2
import pytest
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from roost.features.sandboxes.proxy import Proxy
from roost.protocol.config import Network
from roost.security.guard import Guard
from roost.security.proxies import Proxies
from roost.security.transport import GuardedTransport, Unreachable
from roost.testing import Call
from roost.tools.network_policy import NetworkPolicy
from support.certificates import authority_without_key_usage, certificate_with_key
from support.client import PATIENCE, grant, ok
from support.mcp_server import Loopback, McpServer
from support.squid import HOST, running_squid

pytestmark = pytest.mark.slow

REPLY = b'data: {"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]}\n\ndata: [DONE]\n\n'


class Site(Loopback):
    """A model provider, a webhook's receiver, an identity provider and a page."""

    def __init__(self, certificate=None):
        super().__init__(self._serve, lifespan="off", ssl_certfile=certificate)
        self.certificate = certificate
        self.url = f"{'https' if certificate else 'http'}://{HOST}:{self.port}"
        self.hooks = queue.SimpleQueue()

    async def _serve(self, scope, receive, send):
        request = Request(scope, receive)
        body, path = await request.body(), scope["path"]
        answer = Response(REPLY, media_type="text/event-stream")
        if "proxy-authorization" in request.headers:
            answer = Response(status_code=400)
        elif path == "/hook":
            self.hooks.put(body)
        elif path == "/page":
            answer = Response("Half price", media_type="text/plain")
        elif path.startswith("/.well-known/"):
            answer = JSONResponse({"issuer": self.url, "authorization_endpoint": f"{self.url}/authorize"})
        await answer(scope, receive, send)


@pytest.fixture(scope="module")
def squid():
    with running_squid() as running:
        yield running


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    certificate = tmp_path_factory.mktemp("tls") / "site.pem"
    certificate.write_bytes(certificate_with_key(HOST))
    with Site(certificate) as serving:
        yield serving


@pytest.fixture
def trust(monkeypatch):
    def only(certificate):
        context = ssl.create_default_context(cafile=certificate)
        monkeypatch.setattr("roost.security.tls.CONTEXT", context)
        return context

    return only


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def guard_with(proxy, *allowed, found=(), trusted=True):
    async def resolver(host, port):
        return found

    proxies = Proxies.from_environment({"ALL_PROXY": proxy}, trusted=trusted)
    return Guard(allowed, resolver=resolver, proxies=proxies)


@pytest.fixture
def clients(model, open_chat, tmp_path):
    """Each of Roost's three HTTP clients, as a function that returns the answer or the error."""

    async def as_model(guard, url):
        chat = open_chat(model, "openai_chat", guard=guard)
        chat.endpoint = replace(chat.endpoint, base_url=url)
        [outcome] = await asyncio.gather(chat.ask(), return_exceptions=True)
        return str(outcome) if isinstance(outcome, Exception) else outcome.parts[0].text

    async def as_transport(guard, url):
        async with httpx2.AsyncClient(transport=GuardedTransport(guard, 10_000), trust_env=False) as http:
            try:
                return (await http.get(url)).text
            except Unreachable as error:
                return str(error)

    async def as_sandbox(guard, url):
        proxy, place = Proxy(NetworkPolicy(guard, Network(type="unrestricted"))), url.partition("//")[2]
        async with proxy.listening(tmp_path / "proxy.sock") as path, asyncio.timeout(PATIENCE):
            reader, writer = await asyncio.open_unix_connection(path)
            writer.write(f"GET http://{place}/ HTTP/1.1\r\n\r\n".encode())
            answer = await reader.read()
            writer.close()
        return answer.decode()

    return SimpleNamespace(
        with_tls=[as_model, as_transport], all=[as_model, as_transport, as_sandbox], sandbox=as_sandbox
    )


def test_a_server_whose_only_way_out_is_a_proxy(own_roost, squid, site, model):
    # With no attempts, the resolver asks nobody, like a network whose DNS knows no outside names.
    env = {"SSL_CERT_FILE": site.certificate, "RES_OPTIONS": "attempts:0"}
    env |= {"HTTPS_PROXY": squid.with_password(), "http_proxy": squid.with_password()}
    any_host = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    with McpServer(transport_security=any_host) as mcp:
        roost = own_roost(
            env=env,
            trust_outbound_proxy=True,
            allow_private=f"127.0.0.1 {HOST}:{mcp.port}",
            oidc_issuer=site.url,
            oidc_client_id="roost",
        )
        ok(roost.post("/v1/webhooks", json={"url": f"{site.url}/hook", "events": ["run.completed"]}), 201)
        provider = SimpleNamespace(base_url=lambda _: site.url, api_key="any-key", name="any")

        assert roost.chat(provider, "openai_chat").ask("Hello") == "Hi"
        assert b"run.completed" in site.hooks.get(timeout=PATIENCE)
        assert (
            roost.as_token(None).get("/v1/auth/sso").headers["location"].startswith(f"{site.url}/authorize")
        )

        # The scripted model is on loopback, which Squid would refuse.
        servers = {"crm": f"http://{HOST}:{mcp.port}/mcp", "web": "roost://starter"}
        session = roost.chat(model, mcp=[grant(url, name) for name, url in servers.items()])
        model.reply(
            Call("mcp__crm__get_weather", {"city": "Oslo"}),
            Call("mcp__web__read_web_page", {"url": f"{site.url}/page"}),
        )
        model.reply("Done")
        assert session.ask("Go") == "Done"
        assert mcp.calls == [("get_weather", {"city": "Oslo"})]
        assert "Half price" in json.dumps(model.requests[-1].body)

    report = roost.command("doctor", "--json", check=False).stdout
    assert f"HTTPS goes through {squid.url} (HTTPS_PROXY)" in report
    assert "hunter2" not in report + "".join(roost.output)


async def test_plain_http_reaches_a_listed_host_without_the_proxys_password(squid, clients):
    with Site() as plain:
        for ask in clients.all:
            assert "Hi" in await ask(guard_with(squid.with_password(), HOST, trusted=False), plain.url)


async def test_a_name_that_leads_to_loopback_is_not_proxied(clients, closed_port):
    with Site() as plain:
        for ask in clients.all:
            assert "Hi" in await ask(
                guard_with(f"127.0.0.1:{closed_port}", HOST, found=["127.0.0.1"]), plain.url
            )


@pytest.mark.parametrize("scheme", ["https", "http"])
async def test_an_error_says_that_it_was_the_proxy(squid, clients, closed_port, scheme):
    url, other = (f"{scheme}://{host}:{closed_port}" for host in (HOST, "other.test"))
    cases = [
        (squid.url, url, "needs a user name and password"),
        (squid.with_password("not-hunter2"), url, "did not accept the user name and password"),
        (squid.with_password(), other, f"refused to connect to other.test:{closed_port} (HTTP 403)"),
        (squid.with_password(), url, f"could not connect to {HOST}:{closed_port} (HTTP 503). If that is"),
        (f"http://me:hunter2@127.0.0.1:{closed_port}", url, "could not be reached"),
    ]
    for proxy, target, expected in cases:
        for ask in clients.all:
            said = await ask(guard_with(proxy, HOST, "other.test"), target)
            assert (
                f"The proxy http://{proxy.rpartition('/')[2].rpartition('@')[2]} (ALL_PROXY) {expected}"
                in said
            )
            assert "hunter2" not in said


async def test_a_proxy_that_hangs_up_is_blamed(clients):
    async with await asyncio.start_server(lambda _, writer: writer.close(), "127.0.0.1") as server:
        guard = guard_with(f"127.0.0.1:{server.sockets[0].getsockname()[1]}")
        for ask in clients.all:
            assert "(ALL_PROXY) gave no usable answer" in await ask(guard, f"https://{HOST}")


async def test_a_proxy_can_itself_be_behind_tls(squid, site, clients, trust, tmp_path):
    async def copy(reader, writer):
        try:
            while piece := await reader.read(65536):
                writer.write(piece)
        finally:
            writer.close()

    async def to_squid(reader, writer):
        answers, requests = await asyncio.open_connection("127.0.0.1", squid.port)
        await asyncio.gather(copy(reader, requests), copy(answers, writer), return_exceptions=True)

    (own := tmp_path / "proxy.pem").write_bytes(certificate_with_key("localhost"))
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(own)
    async with await asyncio.start_server(to_squid, "127.0.0.1", ssl=context) as server:
        port = server.sockets[0].getsockname()[1]
        proxy = (
            squid.with_password()
            .replace("http:", "https:")
            .replace(f"127.0.0.1:{squid.port}", f"localhost:{port}")
        )
        for ask in clients.all:
            assert "(ALL_PROXY) has a bad TLS certificate" in await ask(guard_with(proxy), site.url)
        trust(own).load_verify_locations(site.certificate)
        for ask in clients.with_tls:
            assert "Hi" in await ask(guard_with(proxy), site.url)
        with Site() as plain:
            assert "Hi" in await clients.sandbox(guard_with(proxy), plain.url)


async def test_the_guard_refuses_before_the_proxy_is_asked(squid, site, clients, trust):
    trust(site.certificate)
    for ask in clients.all:
        assert "is a private address" in await ask(
            guard_with(squid.with_password(), found=["10.0.0.1"]), site.url
        )
        assert "ROOST_TRUST_OUTBOUND_PROXY" in await ask(
            guard_with(squid.with_password(), trusted=False), site.url
        )


async def test_a_name_that_the_proxy_finds_elsewhere_gains_nothing(squid, site, clients):
    """Roost finds the name at an allowed address, and the proxy finds it on loopback."""
    guard = guard_with(squid.with_password(), "192.0.2.1", found=["192.0.2.1"], trusted=False)

    for ask in clients.with_tls:
        assert "SSL_CERT_FILE" in await ask(guard, site.url)
    assert f"refused to connect to 192.0.2.1:{site.port}" in await clients.sandbox(guard, site.url)


async def test_an_authority_without_key_usage_is_named_as_the_cause(squid, clients, trust, tmp_path):
    authority, certificate = tmp_path / "ca.pem", tmp_path / "site.pem"
    for path, text in zip((authority, certificate), authority_without_key_usage(HOST), strict=True):
        path.write_bytes(text)
    trust(authority).verify_flags |= ssl.VERIFY_X509_STRICT  # the default from Python 3.13

    with Site(certificate) as site:
        for guard in (guard_with("", HOST, found=["127.0.0.1"]), guard_with(squid.with_password())):
            for ask in clients.with_tls:
                said = await ask(guard, site.url)
                assert "with a keyUsage extension" in said
                assert "SSL_CERT_FILE" not in said
