"""Users."""

from typing import Any
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx
from roost.identity import audit
from roost.identity.callers import UserCaller, absent
from roost.identity.tables import organization_members, organizations, users
from roost.protocol.base import new_id, now
from roost.protocol.people import Actor, Me, OrganizationSummary, User
from roost.protocol.text import normalized


def fold_email(email: str) -> str:
    """The form in which addresses are compared: blind to case, width and surrounding space."""
    return normalized("NFKC", email, "An email address").strip().lower()


def ensure_user(tx: Tx, email: str) -> UUID:
    folded = fold_email(email)
    tx.insert_if_absent(users, {"id": new_id(), "email": email, "folded_email": folded, "created_at": now()})
    user_id: UUID = tx.execute(sa.select(users.c.id).where(users.c.folded_email == folded)).scalar_one()
    return user_id


def member_with(tx: Tx, email: str) -> UUID | None:
    user_id: UUID | None = tx.scalar(
        sa.select(users.c.id).join(organization_members).where(users.c.folded_email == fold_email(email))
    )
    return user_id


def me(tx: Tx, user_id: UUID) -> Me:
    has_password = users.c.password_hash.is_not(None).label("has_password")
    row = tx.execute(
        sa.select(
            users.c.display_name, users.c.email, has_password, organization_members.c.role, organizations
        )
        .select_from(users.join(organization_members).join(organizations))
        .where(users.c.id == user_id)
    ).first()
    if row is None:
        raise absent("user")
    return Me(
        user=User(id=user_id, display_name=row.display_name, primary_email=row.email),
        organization=OrganizationSummary(id=row.id, handle=row.handle, name=row.name),
        role=row.role,
        has_password=row.has_password,
    )


def rename(tx: Tx, user: UserCaller, display_name: str | None) -> Me:
    update(tx, user.id, display_name=display_name)
    audit.record(tx, user, "org_member_renamed", ("user", user.id), None, cleared=display_name is None)
    return me(tx, user.id)


def with_owner(select: sa.Select[*tuple[Any, ...]], table: sa.Table) -> sa.Select[*tuple[Any, ...]]:
    """Adds what `owner_in` reads to a select from a table that has an `owner_id`."""
    owner = users.alias("owner")
    named = select.add_columns(owner.c.display_name.label("owner_name"), owner.c.email.label("owner_email"))
    return named.outerjoin(owner, owner.c.id == table.c.owner_id)


def owner_in(row: Any) -> Actor | None:
    if row.owner_id is None:
        return None
    return Actor(user_id=row.owner_id, display_name=row.owner_name, primary_email=row.owner_email)


def update(tx: Tx, user_id: UUID, **values: object) -> None:
    tx.execute(users.update().where(users.c.id == user_id).values(values))
