"""Workspaces and their members."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx
from roost.db.paging import PageQuery, matching, page
from roost.identity import audit, logins, organization
from roost.identity.callers import Caller, UserCaller, absent, authorize
from roost.identity.ownership import Ownership, audit_counts
from roost.identity.tables import workspace_members as members
from roost.identity.tables import workspaces
from roost.log.deletions import is_kept
from roost.protocol.base import Page, new_id, now
from roost.protocol.errors import Conflict, InvalidRequest
from roost.protocol.people import Member, RemovedMember, RoleInWorkspace, Workspace


def listed(tx: Tx, user: UserCaller, search: str | None, query: PageQuery) -> Page[Workspace]:
    select = workspaces.select().where(
        matching(search, workspaces.c.name, workspaces.c.id), is_kept(workspaces.c.id)
    )
    if user.organization_role != "admin":
        select = select.where(workspaces.c.id.in_(list(user.workspaces)))
    return page(tx, select, workspaces.c.id, query, lambda row: _workspace(row, user))


def get(tx: Tx, caller: Caller, workspace_id: UUID) -> Workspace:
    return _workspace(_row(tx, workspace_id), caller)


def lock(tx: Tx, caller: Caller, workspace_id: UUID, permission: str) -> None:
    """Locks, and authorizes by the current roles, since an earlier request may have just changed them."""
    organization.lock(tx)
    if isinstance(caller, UserCaller):
        role = tx.scalar(sa.select(members.c.role).where(_membership(workspace_id, caller.id)))
        caller = replace(
            caller,
            organization_role=organization.role_of(tx, caller.id) or "member",
            workspaces={workspace_id: role} if role else {},
        )
    authorize(caller, workspace_id, permission, "workspace")
    _row(tx, workspace_id)


def lock_as_person(tx: Tx, caller: Caller, workspace_id: UUID, permission: str) -> UserCaller:
    """`lock`, for a permission that no API key can carry."""
    lock(tx, caller, workspace_id, permission)
    assert isinstance(caller, UserCaller)
    return caller


def create(tx: Tx, user: UserCaller, name: str) -> Workspace:
    organization_id = organization.lock_as_admin(tx, user, "workspace.create")
    workspace_id = insert(tx, user, organization_id, name)
    add_member(tx, user, workspace_id, user.id, "admin")
    return Workspace(role="admin", **_row(tx, workspace_id)._asdict())


def insert(tx: Tx, actor: audit.Principal, organization_id: UUID, name: str) -> UUID:
    workspace_id = new_id()
    tx.execute(
        workspaces.insert().values(
            id=workspace_id, organization_id=organization_id, name=name, created_at=now()
        )
    )
    audit.record(tx, actor, "workspace_created", ("workspace", workspace_id), workspace_id)
    return workspace_id


def rename(tx: Tx, caller: Caller, workspace_id: UUID, name: str) -> Workspace:
    tx.execute(workspaces.update().where(workspaces.c.id == workspace_id).values(name=name))
    audit.record(tx, caller, "workspace_renamed", ("workspace", workspace_id), workspace_id)
    return get(tx, caller, workspace_id)


def members_of(tx: Tx, workspace_id: UUID, search: str | None, query: PageQuery) -> Page[Member]:
    _row(tx, workspace_id)
    select = organization.select_members(members, search).where(members.c.workspace_id == workspace_id)
    return page(tx, select, members.c.user_id, query, organization.member)


def add_member(
    tx: Tx, actor: audit.Principal, workspace_id: UUID, user_id: UUID, role: RoleInWorkspace
) -> Member:
    if organization.role_of(tx, user_id) is None:
        raise InvalidRequest("user_id: is not a member of the organization. Invite them first.")
    row = {"workspace_id": workspace_id, "user_id": user_id, "created_at": now()}
    if not tx.insert_if_absent(members, row | _role_columns(tx, actor, user_id, role)):
        raise Conflict("This person is already a member of the workspace.")
    audit.record(tx, actor, "workspace_member_added", ("user", user_id), workspace_id, role=role)
    added = organization.select_members(members).where(_membership(workspace_id, user_id))
    return organization.member(tx.execute(added).one())


def set_role(
    tx: Tx, actor: audit.Principal, workspace_id: UUID, user_id: UUID, role: RoleInWorkspace
) -> None:
    """A workspace may be left with no administrator, since the organization's can always manage it."""
    membership = members.update().where(_membership(workspace_id, user_id))
    if not tx.execute(membership.values(_role_columns(tx, actor, user_id, role))).rowcount:
        raise absent("member")
    audit.record(tx, actor, "workspace_member_role_set", ("user", user_id), workspace_id, role=role)


def change_role(
    tx: Tx,
    ownership: Ownership,
    actor: UserCaller,
    workspace_id: UUID,
    user_id: UUID,
    role: RoleInWorkspace,
    take_over: Collection[UUID],
) -> RemovedMember:
    """An operator can make no key, webhook or session token, and so keeps none."""
    set_role(tx, actor, workspace_id, user_id, role)
    if role == "operator":
        logins.end_session_tokens(tx, user_id, workspace_id)
    return ownership.end(tx, actor, user_id, [workspace_id] if role == "operator" else [], take_over)


def remove_member(
    tx: Tx,
    ownership: Ownership,
    actor: UserCaller,
    workspace_id: UUID,
    user_id: UUID,
    take_over: Collection[UUID],
) -> RemovedMember:
    if not tx.execute(members.delete().where(_membership(workspace_id, user_id))).rowcount:
        raise absent("member")
    removed = ownership.end(tx, actor, user_id, [workspace_id], take_over)
    audit.record(
        tx, actor, "workspace_member_removed", ("user", user_id), workspace_id, **audit_counts(removed)
    )
    return removed


def _role_columns(tx: Tx, actor: audit.Principal, user_id: UUID, role: RoleInWorkspace) -> dict[str, Any]:
    """An administrator of the organization gets `admin` by that role, unless another person gives it."""
    from_another = isinstance(actor, UserCaller) and actor.id != user_id
    inherited = role == "admin" and not from_another and organization.role_of(tx, user_id) == "admin"
    return {"role": role, "from_organization_role": inherited}


def _membership(workspace_id: UUID, user_id: UUID) -> sa.ColumnElement[bool]:
    return (members.c.workspace_id == workspace_id) & (members.c.user_id == user_id)


def _row(tx: Tx, workspace_id: UUID) -> Any:
    row = tx.execute(workspaces.select().filter_by(id=workspace_id).where(is_kept(workspaces.c.id))).first()
    if row is None:
        raise absent("workspace")
    return row


def _workspace(row: Any, caller: Caller) -> Workspace:
    role = caller.workspaces.get(row.id) if isinstance(caller, UserCaller) else None
    return Workspace(role=role, **row._asdict())
