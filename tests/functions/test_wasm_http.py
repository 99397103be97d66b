import asyncio
import base64
import json
import threading
from types import SimpleNamespace
from urllib.parse import quote

import httpx2
import pytest

from roost.features.functions.wasm import bodies
from roost.features.functions.wasm.write_quota import WriteQuota
from roost.security.redaction import Redactor
from roost.storage.staging import StagingArea
from support import oauth_server
from support.certificates import certificate_with_key
from support.client import error, ok
from support.functions import Guest, call
from support.site import Site
from support.vaults import headers, vault_with

MIB = 1024 * 1024
OPEN = {"type": "unrestricted"}
SECRET = "sk-planted-0123456789abcdef"


def allowing(*hosts):
    return {"type": "allowlist", "hosts": list(hosts)}


@pytest.fixture
def fetch(guest):
    def tried(url, network=OPEN, **request):
        trial = guest.trial("http", {"url": url, **request}, network=network, files={"/volume/tmp/in": "表"})
        return json.loads(trial["content"][0]["text"])

    return tried


def fetch_in(session, model, url, **request):
    return json.loads(call(session, model, "http", url=url, **request)[1])


def redirect(site, to, status=302):
    return f"{site.origin}/redirect?status={status}&to={quote(to, safe='')}"


def test_any_status_is_an_answer_and_each_kind_of_body_is_sent(fetch, sites):
    site = sites[0]
    answer = fetch(site.origin, headers={"Host": "other", "Content-Length": "9", "X-Mine": "1"})["ok"]
    assert (answer["status"], answer["headers"]["x-twice"]) == (404, "a, b")
    assert answer["body"] == {"type": "inline", "text": "見つかりません"}
    sent = site.requests.pop()[1]
    assert (sent["host"], sent["x-mine"], sent.get("content-length")) == (site.place, "1", None)

    for body in ({"type": "text"}, {"type": "json", "json": [1]}, {"type": "file", "path": "/volume/tmp/in"}):
        fetch(site.origin, method="PUT", body=body)
    assert [(sent["content-type"], body) for _, sent, body in site.requests] == [
        ("text/plain", b""),
        ("application/json", b"[1]"),
        ("application/octet-stream", "表".encode()),
    ]


def test_the_imports_return_their_error_codes(guest):
    assert guest.says("misuse_http") == "-1 -2 -3 0 -2"


def test_each_failure_has_its_kind(fetch, sites):
    site, _, unlisted = sites
    saved = {"type": "file", "path": "/volume/tmp/out"}
    failures = [
        ("invalid_request", fetch("nowhere")),
        ("invalid_request", fetch(f"http://me:pw@{site.place}")),
        ("invalid_request", fetch(site.origin, method="TRACE")),
        ("invalid_request", fetch(site.origin, headers={"a": "1\r\nb: 2"})),
        ("host_not_allowed", fetch(site.origin, {"type": "none"})),
        ("forbidden_destination", fetch(unlisted.origin)),
        ("forbidden_destination", fetch(redirect(site, unlisted.origin))),
        ("too_many_redirects", fetch(f"{site.origin}/redirect")),
        ("too_large", fetch(f"{site.origin}/padded?size={256 * 1024 + 1}")),
        ("not_text", fetch(f"{site.origin}/binary")),
        ("write_budget", fetch(f"{site.origin}/padded?size={4 * MIB}", output=saved)),
        ("bad_path", fetch(site.origin, output=saved | {"path": "/volume/tmp/../out"})),
        ("bad_path", fetch(site.origin, output=saved | {"path": "/volume/tmp/in/out"})),
        ("bad_path", fetch(site.origin, method="POST", body=saved)),
        ("timeout", fetch(f"{site.origin}/stall", timeout_ms=50)),
        ("connection", fetch(f"https://{site.place}")),
    ]
    assert [answer["error"]["kind"] for _, answer in failures] == [kind for kind, _ in failures]
    assert unlisted.requests == []


