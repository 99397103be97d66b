"""The outbound guard. Names come from a fake resolver, and only this file's own servers are connected to."""

import gzip
import ssl

import httpx2
import pytest
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from roost.security.guard import Guard, Refused
from roost.security.transport import GuardedTransport, TooLarge, Unreachable
from support.certificates import certificate_with_key
from support.mcp_server import Loopback

PUBLIC = "93.184.215.14"
EVERYTHING = ["0.0.0.0/0", "::/0"]


def guard(*allowed, **names):
    async def resolver(host, port):
        if (found := names.get(host.removesuffix(".test"))) is None:
            raise OSError(host)
        return found

    return Guard(allowed, resolver=resolver)


@pytest.mark.parametrize(
    "host",
    [
        *("127.0.0.1", "127.1", "2130706433", "0x7f000001", "0177.0.0.1", "0x7f.1", "127.0.0.1.", "0"),
        *("localhost", "LOCALHOST.", "app.localhost", "１２７.０.０.１", "127。0。0。1"),
        *("10.0.0.1", "172.16.0.1", "192.168.0.1", "100.64.0.1", "192.0.0.8", "198.18.0.1", "240.0.0.1"),
        *("[::1]", "[::]", "[fd00::1]", "[fec0::1]", "[::ffff:127.0.0.1]", "[::ffff:a00:1]", "[::10.0.0.1]"),
        *("[64:ff9b::10.0.0.1]", "[64:ff9b:1::1]", "[2002:7f00:1::]", "[2001:0:1:1::f5ff:fffe]"),
    ],
)
async def test_a_private_address_is_refused_in_every_spelling(host):
    with pytest.raises(Refused, match="--allow-private"):
        guard().check_url(f"https://{host}/")
    with pytest.raises(Refused, match="--allow-private"):
        await guard().resolve(host, 443, secure=True)


@pytest.mark.parametrize("address", [PUBLIC, "2606:2800::1", "64:ff9b::5db8:d70e"])
async def test_a_public_address_is_allowed_over_https_only(address):
    assert await guard(a=[address]).resolve("a.test", 443, secure=True) == [address]
    with pytest.raises(Refused, match="Use https://"):
        await guard(a=[address]).resolve("a.test", 80, secure=False)


async def test_a_name_yields_only_those_of_its_addresses_that_are_allowed():
    names = guard(mixed=["10.0.0.1", PUBLIC], inner=["10.0.0.1"])
    assert await names.resolve("mixed.test", 443, secure=True) == [PUBLIC]
    with pytest.raises(Refused, match=r"--allow-private inner\.test:443"):
        await names.resolve("inner.test", 443, secure=True)
    with pytest.raises(OSError, match="unknown"):
        await names.resolve("unknown.test", 443, secure=True)


@pytest.mark.parametrize("entry", ["a.test", "A.test.:8000", "10.1.2.3", "10.1.2.3:8000", "10.0.0.0/8"])
async def test_a_listed_host_is_allowed_over_plain_http_too(entry):
    listed = guard(entry, a=["10.1.2.3"])
    listed.check_url("http://a.test:8000/mcp")
    assert await listed.resolve("a.test", 8000, secure=False) == ["10.1.2.3"]


@pytest.mark.parametrize(
    "entry", ["b.test", "a.test:8001", "10.1.2.3:8001", "10.2.0.0/16", "::1", "[::1]:8000"]
)
async def test_an_entry_allows_nothing_but_itself(entry):
    with pytest.raises(Refused):
        await guard(entry, a=["10.1.2.3"]).resolve("a.test", 8000, secure=True)


async def test_localhost_and_its_address_stand_for_each_other():
    assert await guard("127.0.0.1").resolve("localhost", 80, secure=False) == ["127.0.0.1"]
    assert await guard("localhost").resolve("127.0.0.1", 80, secure=False) == ["127.0.0.1"]


@pytest.mark.parametrize(
    "address", ["169.254.0.1", "fe80::1", "fe80::1%1", "::ffff:169.254.0.1", "64:ff9b::a9fe:1", "224.0.0.1"]
)
async def test_link_local_and_multicast_are_refused_even_if_listed(address):
    with pytest.raises(Refused, match="never"):
        await guard("a.test", *EVERYTHING, a=[address]).resolve("a.test", 443, secure=True)


