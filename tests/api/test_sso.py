from datetime import datetime, timedelta
from uuid import UUID, uuid4

import pytest

from roost.identity.tables import logins
from roost.protocol.base import now
from support.client import error, ok
from support.identity_provider import CLIENT, at_provider, me, refused, roost_with_sso, sign_in, start
from support.keys import new_token
from support.tenants import PASSWORD, audited, invite, member_client, token_of, transaction

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def sso(tmp_path_factory):
    with roost_with_sso(tmp_path_factory.mktemp("roost")) as roost:
        yield roost


def test_the_sign_in_page_can_learn_whether_sso_is_on(sso, roost):
    assert ok(sso.as_token(None).get("/v1/auth/methods")) == {"sso": {"name": "Acme ID"}}
    assert ok(roost.as_token(None).get("/v1/auth/methods")) == {"sso": None}
    assert "ROOST_OIDC_ISSUER" in error(roost.as_token(None).get("/v1/auth/sso"), 404)["message"]


def test_only_an_invited_and_verified_address_joins(sso):
    kim = {"sub": "kim", "email": "Kim@Example.com", "name": "Kim"}
    assert sign_in(sso, **kim) == refused("not_invited")
    invitation = invite(sso.as_user(), "kim@example.com", workspace_ids=[sso.workspace_id])
    assert sign_in(sso, **kim, unverified=1) == refused("email_unverified")
    assert sign_in(sso, sub="other", email="\N{KELVIN SIGN}im@example.com") == refused("not_invited")
    reasons = [each["details"]["reason"] for each in audited(sso, action="login_refused")]
    assert reasons[-3:] == ["not_invited", "email_unverified", "not_invited"]

    landed, joined = sign_in(sso, "/sessions?status=idle", **kim)

    assert landed == "/sessions?status=idle"
    assert (joined["user"]["display_name"], joined["role"], joined["has_password"]) == (
        "Kim",
        "member",
        False,
    )
    entries = audited(sso, actor_id=joined["user"]["id"])
    assert [each["action"] for each in entries] == ["org_member_added", "workspace_member_added", "login"]
    assert entries[-1]["details"] == {"method": "authorization_code"}
    error(sso.post("/v1/auth/join", json={"token": invitation["token"], "password": "long enough"}), 401)

    ok(sso.as_user().delete(f"/v1/organization/members/{joined['user']['id']}"))
    assert sign_in(sso, **kim) == refused("not_invited")


def test_a_member_is_known_by_subject_once_linked(sso):
    member = member_client(sso)
    ok(member.patch("/v1/me", json={"display_name": "My own name"}))
    user = ok(member.get("/v1/me"))["user"]

    assert sign_in(sso, sub="first", email=member.email, name="Another name")[1]["user"] == user
    assert sign_in(sso, sub="first", email="married@example.com")[1]["user"] == user
    assert sign_in(sso, sub="successor", email=member.email) == refused("subject_changed")

    sso.command("admin", "reset-password", "--email", member.email)
    assert sign_in(sso, sub="successor", email=member.email)[1]["user"] == user


def test_someone_who_uses_the_provider_has_no_way_in_that_lasts_over_a_day(sso, model):
    member, anyone = member_client(sso, [sso.workspace_id]), sso.as_token(None)
    password = {"email": member.email, "password": PASSWORD}

    assert sign_in(sso, sub=uuid4().hex, email=member.email)[1]

    assert "single sign-on" in error(anyone.post("/v1/auth/sign-in", json=password), 403)["message"]
    assert audited(sso, action="login_refused")[-1]["details"]["reason"] == "sso_required"
    error(anyone.post("/v1/auth/sign-in", json=password | {"password": "a guess"}), 401)
    token = new_token(member, sso.chat(model), ttl_seconds=30 * 86400)
    with transaction(sso) as tx:
        ends = [row.expires_at for row in tx.execute(logins.select().filter_by(user_id=UUID(member.id)))]
    assert len(ends) == 2
    assert max(*ends, datetime.fromisoformat(token["expires_at"])) <= now() + timedelta(days=1)


