"""Changing a password, and resetting one that is lost or stolen."""

from datetime import timedelta
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Database, Tx
from roost.identity import audit, logins, organization, people, sign_in
from roost.identity.callers import UserCaller, Via
from roost.identity.ownership import Ownership
from roost.identity.tables import password_resets as resets
from roost.identity.tables import sso_identities, users
from roost.protocol.base import now
from roost.protocol.errors import InvalidRequest, NotFound, Unauthorized
from roost.protocol.people import Owned, PasswordReset
from roost.security import tokens
from roost.security.passwords import hash_password

RESET_LIFETIME = timedelta(hours=24)


async def check_current(
    database: Database, user: UserCaller, password: str, max_attempts: int
) -> sign_in.Proof:
    """Guesses count as they do at sign-in, so a stolen token is no way to learn the password."""
    me = await database.read(lambda tx: people.me(tx, user.id))
    if not me.has_password:
        raise InvalidRequest("You have no password. An administrator can run: roost admin reset-password")
    proof = await sign_in.prove(database, me.user.primary_email or "", password, user.via, max_attempts)
    if proof is None:
        raise InvalidRequest("current_password: is wrong")
    return proof


def change(tx: Tx, user: UserCaller, proof: sign_in.Proof, password_hash: str) -> None:
    proof.redeem(tx)
    people.update(tx, user.id, password_hash=password_hash)
    ended = logins.end_all(tx, user.id, but=user.login_id)
    audit.record(tx, user, "password_changed", ("user", user.id), None, grants_revoked=ended)


def begin_reset(tx: Tx, ownership: Ownership, email: str) -> tuple[str, Owned]:
    """Returns the token of a one-time link, and the keys and webhooks that a backend may depend on.

    All else that the password could have made ends at once, and so does any link to single sign-on.
    """
    organization.lock(tx)
    user_id = people.member_with(tx, email)
    if user_id is None:
        raise NotFound(f"No member has the address {email.strip()}.")
    token = tokens.new_secret()
    for table in (resets, sso_identities):
        tx.execute(table.delete().where(table.c.user_id == user_id))
    tx.execute(
        resets.insert().values(
            user_id=user_id, secret_hash=tokens.digest(token), expires_at=now() + RESET_LIFETIME
        )
    )
    people.update(tx, user_id, password_hash=None)
    organization.expire_invitations_from(tx, user_id)
    ended = logins.end_all(tx, user_id)
    audit.record(tx, audit.Operator(), "password_reset_issued", ("user", user_id), None, grants_revoked=ended)
    return token, ownership.owned_by(tx, user_id, None)


async def finish_reset(database: Database, given: PasswordReset, via: Via) -> logins.Login:
    # Checked first too, so that a stranger cannot make the server hash passwords.
    await database.read(lambda tx: _owner_of(tx, given.token))
    password_hash = await hash_password(given.password)

    def finish(tx: Tx) -> logins.Login:
        organization.lock(tx)
        user_id = _owner_of(tx, given.token)
        tx.execute(resets.delete().where(resets.c.user_id == user_id))
        people.update(tx, user_id, password_hash=password_hash)
        sign_in.clear_attempts(tx, tx.scalar(sa.select(users.c.email).where(users.c.id == user_id)))
        audit.record(tx, audit.Visitor(user_id, via), "password_reset", ("user", user_id), None)
        return logins.begin(tx, user_id, via, "password_reset")

    return await database.write(finish)


def _owner_of(tx: Tx, token: str) -> UUID:
    user_id: UUID | None = tx.scalar(
        sa.select(resets.c.user_id).where(
            resets.c.secret_hash == tokens.digest(token), resets.c.expires_at > now()
        )
    )
    if user_id is None:
        raise Unauthorized(
            "This reset link is wrong, used or out of date. Ask an administrator for a new one."
        )
    return user_id
