from datetime import datetime, timedelta
from urllib.parse import urlsplit

import pytest
import sqlalchemy as sa
from standardwebhooks import Webhook
from starlette.responses import Response

from roost.protocol.webhooks import MAX_PER_WORKSPACE
from roost.testing import Call
from support.client import error, grant, ok
from support.full_workspace import QUESTION
from support.postgres import free_port
from support.stored import rows_of
from support.tenants import other_workspace, stored_bytes, transaction
from support.volume import eventually

ALL = ["approval.requested", "input.requested", "run.completed", "run.failed"]


def hook(team, url, events=("run.completed",)):
    created = ok(team.post("/v1/webhooks", json={"url": url, "events": events}), 201)
    return created | {"path": f"/v1/webhooks/{created['id']}"}


def deliveries(team, webhook, **filters):
    return ok(team.get(f"{webhook['path']}/deliveries", params={"order": "asc", **filters}))["items"]


def ended(team, webhook, status):
    eventually(lambda: deliveries(team, webhook, status=status))
    return deliveries(team, webhook, status=status)[0]


def a_run(team, model):
    model.reply("Hello.")
    (session := team.chat(model)).ask("Hi")
    return session


@pytest.mark.on_cluster
def test_each_kind_of_event_is_delivered_signed_and_holds_nothing_that_was_said(roost, model, mcp, receiver):
    team = other_workspace(roost)
    webhook, few = hook(team, receiver.url, ALL), hook(team, receiver.url + "/few", ["run.failed"])
    strangers = hook(other := other_workspace(roost), receiver.url, ALL)
    config = {
        "mcp": [grant(mcp, deploy="require_approval")],
        "builtin": {"ask_user": {"widgets": [{"type": "confirm"}]}},
    }
    session = team.session(team.agent(model, **config), metadata={"customer": "顧客"})
    model.reply(
        Call("mcp__crm__deploy", {"target": "private"}),
        Call("builtin__ask_user__ask", {"questions": [QUESTION]}),
    )
    model.reply("private")
    model.fail(401)

    session.send("private")
    asked = session.wait("approval_requested")
    session.cancel()
    session.ask("private")
    failed = session.ask_and_fail("private")

    received = [each for each in (receiver.next() for _ in range(5)) if each.path == "/"]
    notices = {
        each["type"]: each
        for each in (Webhook(webhook["secret"]).verify(r.body, r.headers) for r in received)
    }
    assert sorted(notices) == ALL
    assert not any(b"private" in each.body for each in received)
    assert notices["approval.requested"] == {
        "type": "approval.requested",
        "timestamp": asked["created_at"],
        "data": {
            "workspace_id": team.workspace_id,
            "agent_id": session.created["agent_id"],
            "session_id": session.id,
            "metadata": {"customer": "顧客"},
            **{name: asked[name] for name in ("run_id", "seq", "call_id", "server", "tool", "expires_at")},
        },
    }
    assert notices["run.failed"]["data"]["code"] == failed["code"]
    logged = ended(team, few, "delivered")
    assert (logged["notice"], logged["attempts"][0]["status"]) == (notices["run.failed"], 204)
    assert (len(deliveries(team, few)), deliveries(other, strangers)) == (1, [])
    for each in (webhook, few):
        ok(team.delete(each["path"]))


@pytest.mark.both_databases
def test_a_delivery_is_tried_again_under_one_id_until_it_is_taken_or_its_tries_run_out(
    own_roost, model, receiver
):
    roost = own_roost(webhook_retry_secs=0.000001)
    webhook, nobody = hook(roost, receiver.url), hook(roost, f"http://127.0.0.1:{free_port()}")
    receiver.answers += [Response(status_code=500), Response(status_code=307, headers={"location": "/moved"})]

    a_run(roost, model)

    delivered, failed = ended(roost, webhook, "delivered"), ended(roost, nobody, "failed")
    assert [attempt["status"] for attempt in delivered["attempts"]] == [500, 307, 204]
    sent = [receiver.next() for _ in range(3)]
    assert {(each.path, each.headers["webhook-id"], each.body) for each in sent} == {
        ("/", delivered["id"], sent[0].body)
    }
    assert (len(failed["attempts"]), failed["next_attempt_at"]) == (10, None)
    assert "Could not connect" in failed["attempts"][0]["error"]

    ok(roost.patch(nobody["path"], json={"url": receiver.url}))
    ok(roost.post(f"{nobody['path']}/deliveries/{failed['id']}/resend"))
    assert receiver.next().headers["webhook-id"] == failed["id"]


