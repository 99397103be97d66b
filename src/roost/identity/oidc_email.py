"""Decides whether a single sign-on provider vouches for a person's email address."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

Claims = Mapping[str, Any]

_ENTRA = re.compile(r"https://login\.(microsoftonline\.(com|us)|partner\.microsoftonline\.cn)(/.*)?", re.I)
_ONE_TENANT = re.compile(r"/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/v2\.0/?")
_PERSONAL_ACCOUNTS = "9188040d-6c67-4c5b-b112-36a304b66dad"  # the tenant in which anyone can have an account
_DOMAIN = re.compile(r"[a-z0-9-]+(\.[a-z0-9-]+)+", re.I | re.ASCII)


def settings_problem(issuer: str, trusted_domains: Sequence[str]) -> str | None:
    # Entra's other URLs name an issuer that is not themselves. For common and organizations it is a template
    # that fits every tenant, and anyone can make a tenant and give its users any address.
    if (entra := _ENTRA.fullmatch(issuer)) and not _ONE_TENANT.fullmatch(entra[3] or ""):
        return (
            "For Entra ID, ROOST_OIDC_ISSUER is https://login.microsoftonline.com/TENANT/v2.0, where TENANT "
            "is your directory's ID in lower case. It cannot be common, organizations or a domain."
        )
    if trusted_domains and _PERSONAL_ACCOUNTS in issuer:
        return "ROOST_OIDC_TRUSTED_DOMAINS cannot be used with personal Microsoft accounts."
    for domain in trusted_domains:
        if not _DOMAIN.fullmatch(domain):
            return f'ROOST_OIDC_TRUSTED_DOMAINS takes domains such as example.com, not "{domain}".'
    return None


def is_entra(claims: Claims) -> bool:
    return "oid" in claims and f"/{claims.get('tid')}/" in claims["iss"]


def verified_email(claims: Claims, profile: Claims, trusted_domains: Sequence[str]) -> str | None:
    """`claims` are the ID token's. `profile` is the same, or the answer of the userinfo endpoint."""
    email = profile.get("email")
    # Entra's xms_edov says that the owner of the address's domain is verified. Any "no" is final.
    verdicts = [profile[name] for name in ("email_verified", "xms_edov") if profile.get(name) is not None]
    if email and verdicts:
        is_verified = all(str(verdict).lower() in ("true", "1") for verdict in verdicts)
        return email if is_verified and isinstance(email, str) else None
    if claims.get("email_verified") in (False, "false"):
        return None
    if is_entra(claims):
        if f"/{claims['tid']}/" not in str(claims.get("idp", claims["iss"])):
            return None  # a guest, whose address is whatever another directory says
        # A user with no mailbox has no `email`. At other providers, people choose their own user name.
        email = email or claims.get("preferred_username")
    if not isinstance(email, str) or email.count("@") != 1:
        return None
    return email if email.partition("@")[2].lower() in map(str.lower, trusted_domains) else None
