"""What the timers ask every second, which is all that an idle server does."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa

from roost.db.database import Tx
from roost.protocol.base import now


class Due:
    """Finds the `keys` of the first rows whose indexed `time` has come."""

    def __init__(self, time: sa.Column[datetime], *keys: sa.Column[Any], most: int = 500) -> None:
        self._first = sa.select(*keys).where(time <= sa.bindparam("at")).order_by(time).limit(most)

    def __call__(self, tx: Tx, at: datetime | None = None) -> list[Any]:
        return list(tx.execute(self._first, {"at": at or now()}))
