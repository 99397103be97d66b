"""Signing in, the organization, and its members and workspaces."""

from collections.abc import Sequence
from typing import Unpack

from roost.client.endpoint import Endpoint, Id, Json, Paging, Resource, given
from roost.client.feeds import Pages
from roost.client.find_by_name import find
from roost.client.sync_async import M, operation
from roost.protocol import people
from roost.protocol.base import JsonObject
from roost.protocol.budgets import Budget
from roost.protocol.people import (
    AccessToken,
    Invitation,
    InvitationPreview,
    IssuedInvitation,
    Member,
    MemberAccess,
    RemovedMember,
    Role,
    RoleInWorkspace,
    SignInMethods,
    Workspace,
    WorkspaceRole,
)


class Auth(Resource[M]):
    """Whatever gives an `AccessToken` also makes the client act as that person from then on."""

    @operation
    async def methods(self) -> SignInMethods:
        return await (self._at / "methods").public.get(SignInMethods)

    @operation
    async def sign_in(self, *, email: str, password: str) -> AccessToken:
        return await self._enter("sign-in", given(email=email, password=password))

    @operation
    async def set_up(
        self, *, token: str, email: str, password: str, display_name: str | None = None
    ) -> AccessToken:
        """Creates the first administrator. `token` is what follows `#token=` in a link, here and below."""
        body = given(token=token, email=email, password=password, display_name=display_name)
        return await self._enter("setup", body)

    @operation
    async def invitation(self, *, token: str) -> InvitationPreview:
        return await (self._at / "invitation").public.post(InvitationPreview, {"token": token})

    @operation
    async def join(self, *, token: str, password: str, display_name: str | None = None) -> AccessToken:
        return await self._enter("join", given(token=token, password=password, display_name=display_name))

    @operation
    async def reset_password(self, *, token: str, password: str) -> AccessToken:
        return await self._enter("reset", given(token=token, password=password))

    @operation
    async def refresh(self) -> AccessToken:
        return await self._at.connection.refresh()

    @operation
    async def sign_out(self) -> None:
        await (self._at / "sign-out").once.post(object)
        self._at.connection.token, self._at.connection.signed_in = "", False

    async def _enter(self, route: str, body: JsonObject) -> AccessToken:
        return self._at.connection.adopt(await (self._at / route).public.once.post(AccessToken, body))


class Me(Resource[M]):
    @operation
    async def info(self) -> people.Me:
        return await self._at.get(people.Me)

    @operation
    async def update(self, *, display_name: str | None) -> people.Me:
        return await self._at.patch(people.Me, {"display_name": display_name})

    @operation
    async def set_password(self, *, current_password: str, new_password: str) -> None:
        change = given(current_password=current_password, new_password=new_password)
        await (self._at / "password").once.put(object, change)


class Organization(Resource[M]):
    @operation
    async def info(self) -> people.Organization:
        return await self._at.get(people.Organization)

    @operation
    async def update(self, *, name: str) -> people.Organization:
        return await self._at.patch(people.Organization, {"name": name})

    def members(self, *, search: str | None = None, **paging: Unpack[Paging]) -> Pages[Member, M]:
        return (self._at / "members").pages(Member, {"search": search}, **paging)

    @operation
    async def member_access(self, user_id: Id) -> MemberAccess:
        """Their roles in workspaces, and the API keys and webhooks that their removal would end."""
        return await (self._at / "members" / user_id / "access").get(MemberAccess)

    @operation
    async def set_role(self, user_id: Id, *, role: Role, take_over: Sequence[Id] = ()) -> None:
        await _set_role(self._at / "members" / user_id, role, take_over)

    @operation
    async def remove_member(self, user_id: Id, *, take_over: Sequence[Id] = ()) -> RemovedMember:
        """Revokes their API keys and turns their webhooks off. Those in `take_over` become yours instead."""
        # Only the first answer names what was ended.
        at = (self._at / "members" / user_id).once
        return await at.call(RemovedMember, "DELETE", query={"take_over": list(take_over)})


