"""Single sign-on with the claims that Entra ID sends."""

from uuid import uuid4

import pytest

from roost.identity.oidc_email import verified_email
from support.identity_provider import refused, roost_with_sso, sign_in
from support.tenants import invite

pytestmark = pytest.mark.slow

GUEST = f"https://sts.windows.net/{uuid4()}/"


@pytest.fixture(scope="module")
def entra(tmp_path_factory):
    with roost_with_sso(tmp_path_factory.mktemp("roost"), "entra", oidc_trusted_domains="Acme.test") as roost:
        yield roost


@pytest.mark.parametrize(
    ("domain", "claim", "more", "gets_in"),
    [
        ("other.test", "email", {"xms_edov": "true"}, True),
        ("other.test", "email", {"xms_edov": "true", "idp": GUEST}, True),
        ("other.test", "email", {}, False),
        ("other.test", "preferred_username", {"xms_edov": "true"}, False),
        ("acme.test", "email", {}, True),
        ("acme.test", "preferred_username", {}, True),
        ("acme.test", "email", {"xms_edov": "false"}, False),
        ("acme.test", "email", {"idp": GUEST}, False),
        ("acme.test", "preferred_username", {"idp": GUEST}, False),
        ("sub.acme.test", "email", {}, False),
    ],
)
def test_an_address_counts_if_entra_or_the_operator_vouches_for_it(entra, domain, claim, more, gets_in):
    address = f"{uuid4().hex}@{domain}"
    invite(entra.as_user(), address)

    landed, who = sign_in(entra, sub=uuid4().hex, **{claim: address}, **more)

    if gets_in:
        assert (landed, who["role"]) == ("/", "member")
    else:
        assert (landed, who) == refused("email_unverified")


@pytest.mark.parametrize(
    ("claims", "expected"),
    [
        ({"email": "kim@acme.test"}, "kim@acme.test"),
        ({"email": "kim@acme.test", "email_verified": False}, None),
        ({"email": "kim@other.test@acme.test"}, None),
        ({"preferred_username": "kim@acme.test"}, None),
    ],
)
def test_another_provider_is_trusted_only_for_an_email_claim_that_it_does_not_doubt(claims, expected):
    claims = {"iss": "https://id.acme.test", **claims}
    assert verified_email(claims, claims, ["acme.test"]) == expected
