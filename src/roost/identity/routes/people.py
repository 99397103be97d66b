"""The signed-in user, the organization and its invitations, and workspaces, with the members of each."""

from collections.abc import Callable
from typing import Annotated
from uuid import UUID

from fastapi import Query, Request, Response

from roost.db.database import Tx
from roost.http import responses
from roost.http.authentication import CallerDep, UserDep
from roost.http.dependencies import ServicesDep, services_of
from roost.http.download_links import origin_of
from roost.http.idempotency import Done, commit
from roost.http.paging import Paging, Search
from roost.http.responses import json, no_content
from roost.identity import invitations, organization, passwords, people, workspaces
from roost.identity.callers import Caller, authorize, authorize_in_organization
from roost.identity.ownership import Ownership
from roost.protocol.base import Page
from roost.protocol.people import (
    MAX_TAKEN_OVER,
    TAKE_OVER,
    Invitation,
    IssuedInvitation,
    Me,
    Member,
    MemberAccess,
    MemberRole,
    MePatch,
    NewInvitation,
    NewMember,
    Organization,
    OrganizationPatch,
    PasswordChange,
    RemovedMember,
    Workspace,
    WorkspaceMemberRole,
    WorkspaceName,
)
from roost.security.passwords import hash_password
from roost.services import Services
from roost.sessions.deletion.deleting import Deleting

me_router = responses.router("/v1", "People")
organization_router = responses.router("/v1/organization", "People")
workspace_router = responses.router("/v1/workspaces", "People")

TakeOver = Annotated[
    list[UUID], Query(default_factory=list, max_length=MAX_TAKEN_OVER, description=TAKE_OVER)
]


@me_router.get("/me", response_model=Me)
async def get_me(user: UserDep, services: ServicesDep) -> Response:
    return json(await services.database.read(lambda tx: people.me(tx, user.id)))


@me_router.patch("/me", response_model=Me)
async def update_me(user: UserDep, services: ServicesDep, body: MePatch) -> Response:
    return json(await services.database.write(lambda tx: people.rename(tx, user, body.display_name)))


@me_router.put("/me/password", status_code=204)
async def change_password(user: UserDep, services: ServicesDep, body: PasswordChange) -> Response:
    """Ends the user's other logins, and the session tokens that they minted."""
    max_attempts = services.settings.max_sign_in_attempts
    proof = await passwords.check_current(services.database, user, body.current_password, max_attempts)
    password_hash = await hash_password(body.new_password)

    def change(tx: Tx) -> None:
        passwords.change(tx, user, proof, password_hash)
        services.live.evict(tx, user.id)

    await services.database.write(change)
    return no_content()


@organization_router.get("", response_model=Organization)
async def get_organization(user: UserDep, services: ServicesDep) -> Response:
    return json(await services.database.read(lambda tx: organization.get(tx, services.settings.oidc_issuer)))


@organization_router.patch("", response_model=Organization)
async def update_organization(caller: CallerDep, services: ServicesDep, body: OrganizationPatch) -> Response:
    user = authorize_in_organization(caller, "org.manage")
    await services.database.write(lambda tx: organization.rename(tx, user, body.name))
    return await get_organization(user, services)


@organization_router.get("/members", response_model=Page[Member])
async def list_organization_members(
    caller: CallerDep, services: ServicesDep, paging: Paging, search: Search = None
) -> Response:
    """`search` also looks in email addresses."""
    authorize_in_organization(caller, "org.members.read")
    return json(await services.database.read(lambda tx: organization.listed(tx, search, paging)))


@organization_router.get("/members/{user_id}/access", response_model=MemberAccess)
async def get_member_access(user_id: UUID, caller: CallerDep, services: ServicesDep) -> Response:
    """Their roles in workspaces, and the API keys and webhooks that their removal would end."""
    authorize_in_organization(caller, "org.members.manage")
    ownership = services[Ownership]
    return json(await services.database.read(lambda tx: organization.access_of(tx, ownership, user_id)))


