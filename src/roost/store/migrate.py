"""Bringing a database to the schema of this release."""

from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from roost.store.database import begin

if TYPE_CHECKING:
    from alembic.config import Config

MIGRATIONS = Path(__file__).parent / "migrations"
_LOCK_ID = int.from_bytes(b"roost")


class TooNew(Exception):
    pass


def revisions() -> list[str]:
    """Oldest first. A migration's file name begins with its revision."""
    return sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def revision_of(connection: sa.Connection) -> str | None:
    """None for an empty database. Raises TooNew for one that this release does not know."""
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    current: str | None = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if current and current not in revisions():
        raise TooNew(
            f"The database was written by a newer Roost (schema {current}). Upgrade Roost to open it."
        )
    return current


def migrate(engine: sa.Engine, to: str | None = None) -> None:
    """All in one transaction, under a lock, so that a crash or a second process finds nothing half done."""
    target = to or revisions()[-1]
    with engine.connect() as connection:
        begin(connection)
        if connection.dialect.name == "postgresql":
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK_ID)))
        if revision_of(connection) == target:
            return
        # Imported here because most starts have nothing to migrate.
        from alembic import command

        command.upgrade(alembic_config(connection), target)
        connection.commit()


def alembic_config(connection: sa.Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config
