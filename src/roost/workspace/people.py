"""Users, and the workspaces that they belong to."""

import unicodedata
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from roost.protocol.base import Page
from roost.protocol.people import Me, OrganizationSummary, User, Workspace
from roost.store.database import Tx
from roost.store.paging import PageQuery, matching, page
from roost.store.workspace_tables import organization_members, organizations, users, workspaces
from roost.workspace.access import UserCaller, absent


def fold_email(email: str) -> str:
    """The form in which addresses are compared: blind to case, width and surrounding space."""
    return unicodedata.normalize("NFKC", email).strip().lower()


def me(tx: Tx, user_id: UUID) -> Me:
    row = tx.execute(
        sa.select(users.c.display_name, users.c.email, organization_members.c.role, organizations)
        .select_from(users.join(organization_members).join(organizations))
        .where(users.c.id == user_id)
    ).first()
    if row is None:
        raise absent("user")
    return Me(
        user=User(id=user_id, display_name=row.display_name, primary_email=row.email),
        organization=OrganizationSummary(id=row.id, handle=row.handle, name=row.name),
        role=row.role,
    )


def rename(tx: Tx, user_id: UUID, display_name: str | None) -> Me:
    tx.execute(users.update().where(users.c.id == user_id).values(display_name=display_name))
    return me(tx, user_id)


def workspaces_of(tx: Tx, user: UserCaller, search: str | None, query: PageQuery) -> Page[Workspace]:
    select = workspaces.select().where(
        workspaces.c.id.in_(list(user.workspaces)), matching(search, workspaces.c.name, workspaces.c.id)
    )
    return page(tx, select, workspaces.c.id, query, _workspace)


def workspace(tx: Tx, workspace_id: UUID) -> Workspace:
    row = tx.execute(workspaces.select().where(workspaces.c.id == workspace_id)).first()
    if row is None:
        raise absent("workspace")
    return _workspace(row)


def _workspace(row: Any) -> Workspace:
    return Workspace.model_validate(row, from_attributes=True)
