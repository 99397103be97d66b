"""Settings, errors, retries and paging."""

import asyncio
import os
import pickle
import socket
import subprocess
import sys
import time
from uuid import uuid4

import pytest

from roost.client import (
    ApiError,
    AsyncRoost,
    Conflict,
    Forbidden,
    InternalError,
    InvalidRequest,
    NotFound,
    Roost,
    TooManyRequests,
    Unauthorized,
    UnexpectedAnswer,
    Unreachable,
    connection,
)
from roost.protocol import errors
from support.client import PATIENCE
from support.server import clean_environment
from support.tenants import PASSWORD, member_client

FAULT = {"error": {"code": "internal", "message": "Broke."}}
BUSY = {"error": {"code": "too_many_requests", "message": "Later."}}
USE = """
import os, signal, sys, threading
from roost.client import Roost

roost = Roost()
session = roost.sessions.open(sys.argv[1])
print(sorted({name.split(".")[1] for name in sys.modules if name.startswith("roost.")}))
print([name for name in ("fastapi", "sqlalchemy", "aiohttp", "uvicorn", "mcp") if name in sys.modules])
session.info()
sys.stdout.flush()
if (child := os.fork()) == 0:
    print("child", session.info().status, flush=True)
    os._exit(0)
os.waitpid(child, 0)
try:
    for event in session.stream():
        threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
except KeyboardInterrupt:
    print("interrupted", session.info().status)
left_open = iter(session.stream())
next(left_open)
"""


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(connection, "FIRST_PAUSE_SECS", 0.002)


def test_a_script_needs_only_the_environment_and_loads_none_of_the_server(roost, model):
    environment = clean_environment(ROOST_URL=f"{roost.url}/v1/", ROOST_API_KEY=f"\ufeff{roost.api_key}\r\n")
    command = [sys.executable, "-c", USE, roost.chat(model).id]

    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=PATIENCE)

    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines() == ["['client', 'protocol']", "[]", "child idle", "interrupted idle"]


def test_bad_settings_are_named_and_the_key_is_never_shown(roost):
    for url in ("localhost:8700", "http://me:secret@example.com", "http://example.com:99999"):
        with pytest.raises(ValueError, match="ROOST_URL") as refused:
            Roost(url)
        assert "secret" not in str(refused.value)
    with pytest.raises(ValueError, match="ROOST_API_KEY") as refused:
        Roost(roost.url, "Bearer secret")
    assert "secret" not in str(refused.value)
    assert "ROOST_API_KEY" not in os.environ
    with pytest.raises(Unauthorized, match="Set ROOST_API_KEY"):
        Roost(roost.url).agents.list().first()


def test_a_proxy_is_never_sent_the_key_to_a_server_on_this_machine(roost, relay, monkeypatch):
    monkeypatch.setenv("http_proxy", relay.url)
    monkeypatch.setenv("no_proxy", "")

    with Roost(roost.url, roost.api_key) as client:
        client.agents.list().first()

    assert relay.seen == []


def test_find_takes_an_id_and_finds_nothing_for_what_cannot_be_a_name(client):
    agent = client.agents.create(name=uuid4().hex)

    assert client.agents.find(agent.id) == agent
    for name in ("", "x" * 201):
        with pytest.raises(NotFound):
            client.agents.find(name)


def test_each_code_of_the_server_has_its_own_class():
    codes = {kind.code for kind in (errors.RoostError, *errors.RoostError.__subclasses__())}

    assert sorted(kind.code for kind in ApiError.__subclasses__()) == sorted(codes)


def test_a_refusal_is_raised_at_once_with_its_details(roost, relayed, relay, model):
    session = relayed.sessions.create(roost.agent(model)["id"], session_token={"scopes": ["read"]})
    with Roost(relay.url, session.token) as holder:
        refusals = [
            (InvalidRequest, 400, lambda: session.send("")),
            (Unauthorized, 401, holder.agents.list().first),
            (Forbidden, 403, holder.sessions.open(session.id).delete),
            (NotFound, 404, lambda: relayed.agents.delete(uuid4())),
            (Conflict, 409, lambda: session.attachments.upload(b"A", name="a.txt")),
        ]
        for kind, status, request in refusals:
            relay.seen.clear()
            with pytest.raises(kind) as refused:
                request()
            copy = pickle.loads(pickle.dumps(refused.value))
            assert (copy.status, bool(copy.request_id), len(relay.seen)) == (status, True, 1)


def test_answers_that_are_not_roosts_say_so(relayed, relay):
    relay.answer("", 402, {"error": {"code": "unfunded", "message": "Pay."}})
    relay.answer("", 308, b"", location="https://roost.example.com/healthz")
    relay.answer("", 200, b"<html>")
    relay.answer("", 200, {"hello": 1})

    with pytest.raises(ApiError, match="Pay") as refused:
        relayed.check_health()
    assert (type(refused.value), refused.value.code) == (ApiError, "unfunded")
    with pytest.raises(ApiError, match=r"308 Permanent Redirect\. It redirects to https"):
        relayed.check_health()
    with pytest.raises(UnexpectedAnswer, match="JSON"):
        relayed.check_health()
    with pytest.raises(UnexpectedAnswer, match='lacks "id"'):
        relayed.agents.get(uuid4())


