"""What one session token, or one connection, can take of a server."""

import resource
import select
import time
from contextlib import ExitStack, suppress

import psutil
import pytest

from roost.security import descriptors
from roost.settings import MIB
from support import raw
from support.client import PATIENCE, error, ok
from support.keys import held, new_token

pytestmark = pytest.mark.one_server("each node counts for itself")
HELLO = {"type": "input", "text": "Hello"}


@pytest.fixture
def opened():
    with ExitStack() as stack:
        yield stack.enter_context


def first_answered(connections):
    return select.select(connections, [], [], PATIENCE)[0][0]


def test_a_token_that_sends_too_many_messages_is_told_when_to_send_the_next(roost, model):
    session = roost.session(roost.agent(model), budget={"model_calls": 0})
    customer = roost.as_token(session.created["session_token"])

    answers = [customer.post(f"{session.path}/events", json=HELLO) for _ in range(100)]

    accepted = [each for each in answers if each.is_success]
    assert 30 <= len(accepted) == len(session.events("message_user")) < 60
    refused = next(each for each in reversed(answers) if not each.is_success)
    assert "600 requests a minute" in error(refused, 429)["message"]
    assert refused.headers["Retry-After"] in ("1", "2")
    session.send("A key has no such limit")
    held(roost, session, new_token(roost, session)["session_token"]).send(
        "Nor has another token used its own"
    )


def test_a_token_that_waits_as_told_is_served_and_large_bodies_count_for_more(own_roost, model):
    roost = own_roost(max_token_requests_per_minute=120)
    session = roost.chat(model)
    customer = roost.as_token(session.created["session_token"])
    padded = b'{"display_name": "A"}'.ljust(120 * 16 * 1024)

    ok(customer.patch(session.path, content=padded, headers={"Content-Type": "application/json"}))
    while (answer := customer.get(session.path)).is_success:
        pass

    time.sleep(int(answer.headers["Retry-After"]))
    ok(customer.get(session.path))


def test_unfinished_bodies_have_a_total_for_a_token_and_for_all_but_small_ones_always_pass(
    own_roost, model, opened
):
    roost = own_roost(max_body_bytes=MIB, max_open_body_bytes=6 * MIB + 100)
    session = roost.chat(model)
    body = b'{"display_name": "A"}'.ljust(MIB)

    def refusal_among(count, token):
        begun = []
        for _ in range(count):
            begun.append(opened(raw.begin(roost, "PATCH", session.path, token, MIB)))
            with suppress(ConnectionError):
                begun[-1].sendall(body[:-1])
        begun.remove(refused := first_answered(begun))
        return raw.answer(refused), begun

    (status, message), waiting = refusal_among(3, session.created["session_token"])
    assert (status, message) == (429, f"A session token may be sending {2 * MIB} bytes of JSON at once.")
    (status, message), more = refusal_among(5, roost.api_key)
    assert (status, "too many large requests" in message) == (429, True)

    ok(roost.patch(session.path, json={"display_name": "B"}))
    for connection in more:
        connection.sendall(b" ")
        assert raw.answer(connection)[0] == 200
    waiting[0].sendall(b" ")
    assert raw.answer(waiting[0])[0] == 200


def test_a_token_may_have_only_so_many_requests_open(roost, model, opened):
    session = roost.chat(model)
    token = session.created["session_token"]

    begun = [opened(raw.begin(roost, "PATCH", session.path, token, 10)) for _ in range(129)]

    assert raw.answer(first_answered(begun)) == (429, "A session token may have 128 requests open at once.")


def test_a_client_that_stalls_is_dropped(own_roost, model, opened):
    roost = own_roost(transfer_timeout_secs=0.5)
    session = roost.session(roost.agent(model), budget={"model_calls": 0})
    session.ask_and_fail("\x01" * MIB)  # six bytes each in JSON, which is more than the kernel buffers
    page = f"{session.path}/events?after_seq=2&order=asc"
    size = len(roost.get(page).content)
    in_head = opened(raw.connect(roost))
    in_head.sendall(b"GET /healthz HTTP/1.1\r\nHost: loc")
    in_body = opened(raw.begin(roost, "PATCH", session.path, roost.api_key, 100, b"{"))
    not_reading = opened(raw.begin(roost, "GET", page, session.created["session_token"]))

    status, message = raw.answer(in_body)
    assert (status, message[:25]) == (400, "The body came too slowly.")
    assert raw.bytes_until_closed(in_body) == raw.bytes_until_closed(in_head) == 0
    port, server = not_reading.getsockname()[1], psutil.Process(roost.process.pid)
    while any(each.raddr and each.raddr.port == port for each in server.net_connections()):
        ok(roost.get("/healthz"))
    assert raw.bytes_until_closed(not_reading) < size


def test_a_body_that_trickles_is_refused_although_it_never_pauses_for_long(own_roost, opened):
    roost = own_roost(transfer_timeout_secs=0.5)
    connection = opened(raw.begin(roost, "POST", "/v1/agents", roost.api_key, 10_000))

    while not select.select([connection], [], [], 0.05)[0]:
        connection.sendall(b" ")

    assert "1024 bytes a second" in raw.answer(connection)[1]


def test_headers_without_end_are_refused(roost, opened):
    connection = opened(raw.connect(roost))
    connection.sendall(b"GET /healthz HTTP/1.1\r\nX-Long: " + b"a" * 65 * 1024)

    assert connection.recv(100).startswith(b"HTTP/1.1 400")


def test_the_server_raises_its_limit_on_open_files(own_roost):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, hard))
    try:
        roost = own_roost(fresh=True, bootstrap=False)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))

    assert resource.prlimit(roost.process.pid, resource.RLIMIT_NOFILE) == (hard, hard)


@pytest.mark.slow
def test_the_connections_that_have_been_idle_longest_are_closed(roost, opened):
    descriptors.raise_limit()
    kept = []
    for _ in range(2300):
        kept.append(opened(raw.begin(roost, "GET", "/healthz", "")))
        assert raw.answer(kept[-1])[0] == 200

    assert raw.bytes_until_closed(kept[0]) == 0
    kept[-1].sendall(raw.head("GET", "/healthz", ""))
    assert raw.answer(kept[-1])[0] == 200


def test_streams_and_idle_connections_never_take_the_last_open_files(own_roost, model, opened):
    roost = own_roost()
    resource.prlimit(roost.process.pid, resource.RLIMIT_NOFILE, (400, 400))
    session = roost.chat(model)
    stream = f"{session.path}/events/stream"

    statuses = []
    for _ in range(400):
        connection = opened(raw.begin(roost, "GET", stream, roost.api_key))
        statuses.append(connection.recv(12)[-3:])
    for _ in range(300):
        opened(raw.connect(roost))

    assert statuses == [b"200"] * 200 + [b"429"] * 200
    model.reply("Still here.")
    newcomer = roost.as_token(roost.api_key)
    ok(newcomer.post(f"{session.path}/events", json=HELLO))
    while ok(newcomer.get(session.path))["status"] == "active":
        pass
    assert ok(newcomer.get(f"{session.path}/events"))["items"][0]["type"] == "run_completed"
