"""Which web origins may call a session's routes."""

from uuid import UUID

import sqlalchemy as sa

from roost.agents.tables import agents
from roost.db.database import Tx
from roost.log.deletions import SESSION_IS_KEPT
from roost.log.tables import sessions

_DEFAULT_PORTS = {"http": 80, "https": 443}
_ALLOWED = (
    sa.select(agents.c.allowed_origins)
    .join(sessions, sessions.c.agent_id == agents.c.id)
    .where(sessions.c.id == sa.bindparam("session"), SESSION_IS_KEPT)
)


def allows(tx: Tx, session_id: UUID, origin: str) -> bool:
    allowed = tx.scalar(_ALLOWED, {"session": session_id}) or ()
    return "*" in allowed or origin in map(_as_browsers_send, allowed)


def _as_browsers_send(entry: str) -> str:
    return entry.lower().removesuffix(f":{_DEFAULT_PORTS[entry.partition(':')[0]]}")
