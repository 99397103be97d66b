"""Tokens that open one session and nothing else."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from uuid import UUID

from roost.protocol.base import new_id, now
from roost.security import tokens
from roost.store.database import Tx
from roost.store.workspace_tables import session_tokens
from roost.workspace.access import Caller, UserCaller

_INSERT = session_tokens.insert()


@dataclass(frozen=True, slots=True)
class Minted:
    id: UUID
    secret: str = field(repr=False)
    expires_at: datetime


def mint(tx: Tx, session_id: UUID, issuer: Caller, lifetime: timedelta) -> Minted:
    created_at = now()
    minted = Minted(new_id(), tokens.new_secret(tokens.SESSION), created_at + lifetime)
    tx.execute(
        _INSERT,
        {
            "id": minted.id,
            "session_id": session_id,
            "secret_hash": tokens.digest(minted.secret),
            "issuer_type": "user" if isinstance(issuer, UserCaller) else "api_key",
            "issuer_id": issuer.id,
            "created_at": created_at,
            "expires_at": minted.expires_at,
        },
    )
    return minted


def purge_expired(tx: Tx) -> None:
    tx.execute(session_tokens.delete().where(session_tokens.c.expires_at <= now()))
