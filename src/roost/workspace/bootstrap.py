"""The first organization, workspace and administrator."""

from datetime import timedelta
from typing import TypedDict
from uuid import UUID

import sqlalchemy as sa

from roost.protocol.base import new_id, now
from roost.protocol.errors import InvalidRequest, Unauthorized
from roost.protocol.people import Setup, check_email
from roost.security import tokens
from roost.security.passwords import hash_password
from roost.store.database import Database, Tx
from roost.store.workspace_tables import (
    organization_members,
    organizations,
    setup_tokens,
    users,
    workspace_members,
    workspaces,
)
from roost.workspace import api_keys, logins
from roost.workspace.access import KEY_PERMISSIONS
from roost.workspace.people import fold_email

SETUP_LIFETIME = timedelta(days=7)


class Bootstrapped(TypedDict):
    workspace_id: str
    user_token: str
    api_key: str


def ensure_workspace(tx: Tx) -> UUID:
    """The oldest workspace, made along with the organization if there is none."""
    organization_id = _ensure_organization(tx)
    workspace_id: UUID | None = tx.scalar(sa.select(workspaces.c.id).order_by(workspaces.c.id).limit(1))
    if workspace_id is None:
        workspace_id = new_id()
        tx.execute(
            workspaces.insert().values(
                id=workspace_id, organization_id=organization_id, name="Default", created_at=now()
            )
        )
    return workspace_id


def bootstrap(tx: Tx, email: str) -> Bootstrapped:
    """Make `email` an administrator, and give a script new credentials. Earlier ones stay valid."""
    try:
        email = check_email(email.strip())
    except ValueError as error:
        raise InvalidRequest(f"The email {error}.") from None
    workspace_id = ensure_workspace(tx)
    user_id = _ensure_administrator(tx, workspace_id, email)
    return Bootstrapped(
        workspace_id=str(workspace_id),
        user_token=logins.begin_for_script(tx, user_id).access_token,
        api_key=api_keys.create(tx, workspace_id, user_id, "bootstrap", KEY_PERMISSIONS),
    )


def setup_token(tx: Tx) -> str | None:
    """A one-time token that replaces any earlier one, or None once an administrator can sign in."""
    tx.execute(setup_tokens.delete())
    can_sign_in = (
        sa.select(users.c.id)
        .join(organization_members)
        .where(organization_members.c.role == "admin", users.c.password_hash.is_not(None))
    )
    if tx.scalar(can_sign_in.limit(1)):
        return None
    token = tokens.new_secret()
    expires_at = now() + SETUP_LIFETIME
    tx.execute(setup_tokens.insert().values(secret_hash=tokens.digest(token), expires_at=expires_at))
    return token


async def set_up(database: Database, given: Setup) -> logins.Login:
    """Spend the set-up token on an administrator with a password, and sign them in."""
    valid = (setup_tokens.c.secret_hash == tokens.digest(given.token)) & (setup_tokens.c.expires_at > now())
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
        user_id = _ensure_administrator(tx, ensure_workspace(tx), given.email)
        tx.execute(users.update().where(users.c.id == user_id).values(changes))
        return logins.begin(tx, user_id)

    return await database.write(finish)


def _ensure_organization(tx: Tx) -> UUID:
    """Its row stays locked, so two processes cannot each make a first workspace."""
    first = {"id": new_id(), "handle": "roost", "name": "Roost", "created_at": now()}
    tx.insert_if_absent(organizations, first)
    select = sa.select(organizations.c.id).where(organizations.c.handle == first["handle"])
    organization_id: UUID = tx.execute(select.with_for_update()).scalar_one()
    return organization_id


def _ensure_administrator(tx: Tx, workspace_id: UUID, email: str) -> UUID:
    folded = fold_email(email)
    tx.insert_if_absent(users, {"id": new_id(), "email": email, "folded_email": folded, "created_at": now()})
    user_id: UUID = tx.execute(sa.select(users.c.id).where(users.c.folded_email == folded)).scalar_one()
    for members, where in (
        (organization_members, {"user_id": user_id, "organization_id": _ensure_organization(tx)}),
        (workspace_members, {"user_id": user_id, "workspace_id": workspace_id}),
    ):
        if not tx.insert_if_absent(members, {**where, "role": "admin", "created_at": now()}):
            tx.execute(members.update().filter_by(**where).values(role="admin"))
    return user_id