class Invitations(Resource[M]):
    def list(self, *, pending: bool | None = None, **paging: Unpack[Paging]) -> Pages[Invitation, M]:
        return self._at.pages(Invitation, {"pending": pending}, **paging)

    @operation
    async def create(
        self, *, email: str, role: Role, workspaces: Sequence[WorkspaceRole | Json] | None = None
    ) -> IssuedInvitation:
        """Roost sends no mail, so pass `link` on yourself."""
        return await self._issue(self._at, given(email=email, role=role, workspaces=workspaces))

    @operation
    async def renew(self, invitation_id: Id) -> IssuedInvitation:
        return await self._issue(self._at / invitation_id / "renew", None)

    @operation
    async def delete(self, invitation_id: Id) -> None:
        await (self._at / invitation_id).delete()

    async def _issue(self, at: Endpoint[M], new: JsonObject | None) -> IssuedInvitation:
        issued = await at.post(IssuedInvitation, new)
        while issued.link is None:  # the retry of a lost answer gets none
            issued = await (self._at / issued.id / "renew").post(IssuedInvitation)
        return issued


class Workspaces(Resource[M]):
    def list(self, *, search: str | None = None, **paging: Unpack[Paging]) -> Pages[Workspace, M]:
        return self._at.pages(Workspace, {"search": search}, **paging)

    @operation
    async def get(self, workspace_id: Id) -> Workspace:
        return await (self._at / workspace_id).get(Workspace)

    @operation
    async def find(self, name: Id) -> Workspace:
        """The one with exactly this name or id. Raises `NotFound`, or `Conflict` if there are several."""
        return await find(self._at, Workspace, "workspace", name)

    @operation
    async def create(self, *, name: str) -> Workspace:
        return await self._at.post(Workspace, {"name": name})

    @operation
    async def update(self, workspace_id: Id, *, name: str) -> Workspace:
        return await (self._at / workspace_id).patch(Workspace, {"name": name})

    @operation
    async def delete(self, workspace_id: Id) -> None:
        await (self._at / workspace_id).delete()

    @operation
    async def budget(self, workspace_id: Id) -> Budget:
        return await (self._at / workspace_id / "budget").get(Budget)

    @operation
    async def set_budget(
        self,
        workspace_id: Id,
        *,
        tokens: int | None = None,
        cost: int | None = None,
        model_calls: int | None = None,
    ) -> Budget:
        """For each month. A limit that is not given is removed."""
        limits = given(tokens=tokens, cost=cost, model_calls=model_calls)
        return await (self._at / workspace_id / "budget").put(Budget, limits)

    def members(
        self, workspace_id: Id, *, search: str | None = None, **paging: Unpack[Paging]
    ) -> Pages[Member, M]:
        return (self._at / workspace_id / "members").pages(Member, {"search": search}, **paging)

    @operation
    async def add_member(self, workspace_id: Id, user_id: Id, *, role: RoleInWorkspace) -> Member:
        return await (self._at / workspace_id / "members").post(Member, given(user_id=user_id, role=role))

    @operation
    async def member_access(self, workspace_id: Id, user_id: Id) -> MemberAccess:
        return await (self._at / workspace_id / "members" / user_id / "access").get(MemberAccess)

    @operation
    async def set_role(
        self, workspace_id: Id, user_id: Id, *, role: RoleInWorkspace, take_over: Sequence[Id] = ()
    ) -> None:
        """Someone who becomes an operator loses their API keys and webhooks, as in `remove_member`."""
        await _set_role(self._at / workspace_id / "members" / user_id, role, take_over)

    @operation
    async def remove_member(self, workspace_id: Id, user_id: Id, *, take_over: Sequence[Id] = ()) -> None:
        """Revokes their API keys and turns their webhooks off. Those in `take_over` become yours instead."""
        at = self._at / workspace_id / "members" / user_id
        await at.call(object, "DELETE", query={"take_over": list(take_over)})


async def _set_role(at: Endpoint[M], role: RoleInWorkspace, take_over: Sequence[Id]) -> None:
    # A repeat would be refused for naming what is no longer theirs.
    await (at.once if take_over else at).put(object, given(role=role, take_over=list(take_over) or None))
