from uuid import UUID

import pytest

from roost.identity.tables import password_resets
from roost.protocol.base import now
from support.client import Client, Session, error, ok
from support.keys import new_key, new_token
from support.server import EMAIL
from support.tenants import (
    PASSWORD,
    audited,
    has_ended,
    invite,
    member_client,
    stored_bytes,
    token_of,
    transaction,
)

NEW = "a brand new password"


def sign_in(roost, member, password):
    return roost.as_token(None).post("/v1/auth/sign-in", json={"email": member.email, "password": password})


def change(member, current, new=NEW):
    return member.put("/v1/me/password", json={"current_password": current, "new_password": new})


def reset(roost, link):
    return roost.as_token(None).post("/v1/auth/reset", json={"token": token_of(link), "password": NEW})


def test_changing_a_password_ends_the_other_logins(roost, model):
    member, session = member_client(roost, [roost.workspace_id]), roost.chat(model)
    laptop = Client(roost.url, ok(sign_in(roost, member, PASSWORD))["access_token"])
    assert "current_password" in error(change(member, "not my password"), 400)["message"]
    assert "new_password" in error(change(member, PASSWORD, "short"), 400)["message"]

    minted = roost.as_token(new_token(laptop, session)["session_token"])

    with Session(laptop, session.created).stream() as stream:
        ok(change(member, PASSWORD), 204)
        assert has_ended(stream, session)

    error(laptop.get("/v1/me"), 401)
    error(minted.get(session.path), 401)
    error(sign_in(roost, member, PASSWORD), 401)
    ok(sign_in(roost, member, NEW))
    ok(member.post("/v1/auth/sign-out"), 204)
    entries = audited(roost, subject=member.id, category="authentication")
    assert [(each["action"], *each["details"].values()) for each in entries] == [
        ("login", "invitation"),
        ("login", "password"),
        ("login_refused", "password", "wrong_password"),
        ("password_changed", 1),
        ("login_refused", "password", "wrong_password"),
        ("login", "password"),
        ("logout",),
    ]
    assert {each["ip"] for each in entries} == {"127.0.0.1"}


def test_signing_out_ends_the_streams_of_that_login(roost, model):
    member, session = member_client(roost, [roost.workspace_id]), roost.chat(model)
    with Session(member, session.created).stream() as stream:
        ok(member.post("/v1/auth/sign-out"), 204)
        assert has_ended(stream, session)


@pytest.mark.both_databases
def test_a_reset_shuts_everyone_out_until_its_link_is_used(own_roost, model):
    roost = own_roost(keep_alive_secs=0.1, max_sign_in_attempts=2, public_url="https://roost.example.com/")
    member, session = member_client(roost, [roost.workspace_id]), roost.chat(model)
    assert [change(member, "a guess").status_code for _ in range(3)] == [400, 400, 429]

    with Session(member, session.created).stream() as stream:
        link = roost.command("admin", "reset-password", "--email", member.email.upper()).stdout
        assert len([*zip(stream, range(1000), strict=False)]) < 1000, "the stream stayed open"

    assert link.startswith("https://roost.example.com/reset#token=")
    assert token_of(link).encode() not in stored_bytes(roost)
    error(member.get("/v1/me"), 401)
    ok(roost.as_token(ok(reset(roost, link))["access_token"]).get("/v1/me"))
    error(reset(roost, link), 401)
    error(sign_in(roost, member, PASSWORD), 401)
    ok(sign_in(roost, member, NEW))
    assert audited(roost, action="password_reset_issued")[0]["actor"] == {"type": "operator"}
    assert audited(roost, action="password_reset")[0]["subject"] == member.id


@pytest.mark.both_databases
def test_a_reset_ends_what_a_thief_could_have_made_and_lists_what_a_backend_may_need(roost, model, receiver):
    member, session = member_client(roost, [roost.workspace_id], role="admin"), roost.chat(model)
    token, invitation = new_token(member, session), invite(member, role="admin")
    key = new_key(member, label="Shop\x1b[2J")
    webhook = ok(member.post("/v1/webhooks", json={"url": receiver.url, "events": ["run.failed"]}))

    done = roost.command("admin", "reset-password", "--email", member.email)
    ok(roost.delete(f"/v1/webhooks/{webhook['id']}"))
    ok(reset(roost, done.stdout))

    error(roost.as_token(token["session_token"]).get(session.path), 401)
    error(roost.post("/v1/auth/join", json={"token": invitation["token"], "password": NEW}), 401)
    ok(roost.as_token(key["secret"]).get(session.path))
    assert f'API key {key["prefix"]} "Shop' in done.stderr
    assert "Webhook to 127.0.0.1" in done.stderr
    assert "\x1b" not in done.stderr
    ok(roost.as_user().delete(f"/v1/organization/members/{member.id}"))


def test_a_reset_link_ends_with_the_membership(roost):
    member = member_client(roost)
    link = roost.command("admin", "reset-password", "--email", member.email).stdout
    ok(roost.as_user().delete(f"/v1/organization/members/{member.id}"))
    error(reset(roost, link), 401)


def test_a_reset_voids_the_password_at_once_and_its_link_expires(roost):
    member = member_client(roost)
    link = roost.command("admin", "reset-password", "--email", member.email).stdout
    error(sign_in(roost, member, PASSWORD), 401)
    with transaction(roost) as tx:
        tx.execute(password_resets.update().filter_by(user_id=UUID(member.id)).values(expires_at=now()))
    assert "out of date" in error(reset(roost, link), 401)["message"]


def test_resetting_a_stranger_says_so(roost):
    done = roost.command("admin", "reset-password", "--email", "nobody@example.com", check=False)
    assert (done.returncode, done.stderr) == (1, "Error: No member has the address nobody@example.com.\n")


@pytest.mark.one_server("the database is in the data directory")
def test_a_reset_in_the_wrong_directory_says_so_and_makes_no_database(roost, tmp_path):
    done = roost.command(
        "admin", "reset-password", "--email", EMAIL, "--data", tmp_path / "typo", check=False
    )
    assert (done.returncode, "no data directory" in done.stderr, list(tmp_path.iterdir())) == (2, True, [])