@pytest.mark.parametrize("host", ["127.0.0.1", "127.9.9.9", "localhost", "0.0.0.0", "::1", "a.test"])
async def test_roosts_own_port_is_refused_even_if_listed(host):
    listed = guard(*EVERYTHING, a=["127.0.0.1"])
    listed.protect(8700)
    with pytest.raises(Refused, match="own address"):
        await listed.resolve(host, 8700, secure=False)
    assert await listed.resolve(host, 8701, secure=False)
    assert await listed.resolve(PUBLIC, 8700, secure=False)


@pytest.mark.parametrize(
    "url",
    [
        *(
            "ftp://a.test",
            "a.test",
            "https://",
            "https://me:pw@a.test",
            "http://a.test",
            "https://a.test:99999",
        ),
        *(
            "https://a.test:0",
            "https://a.test\\@b.test",
            "https://a.test/\n",
            "https://[::1",
            "https://%31.test",
        ),
    ],
)
def test_a_malformed_or_plain_url_cannot_be_saved(url):
    with pytest.raises(Refused):
        guard("127.0.0.1").check_url(url)


@pytest.mark.parametrize(
    "entry", ["", "http://a.test", "a.test:port", "10.0.0.0/99", "*", "a b", "me@a.test"]
)
def test_a_bad_entry_is_named(entry):
    with pytest.raises(ValueError, match="--allow-private takes"):
        Guard([entry])


class Site(Loopback):
    def __init__(self, **options):
        self.hosts = []
        super().__init__(self._app, lifespan="off", **options)

    async def _app(self, scope, receive, send):
        request = Request(scope)
        self.hosts.append(request.headers["host"])
        if target := request.query_params.get("to"):
            response = RedirectResponse(target)
        else:
            body = b"x" * int(request.query_params.get("size", 2))
            encoding = request.query_params.get("encoding", "gzip")
            response = Response(gzip.compress(body), headers={"content-encoding": encoding})
        await response(scope, receive, send)


async def get(through, url, **params):
    async with httpx2.AsyncClient(
        transport=GuardedTransport(through, 100_000), follow_redirects=True
    ) as http:
        return await http.get(url, params=params)


async def test_the_checked_address_is_connected_to_under_the_original_name():
    with Site() as site:
        response = await get(guard("a.test", a=["127.0.0.1"]), f"http://a.test:{site.port}/")
    assert (response.text, site.hosts) == ("xx", [f"a.test:{site.port}"])


async def test_every_redirect_is_checked():
    with Site() as outer, Site() as inner:
        listed = guard(f"a.test:{outer.port}", a=["127.0.0.1"], b=["127.0.0.1"])
        for host in ("a.test", "b.test", "2130706433"):
            with pytest.raises(Unreachable, match="private address"):
                await get(listed, f"http://a.test:{outer.port}/", to=f"http://{host}:{inner.port}/")
    assert (len(outer.hosts), inner.hosts) == (3, [])


async def test_a_name_that_changes_its_answer_is_checked_again():
    answers = [["127.0.0.1"], ["127.0.0.2"]]

    async def resolver(host, port):
        return answers.pop(0)

    with Site() as site, pytest.raises(Unreachable, match="private address"):
        await get(Guard(["127.0.0.1"], resolver=resolver), f"http://a.test:{site.port}/", to="/")
    assert len(site.hosts) == 1


async def test_the_size_limit_counts_unpacked_bytes():
    with Site() as site, pytest.raises(TooLarge):
        await get(guard("127.0.0.1"), f"http://127.0.0.1:{site.port}/", size=5_000_000)


@pytest.mark.parametrize("encoding", ["gzip, gzip", "br", "ZSTD"])
async def test_an_encoding_that_could_unpack_without_bound_is_refused(encoding):
    with Site() as site, pytest.raises(httpx2.DecodingError, match="not asked for"):
        await get(guard("127.0.0.1"), f"http://127.0.0.1:{site.port}/", encoding=encoding)


async def test_a_certificate_is_checked_against_the_name(tmp_path, monkeypatch):
    path = tmp_path / "site.pem"
    path.write_bytes(certificate_with_key("a.test"))
    listed = guard("127.0.0.1", a=["127.0.0.1"], b=["127.0.0.1"])

    with Site(ssl_certfile=path) as site:
        url = f"https://a.test:{site.port}/"
        with pytest.raises(Unreachable, match=r"certificate of a\.test"):
            await get(listed, url)
        monkeypatch.setattr("roost.security.tls.CONTEXT", ssl.create_default_context(cafile=path))
        assert (await get(listed, url)).text == "xx"
        with pytest.raises(Unreachable, match=r"certificate of b\.test"):
            await get(listed, url, to=f"https://b.test:{site.port}/")
