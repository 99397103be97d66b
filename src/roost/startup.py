"""What comes before a server or a command can work: the data directory, its lock and the database."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import filelock
import sqlalchemy as sa

from roost.db.database import Database, create_engine, opened
from roost.db.migrate import TooNew, migrate
from roost.db.server_lock import InUse, exclusive, has_nodes
from roost.db.shared_database import SharedDatabase
from roost.security.guard import Guard
from roost.security.proxies import Proxies
from roost.settings import Settings

RESTORING = ".restoring"  # the folder of the data directory in which `roost restore` works


class StartupError(Exception):
    """Roost cannot start. The message is for the administrator."""


def open_database(settings: Settings) -> Database:
    """Makes the data directory if need be, and migrates."""
    _make_data_directory(settings)
    if (settings.data / RESTORING).exists():
        raise StartupError(f"A restore into {settings.data} has not finished. Run roost restore again.")
    with opening_database():
        engine = create_engine(database_url(settings), settings.database_lock_secs)
        migrate(engine)
    return SharedDatabase(engine, settings.node_lease_secs) if settings.valkey_url else Database(engine)


@contextmanager
def opening_database() -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise StartupError('PostgreSQL needs its driver. Install Roost with the extra "postgres".') from None
    except sa.exc.DBAPIError as error:
        raise StartupError(f"The database cannot be opened: {error.orig}") from None
    except (TooNew, InUse) as error:
        raise StartupError(str(error)) from None


def outbound_guard(allowed: list[str], flag: str, own_port: int, settings: Settings) -> Guard:
    try:
        proxies = Proxies.from_environment(trusted=settings.trust_outbound_proxy)
        guard = Guard(allowed, flag=flag, proxies=proxies)
    except ValueError as error:
        raise StartupError(str(error)) from None
    guard.protect(own_port)
    return guard


def _make_data_directory(settings: Settings) -> None:
    try:
        settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise StartupError(f"The data directory {settings.data} cannot be made: {error.strerror}.") from None


@contextmanager
def only_server(settings: Settings) -> Iterator[None]:
    """A second server would take the first one's running calls for interrupted ones."""
    _make_data_directory(settings)
    lock = filelock.FileLock(settings.data / "server.lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise StartupError(f"Another Roost server is using the data directory {settings.data}.") from None
    except OSError as error:
        raise StartupError(f"The data directory {settings.data} cannot be used: {error.strerror}.") from None
    with ExitStack() as held:
        held.callback(lock.release)
        if settings.database_url:
            with opening_database():
                held.enter_context(exclusive(database_url(settings), cluster=bool(settings.valkey_url)))
        yield


@contextmanager
def alone(settings: Settings) -> Iterator[None]:
    """For a command that no server may run beside, though the nodes of a cluster run beside each other."""
    if settings.database_url:
        with opening_database(), opened(database_url(settings)) as engine, engine.connect() as connection:
            if has_nodes(connection):
                raise StartupError("A cluster is running on this database. Stop every node first.")
    with only_server(settings.model_copy(update={"valkey_url": None})):
        yield


def database_url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        return sa.URL.create("sqlite", database=str(settings.data / "roost.db"))
    wrong = StartupError("--database-url must look like postgresql://USER:PASSWORD@HOST/DATABASE.")
    try:
        url = sa.make_url(settings.database_url.get_secret_value())
    except (sa.exc.ArgumentError, ValueError):
        raise wrong from None
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise wrong
    return url.set(drivername="postgresql+psycopg")
