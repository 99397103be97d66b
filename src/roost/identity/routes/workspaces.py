"""Workspaces and their members."""

from uuid import UUID

from fastapi import Request, Response

from roost.db.database import Tx
from roost.http import responses
from roost.http.authentication import CallerDep, UserDep
from roost.http.dependencies import ServicesDep
from roost.http.idempotency import Done, commit
from roost.http.paging import Paging, Search
from roost.http.responses import json, no_content
from roost.identity import organization, workspaces
from roost.identity.callers import Caller, authorize, authorize_in_organization
from roost.identity.ownership import Ownership
from roost.identity.routes.organization import TakeOver, change_access
from roost.protocol.base import Page
from roost.protocol.people import (
    Member,
    MemberAccess,
    NewMember,
    RemovedMember,
    Workspace,
    WorkspaceMemberRole,
    WorkspaceName,
)
from roost.sessions.deletion.deleting import Deleting

router = responses.router("/v1/workspaces", "People")


@router.get("", response_model=Page[Workspace])
async def list_workspaces(
    user: UserDep, services: ServicesDep, paging: Paging, search: Search = None
) -> Response:
    """Those of which the user is a member. An administrator of the organization gets them all."""
    return json(await services.database.read(lambda tx: workspaces.listed(tx, user, search, paging)))


@router.post("", response_model=Workspace, status_code=201)
async def create_workspace(request: Request, caller: CallerDep, body: WorkspaceName) -> Response:
    """The caller becomes its administrator."""
    user = authorize_in_organization(caller, "workspace.create")
    return await commit(request, user, lambda tx: Done(workspaces.create(tx, user, body.name), 201))


@router.get("/{workspace_id}", response_model=Workspace)
async def get_workspace(workspace_id: UUID, caller: CallerDep, services: ServicesDep) -> Response:
    authorize(caller, workspace_id, "workspace.read", "workspace")
    return json(await services.database.read(lambda tx: workspaces.get(tx, caller, workspace_id)))


@router.patch("/{workspace_id}", response_model=Workspace)
async def update_workspace(
    workspace_id: UUID, caller: CallerDep, services: ServicesDep, body: WorkspaceName
) -> Response:
    def rename(tx: Tx) -> Workspace:
        workspaces.lock(tx, caller, workspace_id, "workspace.manage")
        return workspaces.rename(tx, caller, workspace_id, body.name)

    return json(await services.database.write(rename))


@router.delete("/{workspace_id}", status_code=204)
async def delete_workspace(workspace_id: UUID, caller: CallerDep, services: ServicesDep) -> Response:
    """Stops its runs and deletes all that it holds. Its usage and audit rows stay."""

    def delete(tx: Tx) -> None:
        workspaces.lock(tx, caller, workspace_id, "workspace.manage")
        services[Deleting].workspace(tx, caller, workspace_id)

    await services.database.write(delete)
    return no_content()


@router.get("/{workspace_id}/members", response_model=Page[Member])
async def list_workspace_members(
    workspace_id: UUID, caller: CallerDep, services: ServicesDep, paging: Paging, search: Search = None
) -> Response:
    """`search` also looks in email addresses."""
    authorize(caller, workspace_id, "workspace.members.read", "workspace")
    return json(
        await services.database.read(lambda tx: workspaces.members_of(tx, workspace_id, search, paging))
    )


@router.post("/{workspace_id}/members", response_model=Member, status_code=201)
async def add_workspace_member(
    workspace_id: UUID, request: Request, caller: CallerDep, body: NewMember
) -> Response:
    def add(tx: Tx) -> Done:
        workspaces.lock(tx, caller, workspace_id, "workspace.members.manage")
        return Done(workspaces.add_member(tx, caller, workspace_id, body.user_id, body.role), 201)

    return await commit(request, caller, add)


@router.get("/{workspace_id}/members/{user_id}/access", response_model=MemberAccess)
async def get_workspace_member_access(
    workspace_id: UUID, user_id: UUID, caller: CallerDep, services: ServicesDep
) -> Response:
    """The API keys and webhooks that their removal would end. Any member may ask about themselves."""
    authorize(caller, workspace_id, _needed_to_remove(caller, user_id), "workspace")

    def read(tx: Tx) -> MemberAccess:
        return organization.access_of(tx, services[Ownership], user_id, workspace_id)

    return json(await services.database.read(read))


@router.put("/{workspace_id}/members/{user_id}", status_code=204)
async def set_workspace_role(
    workspace_id: UUID, user_id: UUID, caller: CallerDep, services: ServicesDep, body: WorkspaceMemberRole
) -> Response:
    """Someone who becomes an operator loses their API keys, webhooks and session tokens there."""

    def set_role(tx: Tx) -> RemovedMember:
        user = workspaces.lock_as_person(tx, caller, workspace_id, "workspace.members.manage")
        return workspaces.change_role(
            tx, services[Ownership], user, workspace_id, user_id, body.role, body.take_over
        )

    await change_access(services, user_id, set_role)
    return no_content()


@router.delete("/{workspace_id}/members/{user_id}", status_code=204)
async def remove_workspace_member(
    workspace_id: UUID, user_id: UUID, caller: CallerDep, services: ServicesDep, take_over: TakeOver
) -> Response:
    """Revokes their API keys there and turns their webhooks off. Any member may remove themselves."""

    def remove(tx: Tx) -> RemovedMember:
        user = workspaces.lock_as_person(tx, caller, workspace_id, _needed_to_remove(caller, user_id))
        return workspaces.remove_member(tx, services[Ownership], user, workspace_id, user_id, take_over)

    await change_access(services, user_id, remove)
    return no_content()


def _needed_to_remove(caller: Caller, user_id: UUID) -> str:
    return "workspace.members.read" if user_id == caller.id else "workspace.members.manage"
