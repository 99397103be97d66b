"""Whoever loses access loses their open streams, and the session tokens that they minted."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta
from uuid import UUID

import pytest
import sqlalchemy as sa

from roost.identity import tables
from roost.protocol.base import now
from support.client import PATIENCE, Frame, error, ok
from support.keys import bearer_of, held, new_key, new_token
from support.stored import query
from support.tenants import member_client, transaction


def open_streams(stack, roost, session, *secrets):
    streams = [stack.enter_context(held(roost, session, secret).stream()) for secret in secrets]
    assert [next(stream) for stream in streams] == [Frame(id=1)] * len(secrets)
    return streams


def rename(roost, session):
    ok(roost.patch(session.path, json={"display_name": "Afterwards"}))


@pytest.mark.both_databases
def test_revoking_a_key_or_a_token_ends_its_streams_and_no_others(roost, model):
    session, key = roost.chat(model), new_key(roost.as_user())
    of_key = new_token(roost.as_token(key["secret"]), session)["session_token"]
    token = new_token(roost, session)
    secrets = (key["secret"], of_key, token["session_token"])

    with ExitStack() as stack:
        spared, *ended = open_streams(stack, roost, session, session.created["session_token"], *secrets)
        ok(roost.as_user().delete(f"/v1/api-keys/{key['id']}"))
        ok(roost.delete(f"{session.path}/tokens/{token['id']}"))
        rename(roost, session)

        assert [next(stream, None) for stream in ended] == [None] * 3
        assert next(spared).event == "session_display_name_changed"
    for secret in secrets:
        error(roost.as_token(secret).get(session.path), 401)
    assert len(ok(roost.get(f"{session.path}/tokens"))["items"]) == 1


@pytest.mark.both_databases
@pytest.mark.on_cluster
def test_a_removed_member_keeps_no_access_through_a_token_even_after_joining_again(roost, model):
    session, member = roost.chat(model), member_client(roost, [roost.workspace_id])
    minted = new_token(member, session, ttl_seconds=86400)["session_token"]
    members = f"/v1/workspaces/{roost.workspace_id}/members"
    ok(roost.as_user().put(f"{members}/{member.id}", json={"role": "admin"}))

    with ExitStack() as stack:
        streams = open_streams(stack, roost, session, bearer_of(member), minted)
        ok(roost.as_user().delete(f"{members}/{member.id}"))
        rename(roost, session)

        assert [next(stream, None) for stream in streams] == [None] * 2
    error(roost.as_token(minted).get(session.path), 401)
    ok(roost.as_user().post(members, json={"user_id": member.id, "role": "member"}))
    ok(member.get(session.path))
    error(roost.as_token(minted).get(session.path), 401)


@pytest.mark.parametrize("backend", ["postgresql"])
def test_a_stream_authenticated_just_before_a_revocation_does_not_open(roost, model):
    session, key = roost.chat(model), new_key(roost.as_user())
    # A key is identified without this table, so the request is held just after that, at finding its session.
    held_up = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE '%%last_seq%%'"

    def status_of_stream():
        with roost.as_token(key["secret"]).http.stream("GET", f"{session.path}/events/stream") as response:
            return response.status_code

    with ThreadPoolExecutor() as threads:
        with transaction(roost) as tx:
            tx.execute(sa.text("LOCK TABLE sessions"))
            status, deadline = threads.submit(status_of_stream), time.monotonic() + PATIENCE
            while not query(roost, held_up):
                assert time.monotonic() < deadline
            ok(roost.as_user().delete(f"/v1/api-keys/{key['id']}"))

        assert status.result() == 401


def status_of_a_key_request(roost, member, meanwhile):
    """`meanwhile` is called once the request is authenticated, and before its body is sent."""
    body = json.dumps({"label": "Parting gift", "permissions": ["session.read"]})
    head = (
        f"POST /v1/api-keys HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {bearer_of(member)}\r\n"
        f"Kikuvi-Workspace: {roost.workspace_id}\r\nContent-Type: application/json\r\n"
        f"Content-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", roost.port), PATIENCE) as slow:
        slow.sendall(head.encode())
        assert slow.recv(100).startswith(b"HTTP/1.1 100")
        meanwhile()
        slow.sendall(body.encode())
        return int(slow.recv(100).split()[1])


@pytest.mark.on_cluster
def test_a_member_removed_while_their_request_is_still_arriving_gets_nothing_from_it(roost):
    member = member_client(roost, [roost.workspace_id])

    def remove():
        ok(roost.as_user().delete(f"/v1/organization/members/{member.id}"))

    assert status_of_a_key_request(roost, member, remove) == 401


@pytest.mark.both_databases
def test_a_key_is_not_made_behind_the_removal_that_listed_its_maker_s_keys(roost):
    member = member_client(roost, [roost.workspace_id])

    def remove_unannounced():
        """As a removal looks to a request that has passed every check and is waiting to write."""
        with transaction(roost) as tx:
            tx.execute(tables.workspace_members.delete().filter_by(user_id=UUID(member.id)))

    assert status_of_a_key_request(roost, member, remove_unannounced) == 404


@pytest.mark.both_databases
def test_access_that_ends_unannounced_or_by_expiry_ends_streams(own_roost, model):
    roost = own_roost(keep_alive_secs=0.05)
    session, key = roost.chat(model), new_key(roost.as_user())
    member = member_client(roost, [roost.workspace_id])
    of_key = new_token(roost.as_token(key["secret"]), session)["session_token"]
    expiring = new_token(roost, session)
    spared_secrets = (session.created["session_token"], roost.api_key, roost.user_token)

    with ExitStack() as stack:
        ended = open_streams(
            stack, roost, session, key["secret"], of_key, bearer_of(member), expiring["session_token"]
        )
        spared = open_streams(stack, roost, session, *spared_secrets)
        with transaction(roost) as tx:
            for table, row in ((tables.api_keys, key), (tables.session_tokens, expiring)):
                tx.execute(
                    table.update().filter_by(id=UUID(row["id"])).values(expires_at=now() - timedelta(hours=1))
                )
            tx.execute(tables.logins.delete().filter_by(user_id=UUID(member.id)))

        deadline = time.monotonic() + PATIENCE
        assert all(frame.comment and time.monotonic() < deadline for stream in ended for frame in stream)
        rename(roost, session)
        for stream in spared:
            assert next(frame for frame in stream if frame.event).event == "session_display_name_changed"
    error(roost.as_token(expiring["session_token"]).get(session.path), 401)
