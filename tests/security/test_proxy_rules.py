"""Which requests go through a proxy, and what the guard lets it be asked for. Nothing is connected to."""

import pytest

from roost.security.guard import Guard, Refused
from roost.security.proxies import Proxies

PUBLIC = "93.184.215.14"
NAMES = {
    "public.test": [PUBLIC],
    "private.test": ["10.0.0.1"],
    "mixed.test": [PUBLIC, "10.0.0.1"],
    "here.test": ["127.0.1.1"],
}


def guard(*allowed, trusted=False, **environment):
    async def resolver(host, port):
        return NAMES.get(host, [])

    proxies = Proxies.from_environment({"ALL_PROXY": "10.9.9.9:3128"} | environment, trusted=trusted)
    return Guard(allowed, resolver=resolver, proxies=proxies)


def test_each_scheme_has_its_variable_in_either_case():
    chosen = guard(https_proxy="http://me:hunter2@lower:1", HTTPS_PROXY="http://upper:1")
    secure, plain = (chosen.proxy_for("public.test", 443, secure=each) for each in (True, False))

    assert (secure.url, plain.url) == ("http://lower:1", "http://10.9.9.9:3128")
    assert secure.headers == {"Proxy-Authorization": "Basic bWU6aHVudGVyMg=="}
    assert "bWU6" not in repr(secure)


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("", "localhost app.localhost 127.0.0.2 2130706433 ::1 ::ffff:127.0.0.1", "a.test 10.0.0.1"),
        ("acme.test", "acme.test www.ACME.test.", "notacme.test acme.test.other"),
        (".acme.test, *.b.test", "acme.test www.acme.test a.b.test", "ab.test"),
        ("a.test:443 b.test:80", "a.test", "b.test"),
        ("10.0.0.0/8,fd00::1,[fd00::2]:443,<local>", "10.1.2.3 fd00::1 fd00::2", "11.0.0.1 fd00::3"),
        ("*", "a.test 10.0.0.1", ""),
    ],
)
def test_loopback_and_no_proxy_go_direct(no_proxy, direct, proxied):
    hosts, rules = f"{direct} {proxied}".split(), guard(NO_PROXY=no_proxy)
    assert [host for host in hosts if rules.proxy_for(host, 443, secure=True)] == proxied.split()


@pytest.mark.parametrize(
    "value",
    [
        "socks5://me:hunter2@a:1",
        "ftp://a",
        "http://me:1/hunter2@a",
        "http://me:hunter2#@a",
        "http://:1",
        "a:b",
    ],
)
def test_a_proxy_that_cannot_be_used_is_an_error_that_hides_its_password(value):
    with pytest.raises(ValueError, match=r"^HTTPS_PROXY") as raised:
        guard(HTTPS_PROXY=value)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("trusted", [False, True])
@pytest.mark.parametrize("host", ["private.test", "mixed.test", "10.9.9.9", "0xa.1", "wiki", "db.internal"])
async def test_a_private_target_is_refused_though_the_proxy_could_reach_it(host, trusted):
    with pytest.raises(Refused, match="private"):
        await guard(trusted=trusted).route(host, 443, secure=True)


async def test_a_name_that_only_the_proxy_knows_needs_the_operators_word():
    with pytest.raises(Refused, match="ROOST_TRUST_OUTBOUND_PROXY"):
        await guard("0.0.0.0/0").route("outside.test", 443, secure=True)
    with pytest.raises(Refused, match="Use https"):
        await guard(trusted=True).route("outside.test", 80, secure=False)

    for allowing in (guard(trusted=True), guard("outside.test:443")):
        route = await allowing.route("outside.test", 443, secure=True)
        assert (route.proxy.port, route.name_is_trusted) == (3128, True)


async def test_the_proxy_is_given_what_was_checked():
    named, literal = [
        await guard().route(host, 443, secure=True) for host in ("Public.test.", "0x5d.184.215.14")
    ]

    assert (named.host, named.addresses, named.name_is_trusted) == ("public.test", [PUBLIC], False)
    assert literal.host == PUBLIC
    with pytest.raises(Refused, match="NO_PROXY"):
        await guard("10.0.0.0/8").route("private.test", 80, secure=False)


@pytest.mark.parametrize("host", ["here.test", "private.test"])
async def test_a_name_goes_direct_if_its_address_does(host):
    route = await guard(host, NO_PROXY="10.0.0.0/8").route(host, 443, secure=True)

    assert (route.proxy, route.addresses) == (None, NAMES[host])
    with pytest.raises(Refused, match="private"):
        await guard(NO_PROXY="10.0.0.0/8").route(host, 443, secure=True)
