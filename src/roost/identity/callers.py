"""Who is calling, and what they may do."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, get_args
from uuid import UUID

from roost.protocol.api_keys import KeyPermission
from roost.protocol.errors import Forbidden, NotFound, Unauthorized
from roost.protocol.people import Role, RoleInWorkspace
from roost.protocol.sessions import Scope

KEY_PERMISSIONS: tuple[KeyPermission, ...] = get_args(KeyPermission)
_MEMBER = frozenset(
    {*KEY_PERMISSIONS, "workspace.members.read", "api_key.read", "api_key.create", "api_key.revoke"}
)
_ROLE_PERMISSIONS: dict[RoleInWorkspace, frozenset[str]] = {
    # `session.manage` would give tokens, webhooks and budgets too. Instead, a route that changes
    # a session admits operators by name: see `is_operator`.
    "operator": frozenset({"workspace.read", "workspace.members.read", "session.read"}),
    "member": _MEMBER,
    "admin": _MEMBER | {"workspace.manage", "workspace.members.manage"},
}
# To read what a workspace holds, an organization's administrator must join it, which is audited.
_ORGANIZATION_ADMIN = frozenset(
    {
        "workspace.read",
        "workspace.manage",
        "workspace.members.read",
        "workspace.members.manage",
        "api_key.read",
        "api_key.revoke",
    }
)


class Via(NamedTuple):
    """What the audit log records of the request."""

    request_id: str | None = None
    ip: str | None = None
    user_agent: str | None = None


class Denied(Forbidden):
    def __init__(self, permission: str, workspace_id: UUID | None, kind: str = "permission") -> None:
        super().__init__(f"This needs the {kind} {permission}.")
        self.permission = permission
        self.workspace_id = workspace_id


@dataclass(frozen=True, slots=True)
class UserCaller:
    id: UUID
    name: str
    login_id: UUID
    organization_role: Role
    workspaces: Mapping[UUID, RoleInWorkspace]
    via: Via


@dataclass(frozen=True, slots=True)
class KeyCaller:
    id: UUID
    name: str
    workspace_id: UUID
    permissions: frozenset[str]
    created_by: UUID
    expires_at: datetime | None
    last_used_at: datetime | None
    via: Via


@dataclass(frozen=True, slots=True)
class SessionCaller:
    id: UUID
    session_id: UUID
    workspace_id: UUID
    issuer_type: str
    issuer_id: UUID
    scopes: frozenset[Scope]
    via: Via
    name: None = None


Caller = UserCaller | KeyCaller | SessionCaller


def absent(what: str) -> NotFound:
    """The same error for what does not exist and for what is hidden, so a caller cannot tell which."""
    return NotFound(f"No such {what}.")


def authorize(caller: Caller, workspace_id: UUID, permission: str, what: str = "resource") -> None:
    """Refuse unless `caller` has `permission` in the workspace that holds `what`."""
    match caller:
        case UserCaller(organization_role="admin") if permission in _ORGANIZATION_ADMIN:
            return
        case UserCaller() if workspace_id in caller.workspaces:
            held = _ROLE_PERMISSIONS[caller.workspaces[workspace_id]]
        case KeyCaller() if workspace_id == caller.workspace_id:
            held = caller.permissions
        case SessionCaller():
            raise Unauthorized("A session token cannot do this. Use an API key or a user token.")
        case _:
            raise absent(what)
    if permission not in held:
        raise Denied(permission, workspace_id)


def may(caller: Caller, workspace_id: UUID, permission: str) -> bool:
    try:
        authorize(caller, workspace_id, permission)
    except (Denied, NotFound):
        return False
    return True


def is_operator(caller: Caller, workspace_id: UUID) -> bool:
    return isinstance(caller, UserCaller) and caller.workspaces.get(workspace_id) == "operator"


def authorize_in_organization(caller: Caller, permission: str) -> UserCaller:
    """Returns the user if they hold `permission`. No API key can carry one of the organization's."""
    if not isinstance(caller, UserCaller):
        raise Denied(permission, caller.workspace_id, "token of a user with the permission")
    if caller.organization_role != "admin" and permission != "org.members.read":
        raise Denied(permission, None)
    return caller
