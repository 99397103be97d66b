"""Decides which member, if any, a single sign-on provider's identity is."""

import unicodedata
from contextlib import suppress
from typing import Literal
from uuid import UUID

import sqlalchemy as sa
from pydantic import ValidationError

from roost.db.database import Tx
from roost.identity import invitations, logins, organization, people
from roost.identity.callers import Via
from roost.identity.oidc import Identity
from roost.identity.sign_in import count_failure_at_provider
from roost.identity.tables import password_resets, users
from roost.identity.tables import sso_identities as identities
from roost.protocol.errors import TooManyRequests
from roost.protocol.people import MePatch
from roost.protocol.text import MAX_NAME_CHARS

METHOD = "authorization_code"

Refusal = Literal[
    "not_invited", "email_unverified", "subject_changed", "expired", "denied", "upstream_failed"
]


def sign_in(tx: Tx, identity: Identity, via: Via, max_attempts: int) -> logins.Login | Refusal:
    """The address matters only the first time. From then on the issuer and subject name the person."""
    organization.lock(tx)
    key = {"issuer": identity.issuer, "subject": identity.subject}
    user_id = tx.scalar(sa.select(identities.c.user_id).filter_by(**key))
    if user_id is None:
        if not identity.verified_email:
            return refuse(tx, via, max_attempts, "email_unverified")
        if (user_id := _member_or_newcomer(tx, identity.verified_email, via)) is None:
            return refuse(tx, via, max_attempts, "not_invited")
        if not tx.insert_if_absent(identities, key | {"user_id": user_id}):
            return refuse(tx, via, max_attempts, "subject_changed", user_id)
    unnamed = users.update().where(users.c.id == user_id, users.c.display_name.is_(None))
    tx.execute(unnamed.values(display_name=_usable(identity.name)))
    # From now on the provider decides, so other logins are shortened and reset links deleted.
    logins.shorten_to_sso_lifetime(tx, user_id)
    tx.execute(password_resets.delete().filter_by(user_id=user_id))
    return logins.begin(tx, user_id, via, METHOD, logins.SSO_LIFETIME)


def refuse(tx: Tx, via: Via, max_attempts: int, reason: Refusal, user_id: UUID | None = None) -> Refusal:
    """Audits the refusal, up to a limit for each client: anyone can cause one, and it is kept a year."""
    with suppress(TooManyRequests):
        count_failure_at_provider(tx, via, max_attempts)
        logins.record_refusal(tx, user_id, via, METHOD, reason)
    return reason


def _member_or_newcomer(tx: Tx, email: str, via: Via) -> UUID | None:
    # To the provider, an address in look-alike characters is another person's.
    if len(email) > MAX_NAME_CHARS or not unicodedata.is_normalized("NFKC", email) or not email.isprintable():
        return None
    return people.member_with(tx, email) or invitations.accept_for(tx, email, via)


def _usable(name: str | None) -> str | None:
    try:
        return MePatch(display_name=name).display_name
    except ValidationError:
        return None
