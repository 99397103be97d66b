"""A sandbox reaches what its grant and the guard allow. Every server here is the test's own, on loopback."""

import asyncio
import threading
import zipfile
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from roost.features.sandboxes.proxy import MAX_CONNECTIONS, Proxy
from roost.protocol.config import Allowlist
from roost.security.guard import Guard
from roost.tools.network_policy import NetworkPolicy
from support.shell import Shell

HOST = "127.0.0.2"  # programs keep 127.0.0.1 for the sandbox's own loopback, and would not ask the proxy
UNRESTRICTED = {"type": "unrestricted"}


class Site(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_request(self, *_):
        self.server.requests.append((self.path, dict(self.headers)))


@contextmanager
def serving(directory):
    with ThreadingHTTPServer((HOST, 0), partial(Site, directory=directory)) as server:
        server.requests, server.place = [], f"{HOST}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def site(tmp_path):
    (tmp_path / "hello").write_text("Hello")
    with serving(tmp_path) as server:
        yield server


def fetch(url):
    return f"python3 -c 'import urllib.request as u; print(u.urlopen(\"{url}\").read().decode())'"


def test_pip_installs_into_the_workspace_and_each_network_reaches_no_more_than_it_should(
    own_roost, model, site, tmp_path
):
    (tmp_path / "tiny").mkdir()
    with zipfile.ZipFile(tmp_path / "tiny/tiny-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "print(__file__)")
        wheel.writestr("tiny-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
        wheel.writestr("tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("tiny-1.0.dist-info/RECORD", "")
    server, hello = own_roost(allow_private_for_tools=site.place), fetch(f"http://{site.place}/hello")
    shell = Shell(server, model, UNRESTRICTED)

    pip = (
        f"pip3 install --disable-pip-version-check --trusted-host {HOST} --index-url http://{site.place} tiny"
    )
    assert "Successfully installed tiny-1.0" in shell.run(pip)
    assert shell.run("python3 -c 'import tiny'").startswith("/workspace/.local/")
    listed = Shell(server, model, {"type": "allowlist", "hosts": [HOST]})
    assert listed.run(hello) == "Hello\n[Exit code 0.]"

    site.requests.clear()
    with serving(tmp_path) as unlisted:
        refused = shell.run(fetch(f"https://{unlisted.place}/hello"))
    assert f"[Network: {unlisted.place} is a private address." in refused
    assert "Connection refused" in shell.run(f"env -u http_proxy -u HTTP_PROXY {hello}")
    assert "Connection refused" in Shell(server, model, {"type": "none"}).run(hello)
    other = Shell(server, model, {"type": "allowlist", "hosts": ["packages.test"]})
    assert f"[Network: {HOST} is not on this sandbox's list" in other.run(hello)
    assert site.requests == unlisted.requests == []


@asynccontextmanager
async def proxy_to(site, folder):
    """Gives a way to connect to it. Every name but `gone.site.test` leads to the site's address."""

    async def resolver(host, port):
        return [] if host == "gone.site.test" else [HOST]

    guard = Guard([f"www.site.test:{site.server_port}"], resolver=resolver)
    reach = NetworkPolicy(guard, Allowlist(type="allowlist", hosts=["*.site.test"]))
    (deep := folder / ("long" * 40)).mkdir()
    writers = []

    async def connect(sent):
        reader, writer = await asyncio.open_unix_connection(path)
        writers.append(writer)
        writer.write(sent.encode())
        return reader

    async with Proxy(reach).listening(deep / "proxy.sock") as path, asyncio.timeout(60):
        yield connect
    for writer in writers:
        writer.close()


async def answer(connect, sent):
    reader = await connect(sent)
    return (await reader.read()).decode()


async def test_a_tunnel_and_a_plain_request_reach_the_address_that_was_checked(site, tmp_path):
    place, body = f"www.site.test:{site.server_port}", "x" * 300_000
    async with proxy_to(site, tmp_path) as connect:
        tunnelled = await answer(
            connect, f"CONNECT {place} HTTP/1.1\r\n\r\nGET /hello HTTP/1.1\r\nConnection: close\r\n\r\n"
        )
        plain = await answer(
            connect,
            f"POST http://{place}?a=%20 HTTP/1.1\r\nHost: other.test\r\nProxy-Authorization: x\r\n"
            f"Expect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n{body}",
        )

    assert tunnelled.startswith("HTTP/1.1 200 Connection established\r\n\r\nHTTP/1.1 200 OK")
    assert tunnelled.endswith("Hello")
    assert plain.startswith("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK")
    assert plain.endswith(f"Connection: close\r\n\r\n{body}")
    path, headers = site.requests[-1]
    assert (path, headers["Host"], "Proxy-Authorization" in headers) == ("/?a=%20", place, False)


async def test_the_proxy_says_why_it_refuses(site, tmp_path):
    port = site.server_port
    async with proxy_to(site, tmp_path) as connect:
        for line, reason in {
            f"CONNECT inner.site.test:{port} HTTP/1.1": f"403 inner.site.test:{port} is a private address",
            f"CONNECT site.test:{port} HTTP/1.1": "403 site.test is not on this sandbox's list",
            f"GET http://www.site.test@{site.place}/ HTTP/1.1": f"403 {HOST} is not on",
            f"GET http://gone.site.test:{port}/ HTTP/1.1": "502 The name gone.site.test could not",
            "CONNECT www.site.test HTTP/1.1": "400 The proxy takes",
            "CONNECT www.site.test:99999 HTTP/1.1": "400 The proxy takes",
            "GET /hello HTTP/1.1": "400 The proxy takes",
            "こんにちは": "400 The proxy takes",
            "x" * 200_000: "431 The headers",
            "GET / HTTP/1.1" + "\r\nA: b" * 20_000: "431 The headers",
        }.items():
            assert (await answer(connect, f"{line}\r\n\r\n")).startswith(f"HTTP/1.1 {reason}")
    assert site.requests == []


async def test_connections_are_limited(site, tmp_path):
    async with proxy_to(site, tmp_path) as connect:
        for _ in range(MAX_CONNECTIONS):
            await connect("")
        assert (await answer(connect, "")).startswith("HTTP/1.1 503 ")