def test_no_session_token_outlasts_the_day_since_its_maker_was_at_the_provider(sso, model):
    member, session = member_client(sso, [sso.workspace_id]), sso.chat(model)
    earlier = new_token(member, session, ttl_seconds=30 * 86400)
    assert sign_in(sso, sub=uuid4().hex, email=member.email)[1]
    day_ends = now() + timedelta(hours=2)  # as it is 22 hours later
    with transaction(sso) as tx:
        tx.execute(logins.update().filter_by(user_id=UUID(member.id)).values(expires_at=day_ends))

    late = new_token(member, session, ttl_seconds=86400)

    listed = ok(member.get(f"{session.path}/tokens"))["items"]
    ends = {each["id"]: datetime.fromisoformat(each["expires_at"]) for each in listed}
    assert (ends[late["id"]], ends[earlier["id"]] <= now() + timedelta(days=1)) == (day_ends, True)


def test_a_reset_is_the_way_in_while_the_provider_is_down(sso):
    member, anyone = member_client(sso), sso.as_token(None)
    account = {"sub": uuid4().hex, "email": member.email}

    def new_link():
        return token_of(sso.command("admin", "reset-password", "--email", member.email).stdout)

    unused = new_link()
    assert sign_in(sso, **account)[1]
    error(anyone.post("/v1/auth/reset", json={"token": unused, "password": PASSWORD}), 401)

    ok(anyone.post("/v1/auth/reset", json={"token": new_link(), "password": PASSWORD}))
    ok(anyone.post("/v1/auth/sign-in", json={"email": member.email, "password": PASSWORD}))


def test_a_callback_works_once_and_only_in_the_browser_that_began(sso):
    browser, other = sso.as_token(None), sso.as_token(None)
    first_tab, _second_tab, _elsewhere = start(browser), start(browser), start(other)
    callback = at_provider(browser, first_tab, sub=uuid4().hex, email=member_client(sso).email)

    assert (other.get(callback).headers["location"], me(sso, other)) == refused("expired")
    assert browser.get(callback).headers["location"] == "/"
    assert me(sso, browser)
    assert browser.get(callback).headers["location"] == "/sign-in?sso_error=expired"


@pytest.mark.parametrize(("parameter", "cause"), [("nonce", "nonce"), ("code_challenge", "invalid_grant")])
def test_a_code_that_was_issued_for_another_attempt_is_refused(sso, parameter, cause):
    browser, printed = sso.as_token(None), len(sso.output)
    altered = start(browser).copy_set_param(parameter, start(browser).params[parameter])
    callback = at_provider(browser, altered, sub=uuid4().hex, email=member_client(sso).email)

    assert (browser.get(callback).headers["location"], me(sso, browser)) == refused("upstream_failed")
    sso.wait_for_output(f"Single sign-on failed.*{cause}", printed)
    assert CLIENT["client_secret"] not in "".join(sso.output)


def test_cancelling_at_the_provider_leads_back_to_the_sign_in_page(sso):
    assert sign_in(sso, error="access_denied") == refused("denied")
    assert sign_in(sso, error="temporarily_unavailable") == refused("upstream_failed")


def test_a_stranger_cannot_fill_the_audit_log_with_failed_attempts(sso):
    stranger, member = sso.as_token(None), member_client(sso)
    stranger.http.headers["X-Forwarded-For"] = "192.0.2.7"
    state = start(stranger).params["state"]
    kept = {"Cookie": f"roost_sso_{state}={stranger.http.cookies[f'roost_sso_{state}']}"}

    def cancel():
        query = {"state": state, "error": "access_denied"}
        return stranger.get("/v1/auth/sso/callback", params=query, headers=kept).headers["location"]

    assert {cancel() for _ in range(105)} == {"/sign-in?sso_error=denied"}
    assert sum(each["ip"] == "192.0.2.7" for each in audited(sso, action="login_refused", limit=200)) == 100
    ok(stranger.post("/v1/auth/sign-in", json={"email": member.email, "password": PASSWORD}))


def test_signing_in_never_leads_to_another_site(sso):
    account = {"sub": uuid4().hex, "email": member_client(sso).email}
    for elsewhere in ("https://example.com", "//example.com", "/\\example.com", "/\t/example.com"):
        assert sign_in(sso, elsewhere, **account)[0] == "/"


def test_a_wrong_issuer_is_explained_in_the_log(own_roost, roost):
    misled = own_roost(oidc_issuer=f"{roost.url}/v1/nothing", oidc_client_id="roost")
    assert str(start(misled.as_token(None))) == "/sign-in?sso_error=upstream_failed"
    misled.wait_for_output("Single sign-on failed.*404")
