"""Workspaces and their members."""

from dataclasses import replace
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from roost.protocol.base import Page, new_id, now
from roost.protocol.errors import Conflict, InvalidRequest
from roost.protocol.people import Member, Role, Workspace
from roost.store.database import Tx
from roost.store.deletions import is_kept
from roost.store.paging import PageQuery, matching, page
from roost.store.workspace_tables import workspace_members as members
from roost.store.workspace_tables import workspaces
from roost.workspace import audit, organization
from roost.workspace.access import Caller, UserCaller, absent, authorize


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
    """Authorizes a change by the roles as they are now: a request ahead of this one may have changed them."""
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


def create(tx: Tx, user: UserCaller, name: str) -> Workspace:
    organization_id = organization.lock_as_admin(tx, user, "workspace.create")
    workspace_id = insert(tx, user, organization_id, name)
    add_member(tx, user, workspace_id, user.id, "admin")
    return Workspace(role="admin", **_row(tx, workspace_id)._asdict())


def insert(tx: Tx, actor: audit.Actor, organization_id: UUID, name: str) -> UUID:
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


def add_member(tx: Tx, actor: audit.Actor, workspace_id: UUID, user_id: UUID, role: Role) -> Member:
    if organization.role_of(tx, user_id) is None:
        raise InvalidRequest("user_id: is not a member of the organization. Invite them first.")
    row = {"workspace_id": workspace_id, "user_id": user_id, "role": role, "created_at": now()}
    if not tx.insert_if_absent(members, row):
        raise Conflict("This person is already a member of the workspace.")
    audit.record(tx, actor, "workspace_member_added", ("user", user_id), workspace_id, role=role)
    added = organization.select_members(members).where(_membership(workspace_id, user_id))
    return organization.member(tx.execute(added).one())


def set_role(tx: Tx, actor: audit.Actor, workspace_id: UUID, user_id: UUID, role: Role) -> None:
    """A workspace may be left with no administrator, since the organization's can always manage it."""
    if not tx.execute(members.update().where(_membership(workspace_id, user_id)).values(role=role)).rowcount:
        raise absent("member")
    audit.record(tx, actor, "workspace_member_role_set", ("user", user_id), workspace_id, role=role)


def remove_member(tx: Tx, caller: Caller, workspace_id: UUID, user_id: UUID) -> None:
    if not tx.execute(members.delete().where(_membership(workspace_id, user_id))).rowcount:
        raise absent("member")
    keys = sum(key.workspace_id == workspace_id for key in organization.keys_made_by(tx, user_id))
    audit.record(
        tx, caller, "workspace_member_removed", ("user", user_id), workspace_id, orphaned_api_keys=keys
    )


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
