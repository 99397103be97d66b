"""Signing in with a password, with a limit on wrong guesses."""

import math
from datetime import timedelta

import sqlalchemy as sa

from roost.protocol.base import new_id, now
from roost.protocol.errors import TooManyRequests, Unauthorized
from roost.protocol.people import SignIn
from roost.security import tokens
from roost.security.passwords import verify_password
from roost.store.database import Database, Tx
from roost.store.workspace_tables import organization_members, users
from roost.store.workspace_tables import sign_in_attempts as attempts
from roost.workspace import logins
from roost.workspace.people import fold_email

WINDOW = timedelta(minutes=15)
# One client must not be able to lock a person out, so the limits that span clients or people are wider.
WIDER = 10


async def sign_in(database: Database, given: SignIn, address: str, max_attempts: int) -> logins.Login:
    """Answers alike whether or not the email has an account. `address` is the client's."""
    email = fold_email(given.email)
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
        tx.execute(
            attempts.insert().values(id=new_id(), email_hash=email_hash, address=address, created_at=now())
        )

    # Counted before it is checked, or guesses sent together would all be let through.
    await database.write(count_attempt)
    user = await database.read(lambda tx: tx.execute(account).first())
    if not await verify_password(given.password, user.password_hash if user else None) or user is None:
        raise Unauthorized("The email address or the password is wrong.")

    def succeed(tx: Tx) -> logins.Login:
        tx.execute(attempts.delete().where(this_email & this_client))
        return logins.begin(tx, user.id)

    return await database.write(succeed)


def purge_expired(tx: Tx) -> None:
    tx.execute(attempts.delete().where(attempts.c.created_at <= now() - WINDOW))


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
