"""Reading a log takes a bounded amount of memory, however large its events are."""

import json
import socket
from contextlib import ExitStack

import pytest

from roost.log.rows import Stored
from roost.runtime.channel import Channel
from roost.settings import MIB
from roost.testing import Call
from support.client import PATIENCE, error, grant, ok, text_of
from support.floods import peak_memory
from support.forks import republish
from support.keys import held, new_token
from support.stored import nodes_of
from support.tenants import key_client, new_workspace

PAGE_BYTES = 4 * MIB


def with_messages(roost, model, texts):
    session, model.respond = roost.chat(model), lambda _: "Noted."
    for text in texts:
        session.send(text)
        session.wait("run_completed")
    return session


def pages(client, path, cursor_name, **query):
    cursor = {}
    while True:
        answer = client.get(path, params=query | cursor)
        yield len(answer.content), ok(answer)["items"]
        if answer.json()["next_cursor"] is None:
            return
        cursor = {cursor_name: answer.json()["next_cursor"]}


def unread_stream(stack, roost, session):
    stuck = stack.enter_context(socket.socket())
    stuck.settimeout(PATIENCE)
    stuck.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    stuck.connect(("127.0.0.1", roost.port))
    head = f"GET {session.path}/events/stream?after_seq=0 HTTP/1.1\r\nHost: localhost\r\n"
    stuck.sendall(f"{head}Authorization: Bearer {roost.api_key}\r\n\r\n".encode())
    received = b""
    while b"message_user" not in received:
        received += stuck.recv(1024)


@pytest.mark.both_databases
@pytest.mark.on_cluster
@pytest.mark.slow
def test_pages_exports_and_streams_give_every_large_event_once(roost, model):
    # A control character takes six bytes of JSON, so the second is larger than a page.
    texts = ["a" * MIB, "\1" * 800_000, "small", *(letter * MIB for letter in "bcde")]
    session = with_messages(roost, model, texts)

    for reader in (session, held(roost, session, session.created["session_token"])):
        client, path = reader.client, f"{session.path}/events"
        rising = list(pages(client, path, "after_seq", order="asc", limit=200))
        falling = list(pages(client, path, "before_seq", order="desc", limit=200))
        events = [event for _, items in rising for event in items]
        with reader.stream(after_seq=0) as stream:
            while next(stream).id != events[-1]["seq"]:
                pass

        assert all(size < PAGE_BYTES + 1000 or len(items) == 1 for size, items in rising + falling)
        said = [text_of(each) for each in events if each["type"] == "message_user"]
        assert said == texts
        assert [event for _, items in falling for event in items] == events[::-1]
        assert [frame.data for frame in stream.frames if frame.event] == events
        assert list(map(json.loads, client.get(f"{session.path}/export").text.splitlines())) == events


@pytest.mark.one_server
def test_neither_a_page_nor_streams_that_are_never_read_hold_the_log_in_memory(own_roost, model):
    roost = own_roost()
    session = with_messages(roost, model, ["\1" * MIB] * 4)
    roost.stop(), roost.start()  # so that the peak is not that of writing them
    before = peak_memory(roost)

    ok(roost.get(f"{session.path}/events", params={"order": "asc", "after_seq": 2, "limit": 200}))
    assert peak_memory(roost) - before < 40 * MIB
    with ExitStack() as stack:
        for _ in range(40):
            unread_stream(stack, roost, session)
        assert peak_memory(roost) - before < 40 * 6 * MIB  # which is one event for each


def test_a_sessions_tokens_share_a_few_streams(roost, model):
    session, other = roost.chat(model), roost.chat(model)
    node, path = nodes_of(roost)[0], f"{session.path}/events/stream"  # it is a node's limit
    holders = [held(node, session, new_token(roost, session)["session_token"]) for _ in range(3)]

    with ExitStack() as stack:
        for number in range(15):
            stack.enter_context(holders[number % 2].stream())
        with holders[0].stream():
            refused = error(holders[2].client.get(path), 429)
            stack.enter_context(session.stream())
            stack.enter_context(held(node, other, other.created["session_token"]).stream())
        status = 429
        while status == 429:  # until the server has seen that one close
            with holders[2].client.http.stream("GET", path) as answer:
                status = answer.status_code

    assert ("ROOST_MAX_TOKEN_STREAMS_PER_SESSION" in refused["message"], status) == (True, 200)


@pytest.mark.both_databases
def test_the_inbox_ends_a_page_early_and_misses_no_request(roost, model, mcp):
    client = key_client(roost, workspace_id=new_workspace(roost))
    agent = client.agent(model, mcp=[grant(mcp, deploy="require_approval")])
    targets = [letter * size for letter, size in zip("abcdefg", [1, *[900_000] * 5, 1], strict=True)]
    for some in (targets[:4], targets[4:]):
        model.reply(*(Call("mcp__crm__deploy", {"target": target}) for target in some))
        session = client.session(agent)
        session.send("Deploy")
        session.wait("approval_requested")

    found = list(pages(client, "/v1/inbox", "after", limit=200))

    assert [size < PAGE_BYTES + 5000 for size, _ in found] == [True, True]
    assert sorted(item["event"]["arguments"]["target"] for _, items in found for item in items) == targets


@pytest.mark.both_databases
def test_a_page_of_agent_versions_ends_early_too(roost, model):
    session = roost.chat(model)
    for _ in range(6):
        republish(roost, session, system_prompt="x" * 900_000)

    found = list(pages(roost, f"/v1/agents/{session.created['agent_id']}/versions", "after"))

    assert [[each["version"] for each in items] for _, items in found] == [[7, 6, 5, 4], [3, 2, 1]]


def test_a_channel_remembers_only_as_many_latest_rows_as_fit():
    channel, remembered = Channel(), []

    for seq, size in enumerate([100_000, 100_000, 100_000, MIB, 10], 1):
        channel.add([Stored(seq, "message_user", True, b"x" * size)])
        remembered.append([frame.seq for frame in channel.recent])

    assert remembered == [[1], [1, 2], [2, 3], [], [5]]