@pytest.mark.parametrize("name", ["", ".", "..", "a/versions"])
def test_an_id_cannot_lead_to_another_route(relayed, relay, name):
    session = relayed.sessions.open(uuid4())
    for request in (
        lambda: relayed.agents.delete(name),
        lambda: relayed.sessions.open(name),
        lambda: session.volume.delete("tmp", name.replace("a/", "/")),
    ):
        with pytest.raises(InvalidRequest):
            request()
    assert relay.seen == []


def test_a_lost_answer_is_retried_with_one_effect(relayed, relay):
    name = str(uuid4())
    relay.lose_answer("POST")
    relay.answer("POST", 502, b"Bad Gateway")
    relay.cut("POST", 10)
    relay.lose_answer("DELETE")

    agent = relayed.agents.create(name=name)

    assert [seen.headers["idempotency-key"] for seen in relay.seen].count(
        relay.seen[0].headers["idempotency-key"]
    ) == 4
    assert relayed.agents.find(name) == agent
    relayed.agents.delete(agent.id)
    with pytest.raises(NotFound, match=f'No agent is named "{name}"'):
        relayed.agents.find(name)


def test_a_secret_whose_answer_was_lost_is_replaced(roost, relay, model):
    label = str(uuid4())
    with Roost(relay.url, roost.user_token, workspace_id=roost.workspace_id) as admin:
        session = admin.sessions.open(roost.chat(model).id)
        for route in ("api-keys", "tokens", "invitations"):
            relay.lose_answer(f"POST .*/{route}")

        key = admin.api_keys.create(label=label, permissions=["session.read"])
        token = session.tokens.create()
        invited = admin.invitations.create(email=f"{label}@example.com", role="member")

        keys = [(each.id == key.id, bool(each.revoked_at)) for each in admin.api_keys.list(limit=2)]
        assert keys == [(True, False), (False, True)]
        assert len(session.tokens.list().all()) == 2  # with the one from its creation
        assert admin.auth.invitation(token=invited.link.partition("#token=")[2]).email == invited.email
    for secret in (key.secret, token.session_token):
        with Roost(roost.url, secret) as holder:
            assert holder.sessions.open(session.id).info().id == session.id


def test_what_has_no_receipt_is_not_sent_twice(relayed, relay):
    relay.lose_answer("trials")

    with pytest.raises(Unreachable):
        relayed.functions.trial(source={"type": "platform", "package": "absent"}, tool="list")
    assert len(relay.seen) == 1


def test_retries_obey_retry_after_and_end(relayed, relay, roost):
    relay.answer("", 429, BUSY, retry_after="1")
    began = time.monotonic()
    relayed.check_health()
    assert time.monotonic() - began >= 1

    relay.answer("", 429, BUSY, retry_after="900")
    with pytest.raises(TooManyRequests) as refused:
        relayed.check_health()
    assert refused.value.retry_after == 900

    for _ in range(3):
        relay.answer("", 500, FAULT)
    with pytest.raises(InternalError, match="Broke"):
        relayed.check_health()
    assert len(relay.seen) == 6

    with Roost(relay.url, roost.api_key, retry_secs=0.1) as hasty:
        hasty.check_health()
        for _ in range(100):
            relay.lose_answer("")
        with pytest.raises(Unreachable):
            hasty.check_health()


def test_a_server_that_never_answered_is_soon_given_up(monkeypatch):
    monkeypatch.setattr(connection, "FIRST_CONTACT_SECS", 0.05)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"

        with Roost(url, retry_secs=3600) as client, pytest.raises(Unreachable, match=url):
            client.check_health()


def test_a_signed_in_client_renews_its_token(roost, relay):
    email = member_client(roost).email
    with Roost(relay.url, "") as client:
        client.auth.sign_in(email=email, password=PASSWORD)
        relay.answer("/me", 401, {"error": {"code": "unauthorized", "message": "Expired."}})

        assert client.me.info().user.primary_email == email
    first, second = (seen.headers["authorization"] for seen in relay.matching("/me"))
    assert first != second


async def test_lists_are_paged_only_as_far_as_they_are_read(roost, relay, async_client):
    name = str(uuid4())
    made = [await async_client.agents.create(name=name) for _ in range(53)]

    async with AsyncRoost(relay.url, roost.api_key) as client:
        assert await client.agents.list(search=name).first() == made[-1]
        assert len(relay.seen) == 1
        assert [agent async for agent in client.agents.list(search=name, order="asc")] == made
        assert await client.agents.list(search=name, after=made[-1].id, limit=51).all() == made[51:0:-1]
        assert await client.agents.list(limit=0).all() == []
        with pytest.raises(Conflict, match="53 agents are named"):
            await client.agents.find(name)
        with pytest.raises(TypeError, match="serach"):
            client.agents.list(serach=name)


def test_the_wrong_kind_of_loop_is_explained(roost, client):
    waits = AsyncRoost(roost.url, roost.api_key)
    with pytest.raises(TypeError, match="async for"):
        list(waits.agents.list())
    with pytest.raises(TypeError, match="async with"), waits:
        pass
    with pytest.raises(TypeError, match="use AsyncRoost"):
        aiter(client.agents.list())


def test_a_client_outlives_its_loop_and_may_block_inside_another(roost, client):
    waits = AsyncRoost(roost.url, roost.api_key)

    async def both():
        return await waits.sessions.count_waiting() - client.sessions.count_waiting()

    assert [asyncio.run(both()) for _ in range(2)] == [0, 0]