@organization_router.put("/members/{user_id}", status_code=204)
async def set_organization_role(
    user_id: UUID, caller: CallerDep, services: ServicesDep, body: MemberRole
) -> Response:
    """The last administrator cannot be demoted.

    One who is demoted loses the workspace roles that came with being one, and their invitation links expire.
    """
    user = authorize_in_organization(caller, "org.members.manage")

    def set_role(tx: Tx) -> RemovedMember:
        return organization.change_role(tx, services[Ownership], user, user_id, body.role, body.take_over)

    await _change_access(services, user_id, set_role)
    return no_content()


@organization_router.delete("/members/{user_id}", response_model=RemovedMember)
async def remove_organization_member(
    user_id: UUID, caller: CallerDep, services: ServicesDep, take_over: TakeOver
) -> Response:
    """Ends their logins, memberships and invitations, revokes their API keys and turns their webhooks off."""
    user = authorize_in_organization(caller, "org.members.manage")

    def remove(tx: Tx) -> RemovedMember:
        return organization.remove(tx, services[Ownership], user, user_id, take_over)

    return json(await _change_access(services, user_id, remove))


@organization_router.get("/invitations", response_model=Page[Invitation])
async def list_invitations(
    caller: CallerDep,
    services: ServicesDep,
    paging: Paging,
    pending: Annotated[bool, Query(description="Leave out those that were accepted")] = False,
) -> Response:
    authorize_in_organization(caller, "invitation.read")
    return json(await services.database.read(lambda tx: invitations.listed(tx, pending, paging)))


@organization_router.post(
    "/invitations", response_model=IssuedInvitation, status_code=201, responses={200: {"model": Invitation}}
)
async def create_invitation(request: Request, caller: CallerDep, body: NewInvitation) -> Response:
    """Roost sends no mail: pass `link` on yourself."""
    user = authorize_in_organization(caller, "invitation.manage")
    return await commit(
        request, user, _with_link(request, 201, lambda tx: invitations.create(tx, user, body))
    )


@organization_router.post("/invitations/{invitation_id}/renew", response_model=IssuedInvitation)
async def renew_invitation(invitation_id: UUID, request: Request, caller: CallerDep) -> Response:
    """A new link, with a new expiry. The earlier link stops working."""
    user = authorize_in_organization(caller, "invitation.manage")
    work = _with_link(request, 200, lambda tx: invitations.renew(tx, user, invitation_id))
    return await commit(request, user, work)


@organization_router.delete("/invitations/{invitation_id}", status_code=204)
async def revoke_invitation(invitation_id: UUID, caller: CallerDep, services: ServicesDep) -> Response:
    user = authorize_in_organization(caller, "invitation.manage")
    await services.database.write(lambda tx: invitations.revoke(tx, user, invitation_id))
    return no_content()


def _with_link(
    request: Request, status: int, issue: Callable[[Tx], tuple[Invitation, str]]
) -> Callable[[Tx], Done]:
    origin = origin_of(request, services_of(request).settings)

    def work(tx: Tx) -> Done:
        invitation, token = issue(tx)
        issued = IssuedInvitation(link=f"{origin}/join#token={token}", **dict(invitation))
        return Done(issued, status, replay=invitation, replay_status=status)

    return work


@workspace_router.get("", response_model=Page[Workspace])
async def list_workspaces(
    user: UserDep, services: ServicesDep, paging: Paging, search: Search = None
) -> Response:
    """Those of which the user is a member. An administrator of the organization gets them all."""
    return json(await services.database.read(lambda tx: workspaces.listed(tx, user, search, paging)))


@workspace_router.post("", response_model=Workspace, status_code=201)
async def create_workspace(request: Request, caller: CallerDep, body: WorkspaceName) -> Response:
    """The caller becomes its administrator."""
    user = authorize_in_organization(caller, "workspace.create")
    return await commit(request, user, lambda tx: Done(workspaces.create(tx, user, body.name), 201))


@workspace_router.get("/{workspace_id}", response_model=Workspace)
async def get_workspace(workspace_id: UUID, caller: CallerDep, services: ServicesDep) -> Response:
    authorize(caller, workspace_id, "workspace.read", "workspace")
    return json(await services.database.read(lambda tx: workspaces.get(tx, caller, workspace_id)))


