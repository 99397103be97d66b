"""The first organization, workspace and administrator."""

from datetime import timedelta
from typing import TypedDict
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Database, Tx
from roost.identity import api_keys, audit, invitations, logins, organization, people, workspaces
from roost.identity.callers import KEY_PERMISSIONS, Via
from roost.identity.tables import (
    organization_members,
    organizations,
    password_resets,
    setup_tokens,
    sso_identities,
    users,
    workspace_members,
)
from roost.identity.tables import workspaces as workspace_rows
from roost.log.deletions import is_kept
from roost.protocol.base import new_id, now
from roost.protocol.errors import InvalidRequest, Unauthorized
from roost.protocol.people import Setup, check_email
from roost.security import tokens
from roost.security.passwords import hash_password

SETUP_LIFETIME = timedelta(days=7)

_AN_ADMINISTRATOR_CAN_SIGN_IN = (
    sa.select(users.c.id)
    .join(organization_members)
    .where(
        organization_members.c.role == "admin",
        users.c.password_hash.is_not(None)
        | users.c.id.in_(sa.select(sso_identities.c.user_id))
        | users.c.id.in_(sa.select(password_resets.c.user_id)),
    )
    .exists()
)


class Bootstrapped(TypedDict):
    workspace_id: str
    user_token: str
    api_key: str


def ensure_workspace(tx: Tx) -> UUID:
    """The oldest workspace, made along with the organization if there is none."""
    organization_id = _ensure_organization(tx)
    kept = sa.select(workspace_rows.c.id).where(is_kept(workspace_rows.c.id))
    oldest: UUID | None = tx.scalar(kept.order_by(workspace_rows.c.id).limit(1))
    return oldest or workspaces.insert(tx, audit.System(), organization_id, "Default")


def bootstrap(tx: Tx, email: str) -> Bootstrapped:
    """Makes `email` an administrator, and gives a script new credentials. Earlier ones stay valid."""
    try:
        email = check_email(email.strip())
    except ValueError as error:
        raise InvalidRequest(f"The email {error}.") from None
    workspace_id = ensure_workspace(tx)
    user_id = people.ensure_user(tx, email)
    _make_administrator(tx, audit.Operator(), workspace_id, user_id, email)
    return Bootstrapped(
        workspace_id=str(workspace_id),
        user_token=logins.begin_for_script(tx, user_id).access_token,
        api_key=api_keys.create(tx, workspace_id, user_id, "bootstrap", KEY_PERMISSIONS),
    )


def setup_token(tx: Tx, *, keep_earlier: bool = False) -> str | None:
    """A one-time token, or None once an administrator can sign in."""
    is_set_up = tx.scalar(sa.select(_AN_ADMINISTRATOR_CAN_SIGN_IN))
    if is_set_up or not keep_earlier:
        tx.execute(setup_tokens.delete())
    if is_set_up:
        return None
    token = tokens.new_secret()
    expires_at = now() + SETUP_LIFETIME
    tx.execute(setup_tokens.insert().values(secret_hash=tokens.digest(token), expires_at=expires_at))
    return token


async def set_up(database: Database, given: Setup, via: Via) -> logins.Login:
    """Uses up the set-up token to create an administrator with a password, and signs them in."""
    valid = sa.and_(
        setup_tokens.c.secret_hash == tokens.digest(given.token),
        setup_tokens.c.expires_at > now(),
        # One may have joined by invitation or single sign-on, leaving an unused link in the server's log.
        ~_AN_ADMINISTRATOR_CAN_SIGN_IN,
    )
    spent = Unauthorized(
        "This set-up link is wrong, used or out of date. "
        "Until an administrator can sign in, the server prints a new one each time it starts."
    )
    # Checked first too, so that a stranger cannot make the server hash passwords.
    if not await database.read(lambda tx: tx.scalar(setup_tokens.select().where(valid))):
        raise spent
    changes = {"password_hash": await hash_password(given.password)}
    if given.display_name:
        changes["display_name"] = given.display_name

    def finish(tx: Tx) -> logins.Login:
        if tx.execute(setup_tokens.delete().where(valid)).rowcount == 0:
            raise spent
        tx.execute(setup_tokens.delete())  # those that other nodes printed
        workspace_id, user_id = ensure_workspace(tx), people.ensure_user(tx, given.email)
        _make_administrator(tx, audit.Visitor(user_id, via), workspace_id, user_id, given.email)
        people.update(tx, user_id, **changes)
        return logins.begin(tx, user_id, via, "setup")

    return await database.write(finish)


def _ensure_organization(tx: Tx) -> UUID:
    """Locks its row, so that two processes cannot each make a first workspace."""
    first = {"id": new_id(), "handle": "roost", "name": "Roost", "created_at": now()}
    if tx.insert_if_absent(organizations, first):
        audit.record(
            tx, audit.System(), "org_created", ("organization", str(first["id"])), None, metadata_keys=[]
        )
    return organization.lock(tx)


def _make_administrator(
    tx: Tx, actor: audit.Principal, workspace_id: UUID, user_id: UUID, email: str
) -> None:
    invitations.drop_for(tx, email)
    if organization.role_of(tx, user_id):
        organization.promote(tx, actor, user_id)
    else:
        organization.add(tx, actor, user_id, "admin", None)
    match tx.scalar(
        sa.select(workspace_members.c.role).filter_by(workspace_id=workspace_id, user_id=user_id)
    ):
        case None:
            workspaces.add_member(tx, actor, workspace_id, user_id, "admin")
        case "member" | "operator":
            workspaces.set_role(tx, actor, workspace_id, user_id, "admin")
