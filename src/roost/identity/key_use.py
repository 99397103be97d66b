"""When each API key was last used. A request only makes a note in memory, so it never waits for this."""

from datetime import datetime, timedelta
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Database
from roost.identity.tables import api_keys
from roost.protocol.base import now

PRECISION = timedelta(minutes=1)

_SAVE = api_keys.update().where(api_keys.c.id == sa.bindparam("key"))


class KeyUse:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._noted: dict[UUID, datetime] = {}
        self._unsaved: set[UUID] = set()

    def note(self, key_id: UUID, saved: datetime | None) -> None:
        """`saved` is what the database has, which another node may have written."""
        at = now()
        if all(last is None or at - last >= PRECISION for last in (self._noted.get(key_id), saved)):
            self._noted[key_id] = at
            self._unsaved.add(key_id)

    async def save(self) -> None:
        if rows := [{"key": key_id, "last_used_at": self._noted[key_id]} for key_id in self._unsaved]:
            self._unsaved.clear()
            await self._database.write(lambda tx: tx.execute(_SAVE, rows).close())
