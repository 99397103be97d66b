"""Queues webhooks' deliveries, in the transaction of the events that they report."""

from collections.abc import Sequence
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx
from roost.db.prepared import Prepared
from roost.engine.private_rows import Row
from roost.features.webhooks.tables import deliveries, webhooks
from roost.log.tables import sessions
from roost.protocol.base import new_id
from roost.protocol.webhooks import Notice, NoticeData, Topic

_TOPICS: dict[str, Topic] = {
    "approval_requested": "approval.requested",
    "input_requested": "input.requested",
    "run_completed": "run.completed",
    "run_failed": "run.failed",
}
_NOTICE_FIELDS = {"run_id", "seq", "call_id", "server", "tool", "expires_at", "code"}
_LISTENS = (webhooks.c.workspace_id == sessions.c.workspace_id) & webhooks.c.enabled
_LISTENERS = Prepared(
    sa.select(webhooks.c.id, webhooks.c.events, *sessions.c["workspace_id", "agent_id", "metadata"])
    .join_from(sessions, webhooks, _LISTENS)
    .where(sessions.c.id == sa.bindparam("session"))
)
_QUEUE = Prepared(deliveries.insert())

# Part of the append's own query, so that a workspace with no webhook runs no extra statement.
HAS_WEBHOOKS = sa.exists().where(_LISTENS)


def queue(tx: Tx, session_id: UUID, rows: Sequence[Row]) -> None:
    if not (notable := [row for row in rows if row.type in _TOPICS]):
        return
    for webhook in tx.run(_LISTENERS, {"session": session_id}):
        for row in notable:
            if (topic := _TOPICS[row.type]) in webhook.events:
                data = NoticeData(
                    session_id=session_id, **webhook._asdict(), **row.model_dump(include=_NOTICE_FIELDS)
                )
                body = Notice(type=topic, timestamp=row.created_at, data=data).model_dump_json().encode()
                new = {"id": new_id(), "webhook_id": webhook.id, "session_id": session_id, "body": body}
                tx.run(
                    _QUEUE, new | {"status": "pending", "due_at": row.created_at, "tries": 0, "attempts": []}
                )
