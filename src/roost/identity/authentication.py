"""From a bearer token to its caller, in one statement."""

from typing import Any

import sqlalchemy as sa

from roost.db.database import Tx
from roost.db.prepared import Prepared
from roost.identity.callers import Caller, KeyCaller, SessionCaller, UserCaller, Via
from roost.identity.session_tokens import ISSUER_HAS_ACCESS
from roost.identity.tables import (
    access_tokens,
    api_keys,
    logins,
    organization_members,
    session_tokens,
    users,
    workspace_members,
)
from roost.log.deletions import SESSION_IS_KEPT
from roost.log.tables import sessions
from roost.protocol.base import now
from roost.protocol.errors import Unauthorized
from roost.protocol.sessions import DEFAULT_SCOPES
from roost.security import tokens

_KEY = Prepared(
    sa.select(
        api_keys.c.id,
        api_keys.c.label,
        api_keys.c.workspace_id,
        api_keys.c.permissions,
        api_keys.c.expires_at,
        api_keys.c.created_by,
        api_keys.c.last_used_at,
    ).where(api_keys.c.secret_hash == sa.bindparam("hash"), api_keys.c.revoked_at.is_(None))
)

_USER = Prepared(
    sa.select(
        users.c.id,
        users.c.display_name,
        users.c.email,
        access_tokens.c.login_id,
        access_tokens.c.expires_at,
        organization_members.c.role.label("organization_role"),
        workspace_members.c.workspace_id,
        workspace_members.c.role,
    )
    .select_from(access_tokens.join(logins).join(organization_members).join(users))
    .outerjoin(workspace_members, workspace_members.c.user_id == users.c.id)
    .where(access_tokens.c.secret_hash == sa.bindparam("hash"))
)

_SESSION = Prepared(
    sa.select(
        session_tokens.c.id,
        session_tokens.c.session_id,
        session_tokens.c.expires_at,
        session_tokens.c.issuer_type,
        session_tokens.c.issuer_id,
        session_tokens.c.scopes,
        sessions.c.workspace_id,
    )
    .join(sessions, sessions.c.id == session_tokens.c.session_id)
    .where(session_tokens.c.secret_hash == sa.bindparam("hash"), ISSUER_HAS_ACCESS, SESSION_IS_KEPT)
)


def identify(tx: Tx, token: str, via: Via) -> Caller:
    if token.startswith(tokens.API_KEY):
        [key] = _valid_rows(tx, _KEY, token)
        held = frozenset(key.permissions)
        return KeyCaller(
            key.id, key.label, key.workspace_id, held, key.created_by, key.expires_at, key.last_used_at, via
        )
    if token.startswith(tokens.SESSION):
        [row] = _valid_rows(tx, _SESSION, token)
        scopes = frozenset(row.scopes or DEFAULT_SCOPES)
        return SessionCaller(
            row.id, row.session_id, row.workspace_id, row.issuer_type, row.issuer_id, scopes, via
        )
    if token.startswith(tokens.USER):
        rows = _valid_rows(tx, _USER, token)
        user = rows[0]
        roles = {row.workspace_id: row.role for row in rows if row.workspace_id}
        name = user.display_name or user.email
        return UserCaller(user.id, name, user.login_id, user.organization_role, roles, via)
    raise Unauthorized(f"A token begins with {tokens.API_KEY}, {tokens.USER} or {tokens.SESSION}.")


def key_works() -> sa.ColumnElement[bool]:
    """Whether a row of `api_keys` is neither revoked nor expired."""
    return api_keys.c.revoked_at.is_(None) & (
        api_keys.c.expires_at.is_(None) | (api_keys.c.expires_at > now())
    )


def _valid_rows(tx: Tx, statement: Prepared, token: str) -> list[Any]:
    rows = tx.run(statement, {"hash": tokens.digest(token), "now": now()})
    if not rows:
        raise Unauthorized("The token is unknown, or no longer valid.")
    if rows[0].expires_at is not None and rows[0].expires_at <= now():
        raise Unauthorized("The token has expired.")
    return rows
