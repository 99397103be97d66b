"""The organization and its members."""

from collections.abc import Collection
from typing import Any
from uuid import NAMESPACE_URL, UUID, uuid5

import sqlalchemy as sa

from roost.db.database import Tx
from roost.db.paging import PageQuery, matching, page
from roost.identity import audit, people
from roost.identity.callers import Denied, UserCaller, absent
from roost.identity.ownership import Ownership, audit_counts
from roost.identity.tables import invitations, logins, organizations, users, workspace_members, workspaces
from roost.identity.tables import organization_members as members
from roost.protocol.base import Page, now
from roost.protocol.errors import Conflict
from roost.protocol.people import Member, MemberAccess, Membership, Organization, RemovedMember, Role


def lock(tx: Tx) -> UUID:
    """Locks the organization's row, so that changes of access happen one at a time across processes."""
    organization_id: UUID = tx.scalar(sa.select(organizations.c.id).with_for_update(key_share=True))
    return organization_id


def lock_as_admin(tx: Tx, user: UserCaller, permission: str) -> UUID:
    """Locks, and reads the role again, since an earlier request may have just taken it away."""
    organization_id = lock(tx)
    if role_of(tx, user.id) != "admin":
        raise Denied(permission, None)
    return organization_id


def get(tx: Tx, issuer: str | None) -> Organization:
    provider_id = uuid5(NAMESPACE_URL, issuer) if issuer else UUID(int=0)
    return Organization(oidc_provider_id=provider_id, **tx.execute(organizations.select()).one()._asdict())


def rename(tx: Tx, user: UserCaller, name: str) -> None:
    organization_id = lock_as_admin(tx, user, "org.manage")
    tx.execute(organizations.update().values(name=name))
    audit.record(tx, user, "org_renamed", ("organization", organization_id), None)


def role_of(tx: Tx, user_id: UUID) -> Role | None:
    role: Role | None = tx.scalar(sa.select(members.c.role).where(members.c.user_id == user_id))
    return role


def listed(tx: Tx, search: str | None, query: PageQuery) -> Page[Member]:
    return page(tx, select_members(members, search), members.c.user_id, query, member)


def select_members(table: sa.Table, search: str | None = None) -> sa.Select[*tuple[Any, ...]]:
    """`table` holds the members of the organization, or those of workspaces."""
    return (
        sa.select(table, users.c.display_name, users.c.email.label("primary_email"))
        .join(users, users.c.id == table.c.user_id)
        .where(
            matching(search, users.c.display_name, users.c.id) | matching(search, users.c.email, users.c.id)
        )
    )


def member(row: Any) -> Member:
    return Member.model_validate(row, from_attributes=True)


def add(tx: Tx, actor: audit.Principal, user_id: UUID, role: Role, invitation_id: UUID | None) -> None:
    tx.execute(
        members.insert().values(user_id=user_id, organization_id=lock(tx), role=role, created_at=now())
    )
    audit.record(
        tx, actor, "org_member_added", ("user", user_id), None, invitation_id=invitation_id, role=role
    )


def access_of(tx: Tx, ownership: Ownership, user_id: UUID, workspace_id: UUID | None = None) -> MemberAccess:
    """What a removal or a change of role would affect, in one workspace or in all."""
    only = {"workspace_id": workspace_id} if workspace_id else {}
    select = workspace_members.select().filter_by(user_id=user_id, **only).order_by("workspace_id")
    memberships = [
        Membership(
            workspace_id=row.workspace_id,
            role=row.role,
            from_organization_role=bool(row.from_organization_role),
        )
        for row in tx.execute(select)
    ]
    if role_of(tx, user_id) is None or (only and not memberships):
        raise absent("member")
    return MemberAccess(
        workspaces=memberships, **dict(ownership.owned_by(tx, user_id, only.values() or None))
    )


def promote(tx: Tx, actor: audit.Principal, user_id: UUID) -> None:
    """Call this with the lock held."""
    if role_of(tx, user_id) != "admin":
        _set_role(tx, actor, user_id, "admin")


