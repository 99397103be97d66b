"""Signing in with a password, with a limit on wrong guesses."""

import math
from dataclasses import dataclass, field
from datetime import timedelta
from ipaddress import IPv6Address, IPv6Network
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Database, Tx
from roost.identity import logins, organization
from roost.identity.callers import Via
from roost.identity.people import fold_email
from roost.identity.tables import organization_members, users
from roost.identity.tables import sign_in_attempts as attempts
from roost.protocol.base import new_id, now
from roost.protocol.errors import Forbidden, TooManyRequests, Unauthorized
from roost.protocol.people import SignIn
from roost.security import tokens
from roost.security.passwords import verify_password

WINDOW = timedelta(minutes=15)
# One client must not be able to lock a person out, so the limits that span clients or people are wider.
WIDER = 10
WRONG = "The email address or the password is wrong."


@dataclass(frozen=True, slots=True)
class Proof:
    """Shows that someone gave a user's correct password."""

    user_id: UUID
    password_hash: str = field(repr=False)
    attempts: sa.ColumnElement[bool]

    def redeem(self, tx: Tx) -> None:
        """Clears the counted attempts. Raises if the password was reset, or its owner removed, meanwhile."""
        organization.lock(tx)
        if (
            tx.scalar(sa.select(users.c.password_hash).where(users.c.id == self.user_id))
            != self.password_hash
        ):
            raise Unauthorized(WRONG)
        tx.execute(attempts.delete().where(self.attempts))


async def sign_in(
    database: Database, given: SignIn, via: Via, max_attempts: int, *, sso_is_on: bool
) -> logins.Login:
    """The password of someone who uses single sign-on is refused, or the provider could not disable them."""
    proof = await prove(database, given.email, given.password, via, max_attempts)
    if proof is None:
        raise Unauthorized(WRONG)

    def log_in(tx: Tx) -> logins.Login | None:
        proof.redeem(tx)
        if sso_is_on and logins.uses_sso(tx, proof.user_id):
            logins.record_refusal(tx, proof.user_id, via, "password", "sso_required")
            return None
        return logins.begin(tx, proof.user_id, via, "password")

    if (login := await database.write(log_in)) is None:
        raise Forbidden("This account signs in through single sign-on, so its password is not accepted.")
    return login


async def prove(database: Database, email: str, password: str, via: Via, max_attempts: int) -> Proof | None:
    """Checks the password. It behaves the same whether or not the email has an account."""
    email, address = fold_email(email), _client(via)
    email_hash = tokens.digest(email)
    this_email, this_client = attempts.c.email_hash == email_hash, attempts.c.address == address
    account = (
        sa.select(users.c.id, users.c.password_hash)
        .join(organization_members)
        .where(users.c.folded_email == email)
    )

    def count_attempt(tx: Tx) -> None:
        _refuse_at(tx, max_attempts, this_email & this_client)
        _refuse_at(tx, max_attempts * WIDER, this_email)
        _refuse_at(tx, max_attempts * WIDER, this_client)
        _count(tx, email_hash, address)

    # Counted before it is checked, or guesses sent together would all be let through.
    await database.write(count_attempt)
    user = await database.read(lambda tx: tx.execute(account).first())
    if await verify_password(password, user.password_hash if user else None) and user:
        return Proof(user.id, user.password_hash, this_email & this_client)
    user_id, reason = (user.id, "wrong_password") if user else (None, "not_invited")
    await database.write(lambda tx: logins.record_refusal(tx, user_id, via, "password", reason))
    return None


def count_failure_at_provider(tx: Tx, via: Via, max_attempts: int) -> None:
    """Counted apart from passwords, so that an outage of the provider does not block password sign-in."""
    address = f"sso {_client(via)}"
    _refuse_at(tx, max_attempts * WIDER, attempts.c.address == address)
    _count(tx, b"", address)


def clear_attempts(tx: Tx, email: str) -> None:
    tx.execute(attempts.delete().where(attempts.c.email_hash == tokens.digest(fold_email(email))))


def purge_expired(tx: Tx) -> None:
    tx.execute(attempts.delete().where(attempts.c.created_at <= now() - WINDOW))


def _client(via: Via) -> str:
    """The IP address, or for IPv6 its /64 network, since one machine can send from all of that."""
    try:
        address = IPv6Address(via.ip or "")
    except ValueError:
        return via.ip or ""
    return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))


def _count(tx: Tx, email_hash: bytes, address: str) -> None:
    tx.execute(
        attempts.insert().values(id=new_id(), email_hash=email_hash, address=address, created_at=now())
    )


def _refuse_at(tx: Tx, limit: int, which: sa.ColumnElement[bool]) -> None:
    oldest_that_counts = tx.scalar(
        sa.select(attempts.c.created_at)
        .where(which, attempts.c.created_at > now() - WINDOW)
        .order_by(attempts.c.created_at.desc())
        .offset(limit - 1)
        .limit(1)
    )
    if oldest_that_counts is not None:
        wait = max(1, math.ceil((oldest_that_counts + WINDOW - now()).total_seconds()))
        raise TooManyRequests(f"Too many attempts to sign in. Try again in {wait} seconds.", wait)
