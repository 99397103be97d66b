import json
from datetime import timedelta

import pytest
import sqlalchemy as sa

from roost.identity import tables
from roost.protocol.base import now
from roost.security.tokens import digest
from support.client import error, ok
from support.server import EMAIL
from support.tenants import in_parallel, member_client, new_member, other_workspace, stored_bytes, transaction

PASSWORD = "correct horse café"


def sign_in(browser, email, password=PASSWORD, **headers):
    return browser.post("/v1/auth/sign-in", json={"email": email, "password": password}, headers=headers)


def set_up(roost, link=None, **fields):
    token = (link or roost.setup_link).partition("#token=")[2]
    body = {"token": token, "email": EMAIL, "password": PASSWORD} | fields
    return roost.as_token(None).post("/v1/auth/setup", json=body)


def refresh(browser, origin=None):
    return browser.post("/v1/auth/refresh", headers={"Origin": origin or browser.url})


def holder(roost, answer):
    return roost.as_token(ok(answer, 200)["access_token"])


@pytest.fixture
def email(roost):
    return new_member(roost, PASSWORD, [roost.workspace_id])


@pytest.fixture
def browser(roost):
    return roost.as_token(None)


@pytest.mark.both_databases
def test_the_printed_link_makes_one_administrator(own_roost):
    roost = own_roost(bootstrap=False)
    assert "password" in error(set_up(roost, password="too short"), 400)["message"]
    assert "email" in error(set_up(roost, email="admin"), 400)["message"]

    answers = in_parallel(lambda _: set_up(roost, email=" Admin@Example.com ", display_name=" 管理者 "), 4)

    assert sorted(answer.status_code for answer in answers) == [200, 401, 401, 401]
    admin = holder(roost, sign_in(roost, "admin@EXAMPLE.com"))
    me = ok(admin.get("/v1/me"))
    assert me["role"] == "admin"
    assert (me["user"]["display_name"], me["user"]["primary_email"]) == ("管理者", "Admin@Example.com")
    [workspace] = ok(admin.get("/v1/workspaces"))["items"]
    ok(admin.post("/v1/agents", json={"name": "a"}, headers={"Kikuvi-Workspace": workspace["id"]}), 201)
    assert PASSWORD.encode() not in stored_bytes(roost)


@pytest.mark.one_server("each API node prints a link, and none ends the earlier ones")
def test_a_bootstrapped_administrator_gets_a_password_from_the_newest_link(own_roost):
    roost = own_roost()
    old_link = roost.setup_link
    error(sign_in(roost, EMAIL, ""), 401)
    roost.stop()
    roost.output.clear()
    roost.start()

    error(set_up(roost, old_link), 401)
    admin = holder(roost, set_up(roost, email=EMAIL.upper()))

    assert ok(admin.get("/v1/me")) == ok(roost.as_user().get("/v1/me"))
    roost.stop()
    roost.start()
    roost.stop()
    assert "".join(roost.output).count("/setup#token=") == 1


def test_the_printed_link_ends_once_an_administrator_has_come_in_another_way(own_roost):
    roost = own_roost()
    invited = member_client(roost, role="admin")

    error(set_up(roost, email="reader-of-logs@example.com"), 401)
    error(set_up(roost, email=invited.email), 401)


@pytest.mark.both_databases
def test_bootstrapping_again_gives_new_credentials_for_the_same_workspace(roost):
    again = json.loads(roost.command("admin", "bootstrap", "--email", EMAIL.upper()).stdout)

    assert again["workspace_id"] == roost.workspace_id
    assert ok(roost.as_token(again["user_token"]).get("/v1/me")) == ok(roost.as_user().get("/v1/me"))
    assert again["api_key"] != roost.api_key
    ok(roost.as_token(again["api_key"]).get("/v1/agents"))


def test_an_unknown_address_gets_the_same_answer_as_a_wrong_password(browser, email):
    wrong, unknown = sign_in(browser, email, "wrong"), sign_in(browser, f"not-{email}")

    assert error(wrong, 401) == error(unknown, 401)
    assert list(wrong.headers) == list(unknown.headers)


def test_a_password_matches_however_the_keyboard_encodes_it(browser, email):
    ok(sign_in(browser, email, "ｃorrect horse cafe\u0301"))


@pytest.mark.both_databases
def test_guesses_sent_together_are_held_to_the_limit_whether_or_not_the_account_exists(own_roost):
    roost = own_roost(max_sign_in_attempts=2)
    email, colleague = new_member(roost, PASSWORD), new_member(roost, PASSWORD)

    for guessed in (email, "nobody@example.com"):
        answers = in_parallel(lambda _, guessed=guessed: sign_in(roost, guessed.upper(), "wrong"), 6)
        assert sorted(answer.status_code for answer in answers) == [401] * 2 + [429] * 4

    locked = sign_in(roost, email)
    assert error(locked, 429)["code"] == "too_many_requests"
    assert 0 < int(locked.headers["Retry-After"]) <= 15 * 60
    for _ in range(3):
        ok(sign_in(roost, colleague))
    with transaction(roost) as tx:
        tx.execute(tables.sign_in_attempts.update().values(created_at=now() - timedelta(minutes=15)))
    ok(sign_in(roost, email))