def change_role(
    tx: Tx, ownership: Ownership, actor: UserCaller, user_id: UUID, role: Role, take_over: Collection[UUID]
) -> RemovedMember:
    """Someone who is demoted loses what they had only as an administrator."""
    lock_as_admin(tx, actor, "org.members.manage")
    lost: list[UUID] = []
    if role == "admin":
        promote(tx, actor, user_id)
    elif role_of(tx, user_id) != role:
        _set_role(tx, actor, user_id, role)
        # A link that they kept would otherwise let them back in as an administrator.
        expire_invitations_from(tx, user_id)
        _lower_workspace_roles(tx, actor, user_id)
        lost = _workspaces_not_joined_by(tx, user_id)
    return ownership.end(tx, actor, user_id, lost, take_over)


def remove(
    tx: Tx, ownership: Ownership, actor: UserCaller, user_id: UUID, take_over: Collection[UUID]
) -> RemovedMember:
    lock_as_admin(tx, actor, "org.members.manage")
    _check_may_lose_role(tx, user_id)
    removed = ownership.end(tx, actor, user_id, None, take_over)
    deletes = {
        "grants_revoked": logins.delete().where(logins.c.user_id == user_id),
        "pending_invitations_deleted": invitations.delete().where(_pending_from(user_id)),
        "workspace_memberships_removed": workspace_members.delete().filter_by(user_id=user_id),
    }
    counts: dict[str, Any] = {name: tx.execute(delete).rowcount for name, delete in deletes.items()}
    tx.execute(members.delete().where(members.c.user_id == user_id))
    people.update(tx, user_id, password_hash=None)
    audit.record(tx, actor, "org_member_removed", ("user", user_id), None, **counts | audit_counts(removed))
    return removed


def expire_invitations_from(tx: Tx, user_id: UUID) -> None:
    """Expires their invitations. These stay listed, so that an administrator can renew them."""
    unexpired = invitations.update().where(_pending_from(user_id), invitations.c.expires_at > now())
    tx.execute(unexpired.values(expires_at=now()))


def _set_role(tx: Tx, actor: audit.Principal, user_id: UUID, role: Role) -> None:
    _check_may_lose_role(tx, user_id)
    tx.execute(members.update().where(members.c.user_id == user_id).values(role=role))
    audit.record(tx, actor, "org_member_role_set", ("user", user_id), None, role=role)


def _lower_workspace_roles(tx: Tx, actor: UserCaller, user_id: UUID) -> None:
    inherited = workspace_members.update().filter_by(user_id=user_id, from_organization_role=True)
    lowered = inherited.values(role="member", from_organization_role=False)
    for workspace_id in tx.execute(lowered.returning(workspace_members.c.workspace_id)).scalars().all():
        audit.record(tx, actor, "workspace_member_role_set", ("user", user_id), workspace_id, role="member")


def _workspaces_not_joined_by(tx: Tx, user_id: UUID) -> list[UUID]:
    """Those where the user has no role, or is an operator. They may still have taken over keys there."""
    joined = sa.select(workspace_members.c.workspace_id).where(
        workspace_members.c.user_id == user_id, workspace_members.c.role != "operator"
    )
    return list(tx.execute(sa.select(workspaces.c.id).where(workspaces.c.id.not_in(joined))).scalars())


def _check_may_lose_role(tx: Tx, user_id: UUID) -> None:
    if role_of(tx, user_id) is None:
        raise absent("member")
    admins = tx.execute(sa.select(members.c.user_id).where(members.c.role == "admin").limit(2))
    if admins.scalars().all() == [user_id]:
        raise Conflict("This is the organization's last administrator. Make someone else one first.")


def _pending_from(user_id: UUID) -> sa.ColumnElement[bool]:
    return (invitations.c.issued_by == user_id) & invitations.c.accepted_at.is_(None)
