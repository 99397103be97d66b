"""What all tables share."""

from datetime import UTC, datetime, timedelta
from uuid import UUID

import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

EPOCH = datetime.fromtimestamp(0, UTC)
MILLISECOND = timedelta(milliseconds=1)


def owner(name: str, target: str, *, nullable: bool = False) -> sa.Column[UUID]:
    """A reference to the row whose deletion takes this one along."""
    return sa.Column(name, sa.Uuid, sa.ForeignKey(target, ondelete="CASCADE"), nullable=nullable)


class Time(sa.TypeDecorator[datetime]):
    """Milliseconds since 1970, which compare and group alike in every database."""

    impl = sa.BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> int | None:
        return None if value is None else (value - EPOCH) // MILLISECOND

    def process_result_value(self, value: int | None, dialect: sa.Dialect) -> datetime | None:
        return None if value is None else EPOCH + value * MILLISECOND


def id_column() -> sa.Column[UUID]:
    return sa.Column("id", sa.Uuid, primary_key=True)


def created_at_column() -> sa.Column[datetime]:
    return sa.Column("created_at", Time, nullable=False)