def test_one_client_cannot_lock_a_person_out_and_wide_guessing_is_limited_too(own_roost):
    roost = own_roost(max_sign_in_attempts=1)
    email = new_member(roost, PASSWORD)

    def status(client, email, password="wrong"):
        # A proxy on this machine is trusted to say who its client is.
        return sign_in(roost, email, password, **{"X-Forwarded-For": f"192.0.2.{client}"}).status_code

    assert [status(1, email), status(1, email, PASSWORD), status(2, email, PASSWORD)] == [401, 429, 200]
    assert [status(client, email) for client in range(2, 12)] == [401] * 9 + [429]
    assert [status(99, f"{n}@example.com") for n in range(11)] == [401] * 10 + [429]


def test_the_addresses_of_one_ipv6_network_are_one_client(own_roost):
    roost = own_roost(max_sign_in_attempts=1)

    def statuses(*clients):
        return [sign_in(roost, EMAIL, **{"X-Forwarded-For": each}).status_code for each in clients]

    assert statuses("2001:db8::1", "2001:db8::2", "2001:db8:0:1::1") == [401, 429, 401]
    assert statuses("::ffff:192.0.2.1", "::ffff:192.0.2.2", "192.0.2.1") == [401, 401, 429]
    assert statuses("unknown", "unknown") == [401, 429]


def test_the_cookie_is_hidden_from_scripts_and_sent_to_one_route(browser, email):
    plain = sign_in(browser, email).headers["Set-Cookie"].split("; ")
    secure = sign_in(browser, email, Origin="https://localhost").headers["Set-Cookie"].split("; ")

    assert {"HttpOnly", "SameSite=strict", "Path=/v1/auth/refresh"} <= set(plain)
    assert "Secure" not in plain
    assert "Secure" in secure
    error(browser.get("/v1/me", headers={"Cookie": plain[0]}), 401)


@pytest.mark.both_databases
def test_tabs_refresh_together_and_signing_out_ends_them_all(roost, browser, email):
    elsewhere = holder(roost, sign_in(roost.as_token(None), email))
    first = sign_in(browser, email)
    cookie = first.headers["Set-Cookie"].partition(";")[0]
    tabs = [holder(roost, answer) for answer in (first, *in_parallel(lambda _: refresh(browser), 4))]
    for tab in tabs:
        assert ok(tab.get("/v1/me"))["user"]["primary_email"] == email

    signed_out = tabs[-1].post("/v1/auth/sign-out")

    ok(signed_out, 204)
    assert "Max-Age=0" in signed_out.headers["Set-Cookie"]
    for tab in tabs:
        error(tab.get("/v1/me"), 401)
    error(browser.post("/v1/auth/refresh", headers={"Origin": roost.url, "Cookie": cookie}), 401)
    ok(elsewhere.get("/v1/me"))


def test_only_the_server_s_own_pages_can_refresh(roost, browser, email):
    ok(sign_in(browser, email))

    for origin in ("https://evil.example", "null", f"http://127.0.0.1:{roost.port + 1}"):
        error(refresh(browser, origin), 401)
    error(browser.post("/v1/auth/refresh"), 401)
    ok(refresh(browser))


def test_an_expired_token_is_renewed_until_the_login_expires(roost, browser, email):
    token = ok(sign_in(browser, email))["access_token"]
    issued = tables.access_tokens.c.secret_hash == digest(token)

    with transaction(roost) as tx:
        tx.execute(tables.access_tokens.update().where(issued).values(expires_at=now()))
    assert "expired" in error(roost.as_token(token).get("/v1/me"), 401)["message"]
    ok(holder(roost, refresh(browser)).get("/v1/me"))

    with transaction(roost) as tx:
        login_id = tx.scalar(sa.select(tables.access_tokens.c.login_id).where(issued))
        tx.execute(tables.logins.update().where(tables.logins.c.id == login_id).values(expires_at=now()))
    error(refresh(browser), 401)


@pytest.mark.both_databases
def test_a_user_sets_and_clears_their_name(roost, browser, email):
    user = holder(roost, sign_in(browser, email))

    def rename(name):
        return user.patch("/v1/me", json={"display_name": name})

    assert ok(rename("\u3000山田 ")) == ok(user.get("/v1/me"))
    assert ok(user.get("/v1/me"))["user"]["display_name"] == "山田"
    error(rename("  "), 400)
    assert ok(rename(None))["user"]["display_name"] is None


@pytest.mark.both_databases
def test_a_user_sees_only_their_own_workspaces(roost, browser, email):
    user, other = holder(roost, sign_in(browser, email)), other_workspace(roost)

    [workspace] = ok(user.get("/v1/workspaces"))["items"]

    assert workspace == ok(user.get(f"/v1/workspaces/{roost.workspace_id}"))
    assert workspace["organization_id"] == ok(user.get("/v1/me"))["organization"]["id"]
    assert ok(user.get("/v1/workspaces?search=other"))["items"] == []
    error(user.get(f"/v1/workspaces/{other.workspace_id}"), 404)


def test_routes_about_a_person_refuse_an_api_key(roost):
    for answer in (roost.get("/v1/me"), roost.get("/v1/workspaces"), roost.post("/v1/auth/sign-out")):
        assert "user token" in error(answer, 401)["message"]