@workspace_router.patch("/{workspace_id}", response_model=Workspace)
async def update_workspace(
    workspace_id: UUID, caller: CallerDep, services: ServicesDep, body: WorkspaceName
) -> Response:
    def rename(tx: Tx) -> Workspace:
        workspaces.lock(tx, caller, workspace_id, "workspace.manage")
        return workspaces.rename(tx, caller, workspace_id, body.name)

    return json(await services.database.write(rename))


@workspace_router.delete("/{workspace_id}", status_code=204)
async def delete_workspace(workspace_id: UUID, caller: CallerDep, services: ServicesDep) -> Response:
    """Stops its runs and deletes all that it holds. Its usage and audit rows stay."""

    def delete(tx: Tx) -> None:
        workspaces.lock(tx, caller, workspace_id, "workspace.manage")
        services[Deleting].workspace(tx, caller, workspace_id)

    await services.database.write(delete)
    return no_content()


@workspace_router.get("/{workspace_id}/members", response_model=Page[Member])
async def list_workspace_members(
    workspace_id: UUID, caller: CallerDep, services: ServicesDep, paging: Paging, search: Search = None
) -> Response:
    """`search` also looks in email addresses."""
    authorize(caller, workspace_id, "workspace.members.read", "workspace")
    return json(
        await services.database.read(lambda tx: workspaces.members_of(tx, workspace_id, search, paging))
    )


@workspace_router.post("/{workspace_id}/members", response_model=Member, status_code=201)
async def add_workspace_member(
    workspace_id: UUID, request: Request, caller: CallerDep, body: NewMember
) -> Response:
    def add(tx: Tx) -> Done:
        workspaces.lock(tx, caller, workspace_id, "workspace.members.manage")
        return Done(workspaces.add_member(tx, caller, workspace_id, body.user_id, body.role), 201)

    return await commit(request, caller, add)


@workspace_router.get("/{workspace_id}/members/{user_id}/access", response_model=MemberAccess)
async def get_workspace_member_access(
    workspace_id: UUID, user_id: UUID, caller: CallerDep, services: ServicesDep
) -> Response:
    """The API keys and webhooks that their removal would end. Any member may ask about themselves."""
    authorize(caller, workspace_id, _needed_to_remove(caller, user_id), "workspace")

    def read(tx: Tx) -> MemberAccess:
        return organization.access_of(tx, services[Ownership], user_id, workspace_id)

    return json(await services.database.read(read))


@workspace_router.put("/{workspace_id}/members/{user_id}", status_code=204)
async def set_workspace_role(
    workspace_id: UUID, user_id: UUID, caller: CallerDep, services: ServicesDep, body: WorkspaceMemberRole
) -> Response:
    """Someone who becomes an operator loses their API keys, webhooks and session tokens there."""

    def set_role(tx: Tx) -> RemovedMember:
        user = workspaces.lock_as_person(tx, caller, workspace_id, "workspace.members.manage")
        return workspaces.change_role(
            tx, services[Ownership], user, workspace_id, user_id, body.role, body.take_over
        )

    await _change_access(services, user_id, set_role)
    return no_content()


@workspace_router.delete("/{workspace_id}/members/{user_id}", status_code=204)
async def remove_workspace_member(
    workspace_id: UUID, user_id: UUID, caller: CallerDep, services: ServicesDep, take_over: TakeOver
) -> Response:
    """Revokes their API keys there and turns their webhooks off. Any member may remove themselves."""

    def remove(tx: Tx) -> RemovedMember:
        user = workspaces.lock_as_person(tx, caller, workspace_id, _needed_to_remove(caller, user_id))
        return workspaces.remove_member(tx, services[Ownership], user, workspace_id, user_id, take_over)

    await _change_access(services, user_id, remove)
    return no_content()


def _needed_to_remove(caller: Caller, user_id: UUID) -> str:
    return "workspace.members.read" if user_id == caller.id else "workspace.members.manage"


async def _change_access(
    services: Services, user_id: UUID, change: Callable[[Tx], RemovedMember]
) -> RemovedMember:
    """Makes the change, and ends the streams of the person and of the keys that it revoked."""

    def write(tx: Tx) -> RemovedMember:
        outcome = change(tx)
        for credential in (user_id, *(key.id for key in outcome.revoked_api_keys)):
            services.live.evict(tx, credential)
        return outcome

    return await services.database.write(write)