def test_a_receiver_can_ask_for_a_pause_or_for_no_more(roost, model, receiver):
    team = other_workspace(roost)
    webhook = hook(team, receiver.url)
    receiver.answers += [
        Response(status_code=429, headers={"retry-after": "7200"}),
        Response(status_code=410),
    ]

    a_run(team, model)
    eventually(lambda: deliveries(team, webhook)[0]["attempts"])
    [paused] = deliveries(team, webhook)
    pause = datetime.fromisoformat(paused["next_attempt_at"]) - datetime.fromisoformat(
        paused["attempts"][0]["at"]
    )
    assert pause >= timedelta(hours=2)
    a_run(team, model)
    ended(team, webhook, "failed")
    a_run(team, model)

    assert [each["status"] for each in deliveries(team, webhook)] == ["failed", "failed"]
    assert not ok(team.get(webhook["path"]))["enabled"]
    error(team.post(f"{webhook['path']}/deliveries/{paused['id']}/resend"), 409)


@pytest.mark.one_server("it kills the one process")
def test_a_receiver_that_hangs_holds_up_no_other_and_a_crash_loses_nothing(own_roost, model, receiver):
    roost = own_roost()
    slow = hook(roost, receiver.url + "/held")
    a_run(roost, model)
    cut = receiver.next()
    quick = hook(roost, receiver.url + "/quick")
    a_run(roost, model)
    assert receiver.next().path == "/quick"
    ended(roost, quick, "delivered")

    roost.kill()
    receiver.release.set()
    with transaction(roost) as tx:  # as when the lease of the attempt has run out
        tx.execute(sa.text("UPDATE deliveries SET due_at = 0 WHERE due_at IS NOT NULL"))
    roost.start()

    again = {receiver.next().headers["webhook-id"] for _ in range(2)}
    assert again == {each["id"] for each in deliveries(roost, slow)}
    assert cut.headers["webhook-id"] in again


@pytest.mark.one_server("it starts the one process with other settings")
def test_the_guard_checks_a_url_when_it_is_given_and_again_at_delivery(own_roost, model, receiver, tmp_path):
    before = own_roost(data=tmp_path)
    webhook = hook(before, receiver.url)
    before.stop()
    roost = own_roost(data=tmp_path, allow_private=f"127.0.0.1:{urlsplit(model.base_url('anthropic')).port}")
    new = {"url": receiver.url, "events": ALL}

    assert "--allow-private" in error(roost.post("/v1/webhooks", json=new), 400)["message"]
    assert "--allow-private" in error(roost.patch(webhook["path"], json=new), 400)["message"]
    a_run(roost, model)
    eventually(lambda: deliveries(roost, webhook)[0]["attempts"])
    assert "--allow-private" in deliveries(roost, webhook)[0]["attempts"][0]["error"]


@pytest.mark.both_databases
def test_a_secret_is_shown_once_and_a_deleted_session_takes_its_deliveries_along(roost, model, receiver):
    team, new = other_workspace(roost), {"url": receiver.url, "events": ALL}
    first, replayed = (
        team.post("/v1/webhooks", json=new, headers={"Idempotency-Key": "k"}) for _ in range(2)
    )
    created = ok(first, 201)
    secret = created.pop("secret")
    session = a_run(team, model)

    assert [ok(replayed, 200)] == [created] == ok(team.get("/v1/webhooks"))["items"]
    assert secret.removeprefix("whsec_").encode() not in stored_bytes(roost)
    assert len(rows_of(roost, session, "deliveries")) == 1
    ok(team.delete(session.path))
    assert rows_of(roost, session, "deliveries") == []
    for _ in range(MAX_PER_WORKSPACE - 1):
        hook(team, receiver.url)
    error(team.post("/v1/webhooks", json=new), 409)
