"""The organization, its people and workspaces, and signing in."""

import re
from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from pydantic import AfterValidator, Field, StringConstraints

from roost.protocol.base import DisplayName, NoNul, Wire, omitted

Role = Literal["admin", "member"]
RoleInWorkspace = Literal["admin", "member", "operator"]

MAX_TAKEN_OVER = 100
TAKE_OVER = "Ids of the person's API keys and webhooks that are to keep working, as the caller's"


def check_email(email: str) -> str:
    if not (len(email) <= 320 and re.fullmatch(r"[^@\s]+@[^@\s]+", email) and email.isprintable()):
        raise ValueError("must be an email address, such as admin@example.com")
    return email


Email = Annotated[str, StringConstraints(strip_whitespace=True, max_length=320), AfterValidator(check_email)]
PersonName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), NoNul]
NewPassword = Annotated[str, Field(repr=False, min_length=10, max_length=1024)]


class User(Wire):
    id: UUID
    display_name: str | None
    primary_email: str | None


class OrganizationSummary(Wire):
    id: UUID
    handle: str
    name: str


class Me(Wire):
    user: User
    organization: OrganizationSummary
    role: Role
    has_password: bool


class MePatch(Wire):
    display_name: PersonName | None


class PasswordChange(Wire):
    current_password: str = Field(repr=False, max_length=1024)
    new_password: NewPassword


class Organization(OrganizationSummary):
    oidc_provider_id: UUID = Field(description="Stands for the single sign-on issuer. All zeros without one")
    created_at: datetime


class OrganizationPatch(Wire):
    name: DisplayName


class Actor(Wire):
    user_id: UUID
    display_name: str | None
    primary_email: str | None


class Member(Actor):
    role: RoleInWorkspace = Field(description="`operator` only in a workspace")
    created_at: datetime


class NewMember(Wire):
    user_id: UUID
    role: RoleInWorkspace


class MemberRole(Wire):
    role: Role
    take_over: list[UUID] = Field(default=[], max_length=MAX_TAKEN_OVER, description=TAKE_OVER)


class WorkspaceMemberRole(Wire):
    role: RoleInWorkspace
    take_over: list[UUID] = Field(default=[], max_length=MAX_TAKEN_OVER, description=TAKE_OVER)


class OwnedKey(Wire):
    id: UUID
    label: str
    prefix: str
    workspace_id: UUID
    created_at: datetime
    last_used_at: datetime | None


class OwnedWebhook(Wire):
    id: UUID
    display_name: str
    host: str = Field(description="Of its URL, the rest of which may be a secret")
    workspace_id: UUID
    created_at: datetime


class Owned(Wire):
    api_keys: list[OwnedKey] = Field(description="Those that work")
    webhooks: list[OwnedWebhook] = Field(description="Those that are on")


class Membership(Wire):
    workspace_id: UUID
    role: RoleInWorkspace
    from_organization_role: bool = Field(
        description="Whether the role becomes `member` when they stop administering the organization"
    )


class MemberAccess(Owned):
    workspaces: list[Membership]


class RemovedMember(Wire):
    orphaned_api_keys: list[OwnedKey] = Field(description="The keys that were taken over, which still work")
    revoked_api_keys: list[OwnedKey]
    kept_webhooks: list[OwnedWebhook]
    disabled_webhooks: list[OwnedWebhook]


class WorkspaceRole(Wire):
    workspace_id: UUID
    role: RoleInWorkspace = "member"


class NewInvitation(Wire):
    email: Email
    role: Role
    workspaces: list[WorkspaceRole] = Field(default=[], max_length=200, description="To join on accepting")


class Invitation(Wire):
    id: UUID
    email: str
    role: Role
    workspaces: list[WorkspaceRole]
    created_at: datetime
    expires_at: datetime
    accepted_at: datetime | None


class IssuedInvitation(Invitation):
    link: Annotated[str | None, Field(description="Shown once: a replay leaves it out")] = omitted()


class Workspace(Wire):
    id: UUID
    organization_id: UUID
    name: str
    created_at: datetime
    role: RoleInWorkspace | None = Field(
        description="The caller's. Null for an API key, or a user who is not a member"
    )


class WorkspaceName(Wire):
    name: Annotated[str, StringConstraints(min_length=1, max_length=200), NoNul]


class SingleSignOn(Wire):
    name: str | None


class SignInMethods(Wire):
    sso: SingleSignOn | None


class LinkToken(Wire):
    token: str = Field(repr=False, description="What follows `#token=` in the link")


class InvitationPreview(Wire):
    email: str
    role: Role
    organization_name: str
    expires_at: datetime


class Join(LinkToken):
    display_name: PersonName | None = None
    password: NewPassword


class PasswordReset(LinkToken):
    password: NewPassword


class Setup(Wire):
    token: str = Field(repr=False, description="From the link that `roost serve` printed")
    email: Email
    display_name: PersonName | None = None
    password: NewPassword


class SignIn(Wire):
    email: Annotated[str, StringConstraints(max_length=320), NoNul]
    password: str = Field(repr=False, max_length=1024)


class AccessToken(Wire):
    access_token: str = Field(repr=False)
    expires_at: datetime
