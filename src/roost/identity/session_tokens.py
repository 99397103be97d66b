"""Tokens that open one session and nothing else."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx
from roost.db.paging import PageQuery, page
from roost.identity import audit, logins
from roost.identity.callers import Caller, Denied, KeyCaller, UserCaller, absent, may
from roost.identity.tables import api_keys, session_tokens, users, workspace_members
from roost.log.tables import sessions
from roost.protocol.base import Page, new_id, now
from roost.protocol.sessions import (
    DEFAULT_SCOPES,
    KeyCreator,
    NewToken,
    Scope,
    SessionToken,
    Token,
    UserCreator,
)
from roost.security import tokens

# While its row is kept, a token is refused as "expired", which is more helpful than "unknown".
KEPT_AFTER_EXPIRY = timedelta(days=1)
# Whoever may mint a token has `session.manage`, which covers every other scope.
_NEED_READING: frozenset[Scope] = frozenset({"read", "read_messages", "read_files"})

_key = api_keys.alias("issuing_key")
# For a statement that joins `session_tokens` to `sessions` and binds `now`.
ISSUER_HAS_ACCESS = sa.or_(
    sa.exists().where(
        _key.c.id == session_tokens.c.issuer_id,
        _key.c.revoked_at.is_(None),
        _key.c.expires_at.is_(None) | (_key.c.expires_at > sa.bindparam("now")),
    ),
    sa.exists().where(
        workspace_members.c.user_id == session_tokens.c.issuer_id,
        workspace_members.c.workspace_id == sessions.c.workspace_id,
        workspace_members.c.role != "operator",
        # Joining again does not bring back the tokens of an earlier membership.
        workspace_members.c.created_at <= session_tokens.c.created_at,
    ),
)

_INSERT = session_tokens.insert()
_DESCRIBED = (
    sa.select(session_tokens, users.c.display_name, users.c.email, api_keys.c.label)
    .join(sessions, sessions.c.id == session_tokens.c.session_id)
    .outerjoin(users, users.c.id == session_tokens.c.issuer_id)
    .outerjoin(api_keys, api_keys.c.id == session_tokens.c.issuer_id)
    .where(ISSUER_HAS_ACCESS)
)


class ScopeDenied(Denied):
    def __init__(self, scope: Scope, workspace_id: UUID) -> None:
        super().__init__(scope, workspace_id, "session token scope")

    def __str__(self) -> str:
        return (
            f"{super().__str__()} Name it in `scopes` when the token is made, or add it to "
            "`default_token_scopes` in the agent's security settings and make a new token."
        )


def scopes_for(new: NewToken, agents_default: Sequence[Scope] | None) -> list[Scope]:
    return list(new.scopes or agents_default or DEFAULT_SCOPES)


def scopes_within_issuers(
    issuer: Caller, workspace_id: UUID, new: NewToken, agents_default: Sequence[Scope] | None
) -> list[Scope]:
    """For a session that already exists. A default is narrowed, but scopes that were named are refused."""
    wanted = scopes_for(new, agents_default)
    if may(issuer, workspace_id, "session.read"):
        return wanted
    allowed = [scope for scope in wanted if scope not in _NEED_READING]
    if not allowed or (new.scopes and allowed != wanted):
        raise Denied("session.read", workspace_id)
    return allowed


def mint(
    tx: Tx, issuer: Caller, workspace_id: UUID, session_id: UUID, scopes: list[Scope], secs: float
) -> Token:
    created_at = now()
    expires_at = created_at + timedelta(seconds=secs)
    if isinstance(issuer, KeyCaller) and issuer.expires_at:
        expires_at = min(expires_at, issuer.expires_at)
    if isinstance(issuer, UserCaller) and (deadline := logins.sso_deadline(tx, issuer)):
        expires_at = min(expires_at, deadline)
    token = Token(
        id=new_id(),
        session_id=session_id,
        expires_at=expires_at,
        scopes=scopes,
        session_token=tokens.new_secret(tokens.SESSION),
    )
    more = {
        "secret_hash": tokens.digest(token.session_token),
        "issuer_type": "api_key" if isinstance(issuer, KeyCaller) else "user",
        "issuer_id": issuer.id,
        "created_at": created_at,
    }
    tx.execute(_INSERT, token.model_dump(exclude={"session_token"}) | more)
    audit.record(
        tx,
        issuer,
        "session_token_created",
        ("session_token", token.id),
        workspace_id,
        session_id=session_id,
        expires_at=expires_at,
        scopes=token.scopes,
    )
    return token


def listed(tx: Tx, session_id: UUID, query: PageQuery) -> Page[SessionToken]:
    select = _DESCRIBED.where(session_tokens.c.session_id == session_id).params(now=now())
    return page(tx, select, session_tokens.c.id, query, _describe)


def revoke(tx: Tx, caller: Caller, workspace_id: UUID, session_id: UUID, token_id: UUID) -> None:
    if not tx.execute(session_tokens.delete().filter_by(id=token_id, session_id=session_id)).rowcount:
        raise absent("session token")
    subject = ("session_token", token_id)
    audit.record(tx, caller, "session_token_revoked", subject, workspace_id, session_id=session_id)


def purge_expired(tx: Tx) -> None:
    tx.execute(session_tokens.delete().where(session_tokens.c.expires_at <= now() - KEPT_AFTER_EXPIRY))


def _describe(row: Any) -> SessionToken:
    creator = (
        UserCreator(user_id=row.issuer_id, display_name=row.display_name, primary_email=row.email)
        if row.issuer_type == "user"
        else KeyCreator(api_key_id=row.issuer_id, label=row.label)
    )
    scopes = row.scopes or DEFAULT_SCOPES
    return SessionToken.model_validate({**row._mapping, "created_by": creator, "scopes": scopes})