def test_an_allowlist_holds_at_every_hop(fetch, sites):
    site = sites[0]

    def allowed(url, *hosts):
        answer = fetch(url, allowing(*hosts))
        assert "ok" in answer or answer["error"]["kind"] == "host_not_allowed"
        return "ok" in answer

    named = f"http://API.shop.localhost:{site.port}"
    assert allowed(named, "*.shop.localhost")
    assert not allowed(f"http://shop.localhost:{site.port}", "*.shop.localhost")
    assert not allowed(f"http://workshop.localhost:{site.port}", "*.shop.localhost")
    assert not allowed(site.origin, "*.0.0.1")
    assert not allowed(redirect(site, named), "127.0.0.1")
    assert allowed(redirect(site, named), "127.0.0.1", "api.shop.localhost")


def test_a_redirect_to_another_origin_loses_the_guests_own_secrets(fetch, sites):
    site, other, _ = sites
    request = {"method": "POST", "body": {"type": "text", "text": "hi"}, "headers": {"Cookie": "a=1"}}
    for to, status in ((site, 307), (other, 307), (other, 303)):
        fetch(redirect(site, to.origin, status), **request)
    arrived = [site.requests[1], *other.requests]
    assert [(method, sent.get("cookie"), body) for method, sent, body in arrived] == [
        ("POST", "a=1", b"hi"),
        ("POST", None, b"hi"),
        ("GET", None, b""),
    ]
    assert fetch(redirect(site, other.origin), follow_redirects=False)["ok"]["status"] == 302


def test_a_credential_goes_to_its_listed_origin_alone_and_the_guest_never_sees_it(guest, model, sites):
    site, other, _ = sites
    vault = vault_with(guest.client, [site.origin, other.origin], headers(x_api_key=SECRET))
    agent = guest.client.agent(model, functions=[guest.grant(network=OPEN, http_credentials=[site.origin])])
    session = guest.client.session(agent, vault_ids=[vault.id])

    fetch_in(session, model, redirect(site, other.origin))
    assert [each.requests[0][1].get("x-api-key") for each in (site, other)] == [SECRET, None]
    clash = fetch_in(session, model, site.origin, headers={"X-API-Key": "mine"})
    assert clash["error"]["kind"] == "credential_header"
    without = fetch_in(guest.client.session(agent), model, site.origin)
    assert without["error"]["kind"] == "credential_unavailable"

    # A result is redacted anyway, so what the guest saw is read from the file in which it keeps it.
    fetch_in(session, model, f"{site.origin}/echo")
    seen = guest.client.get(f"{session.path}/volume/tmp/answer").text
    assert json.loads(seen)["ok"]["headers"]["x-echo"] == "[redacted]"
    assert SECRET not in seen
    assert base64.b64encode(SECRET.encode()).decode()[:24] not in seen

    size = MIB - 10  # the secret lies across two chunks
    output = {"type": "file", "path": "/volume/tmp/new/out"}
    answer = fetch_in(session, model, f"{site.origin}/padded?size={size}", output=output)
    assert answer["ok"]["body"] == output | {"bytes": size + len("[redacted]")}
    assert guest.client.get(f"{session.path}/volume/tmp/new/out").text == "." * size + "[redacted]"


def test_an_oauth_token_is_refreshed_if_the_call_could_outlive_it_or_it_is_rejected(guest, model, sites, crm):
    site, client = sites[0], guest.client
    client_id = ok(client.post("/v1/oauth-clients", json=crm.client()), 201)["id"]
    vault = oauth_server.Vault(client, crm)
    crm.grants.lifetime = 200
    vault.connect(protocol="http", origins=[site.origin], oauth_client_id=client_id)
    crm.grants.lifetime = 3600

    def token_sent(timeout_secs):
        grant = guest.grant(network=OPEN, http_credentials=[site.origin], timeout_secs=timeout_secs)
        session = client.session(client.agent(model, functions=[grant]), vault_ids=[vault.id])
        assert fetch_in(session, model, f"{site.origin}/echo")["ok"]["status"] == 200
        assert "access-" not in client.get(f"{session.path}/volume/tmp/answer").text
        return site.requests[-1][1]["authorization"].removeprefix("Bearer ")

    tokens = [token_sent(100), token_sent(300)]
    site.expired.add(tokens[-1])
    assert [*tokens, token_sent(300)] == [each.access_token for each in crm.grants.issued]


