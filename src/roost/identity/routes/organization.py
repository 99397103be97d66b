"""The organization, its members and its invitations."""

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
from roost.identity import invitations, organization
from roost.identity.callers import authorize_in_organization
from roost.identity.ownership import Ownership
from roost.protocol.base import Page
from roost.protocol.people import (
    MAX_TAKEN_OVER,
    TAKE_OVER,
    Invitation,
    IssuedInvitation,
    Member,
    MemberAccess,
    MemberRole,
    NewInvitation,
    Organization,
    OrganizationPatch,
    RemovedMember,
)
from roost.services import Services

router = responses.router("/v1/organization", "People")

TakeOver = Annotated[
    list[UUID], Query(default_factory=list, max_length=MAX_TAKEN_OVER, description=TAKE_OVER)
]


@router.get("", response_model=Organization)
async def get_organization(user: UserDep, services: ServicesDep) -> Response:
    return json(await services.database.read(lambda tx: organization.get(tx, services.settings.oidc_issuer)))


@router.patch("", response_model=Organization)
async def update_organization(caller: CallerDep, services: ServicesDep, body: OrganizationPatch) -> Response:
    user = authorize_in_organization(caller, "org.manage")
    await services.database.write(lambda tx: organization.rename(tx, user, body.name))
    return await get_organization(user, services)


@router.get("/members", response_model=Page[Member])
async def list_organization_members(
    caller: CallerDep, services: ServicesDep, paging: Paging, search: Search = None
) -> Response:
    """`search` also looks in email addresses."""
    authorize_in_organization(caller, "org.members.read")
    return json(await services.database.read(lambda tx: organization.listed(tx, search, paging)))


@router.get("/members/{user_id}/access", response_model=MemberAccess)
async def get_member_access(user_id: UUID, caller: CallerDep, services: ServicesDep) -> Response:
    """Their roles in workspaces, and the API keys and webhooks that their removal would end."""
    authorize_in_organization(caller, "org.members.manage")
    ownership = services[Ownership]
    return json(await services.database.read(lambda tx: organization.access_of(tx, ownership, user_id)))


@router.put("/members/{user_id}", status_code=204)
async def set_organization_role(
    user_id: UUID, caller: CallerDep, services: ServicesDep, body: MemberRole
) -> Response:
    """The last administrator cannot be demoted.

    One who is demoted loses the workspace roles that came with being one, and their invitation links expire.
    """
    user = authorize_in_organization(caller, "org.members.manage")

    def set_role(tx: Tx) -> RemovedMember:
        return organization.change_role(tx, services[Ownership], user, user_id, body.role, body.take_over)

    await change_access(services, user_id, set_role)
    return no_content()


@router.delete("/members/{user_id}", response_model=RemovedMember)
async def remove_organization_member(
    user_id: UUID, caller: CallerDep, services: ServicesDep, take_over: TakeOver
) -> Response:
    """Ends their logins, memberships and invitations, revokes their API keys and turns their webhooks off."""
    user = authorize_in_organization(caller, "org.members.manage")

    def remove(tx: Tx) -> RemovedMember:
        return organization.remove(tx, services[Ownership], user, user_id, take_over)

    return json(await change_access(services, user_id, remove))


async def change_access(
    services: Services, user_id: UUID, change: Callable[[Tx], RemovedMember]
) -> RemovedMember:
    """Makes the change, and ends the streams of the person and of the keys that it revoked."""

    def write(tx: Tx) -> RemovedMember:
        outcome = change(tx)
        for credential in (user_id, *(key.id for key in outcome.revoked_api_keys)):
            services.live.evict(tx, credential)
        return outcome

    return await services.database.write(write)


@router.get("/invitations", response_model=Page[Invitation])
async def list_invitations(
    caller: CallerDep,
    services: ServicesDep,
    paging: Paging,
    pending: Annotated[bool, Query(description="Leave out those that were accepted")] = False,
) -> Response:
    authorize_in_organization(caller, "invitation.read")
    return json(await services.database.read(lambda tx: invitations.listed(tx, pending, paging)))


@router.post(
    "/invitations", response_model=IssuedInvitation, status_code=201, responses={200: {"model": Invitation}}
)
async def create_invitation(request: Request, caller: CallerDep, body: NewInvitation) -> Response:
    """Roost sends no mail: pass `link` on yourself."""
    user = authorize_in_organization(caller, "invitation.manage")
    return await commit(
        request, user, _with_link(request, 201, lambda tx: invitations.create(tx, user, body))
    )


@router.post("/invitations/{invitation_id}/renew", response_model=IssuedInvitation)
async def renew_invitation(invitation_id: UUID, request: Request, caller: CallerDep) -> Response:
    """A new link, with a new expiry. The earlier link stops working."""
    user = authorize_in_organization(caller, "invitation.manage")
    work = _with_link(request, 200, lambda tx: invitations.renew(tx, user, invitation_id))
    return await commit(request, user, work)


@router.delete("/invitations/{invitation_id}", status_code=204)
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
