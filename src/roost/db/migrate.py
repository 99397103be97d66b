"""Bringing a database to the schema of this release."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from roost.db.database import begin
from roost.db.schema import metadata
from roost.db.scrub import scrub_once

if TYPE_CHECKING:
    from alembic.config import Config

MIGRATIONS = Path(__file__).parent / "migrations"
_LOCK_ID = int.from_bytes(b"roost")
_VERSION = sa.Table(  # as Alembic makes it
    "alembic_version",
    sa.MetaData(),
    sa.Column("version_num", sa.String(32), nullable=False),
    sa.PrimaryKeyConstraint("version_num", name="alembic_version_pkc"),
)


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
        current = revision_of(connection)
        if current is None and to is None:
            _create(connection, target)
        elif current != target:
            from alembic import command  # slow to import, and most starts have nothing to migrate

            command.upgrade(alembic_config(connection), target)
        connection.commit()
    if to is None:
        scrub_once(engine, is_new=current is None)


def table_modules() -> list[str]:
    package = MIGRATIONS.parents[1]
    found = (*package.glob("*/tables.py"), *package.glob("*/*/tables.py"))  # deeper ones are about documents
    files = (path.relative_to(package.parent) for path in found)
    return sorted(".".join(path.with_suffix("").parts) for path in files)


def all_tables() -> list[sa.Table]:
    """The schema is one, so it also has the tables of a feature that `app.py` does not list."""
    for module in table_modules():
        import_module(module)
    return list(metadata.tables.values())


def _create(connection: sa.Connection, revision: str) -> None:
    """What all the migrations would make. A test holds the two to be the same."""
    metadata.create_all(connection, all_tables(), checkfirst=False)
    _VERSION.create(connection, checkfirst=True)
    connection.execute(_VERSION.insert().values(version_num=revision))


def alembic_config(connection: sa.Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config