def test_a_scope_that_an_api_asks_for_is_added_when_reconnecting(guest, model, crm, sites):
    client = guest.client
    client_id = ok(client.post("/v1/oauth-clients", json=crm.client()), 201)["id"]
    vault, site = oauth_server.Vault(client, crm), sites[0]
    credential = vault.connect(protocol="http", origins=[site.origin], oauth_client_id=client_id)
    grant = guest.grant(network=OPEN, http_credentials=[site.origin])
    session = client.session(client.agent(model, functions=[grant]), vault_ids=[vault.id])

    assert fetch_in(session, model, f"{site.origin}/scoped")["ok"]["status"] == 403

    assert vault.statuses() == ["reconnect_required"]
    asked = oauth_server.query_of(ok(vault.restart(credential))["authorization_url"])
    assert asked["scope"] == "crm.read crm.write"


def test_a_grant_that_could_never_work_is_refused_at_publish(guest, model, sites):
    site, _, unlisted = sites
    agent = guest.client.agent(model)
    [version] = ok(guest.client.get(f"/v1/agents/{agent['id']}/versions"))["items"]
    wrong = {
        "network does not allow": guest.grant(http_credentials=[site.origin]),
        "more than once": guest.grant(network=OPEN, http_credentials=[site.origin, f"{site.origin}/"]),
        "with no path": guest.grant(network=OPEN, http_credentials=[f"{site.origin}/v1"]),
        "--allow-private-for-tools": guest.grant(network=OPEN, http_credentials=[unlisted.origin]),
        "no platform package": guest.grant(source={"type": "platform", "package": "fly"}),
    }
    for cause, grant in wrong.items():
        body = version["config"] | {"model_provider_id": version["model_provider_id"], "functions": [grant]}
        refusal = error(guest.client.post(f"/v1/agents/{agent['id']}/versions", json=body), 400)
        assert cause in refusal["message"]


def test_https_carries_a_credential_only_to_a_certificate_that_is_trusted_for_the_name(
    own_roost, model, tmp_path
):
    trusted, unknown = tmp_path / "trusted.pem", tmp_path / "unknown.pem"
    for certificate in (trusted, unknown):
        certificate.write_bytes(certificate_with_key("localhost"))
    with Site(ssl_certfile=trusted) as site, Site(ssl_certfile=unknown) as stranger:
        roost = own_roost(
            env={"SSL_CERT_FILE": trusted}, allow_private_for_tools=f"{site.place} {stranger.place}"
        )
        good = f"https://localhost:{site.port}"
        bad = [f"https://{site.place}", f"https://localhost:{stranger.port}"]
        vault = vault_with(roost, [good, *bad], headers(x_api_key=SECRET))
        grant = Guest(roost).grant(network=OPEN, http_credentials=[good, *bad])
        session = roost.session(roost.agent(model, functions=[grant]), vault_ids=[vault.id])

        answer = fetch_in(session, model, good, method="POST", body={"type": "text", "text": "hi"})
        assert answer["ok"]["body"]["text"] == "見つかりません"
        for origin in bad:
            assert "could not be verified" in fetch_in(session, model, origin)["error"]["message"]

    arrived = [(sent["host"], sent["x-api-key"], body) for _, sent, body in site.requests + stranger.requests]
    assert arrived == [(f"localhost:{site.port}", SECRET, b"hi")]


async def test_a_body_that_is_being_put_in_place_when_time_runs_out_is_still_charged(tmp_path):
    installing, may_finish = threading.Event(), threading.Event()

    def install(path, draft):
        installing.set()
        may_finish.wait()

    area = SimpleNamespace(staging=StagingArea(tmp_path), install=install, new_entries=lambda path: 3)
    quota = WriteQuota(SimpleNamespace(max_function_write_bytes=10, max_function_files=10), room=2**20)
    response = httpx2.Response(200, content=b"four")
    saving = asyncio.create_task(bodies.save(response, (area, "a/b/c"), quota, Redactor()))
    await asyncio.to_thread(installing.wait)
    saving.cancel()
    await asyncio.wait([saving])
    may_finish.set()

    assert (quota.written.bytes, quota.files) == (4, 7)
