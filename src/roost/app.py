"""Wires the parts together from the settings."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit
from uuid import UUID

import filelock
import sqlalchemy as sa
from starlette.types import ASGIApp

from roost.api import sandbox_orders
from roost.api.idempotency import purge_expired
from roost.api.server import create_api
from roost.api.services import Services
from roost.models.client import Models
from roost.models.embedded.process import Launch
from roost.runtime.dispatch import Dispatch, Ticket
from roost.runtime.hand_over import HandOver
from roost.runtime.live import Live
from roost.runtime.readiness import Readiness
from roost.runtime.timers import Chore, every
from roost.security import addresses
from roost.security.guard import Guard
from roost.security.keys import MasterKeyError
from roost.sessions import long_messages
from roost.sessions.apps import Apps
from roost.sessions.calls import Calls
from roost.sessions.claim import Claim
from roost.sessions.deleting import Deleting
from roost.sessions.erasing import ERASE_SECS, Erasing
from roost.sessions.forks import Forks
from roost.sessions.observer import Observer
from roost.sessions.providers import Providers
from roost.sessions.recovery import Recovery
from roost.sessions.replays import Replays
from roost.sessions.replier import Replier
from roost.sessions.runner import Runner
from roost.sessions.search.indexing import index_queued
from roost.sessions.service import Sessions
from roost.sessions.staging import Staging
from roost.sessions.sweep import Sweep
from roost.sessions.uploads import Uploads
from roost.settings import Settings
from roost.store import markers
from roost.store.backup_scratch import remove_abandoned
from roost.store.blobs import Blobs
from roost.store.copying import opened
from roost.store.database import Database, Tx, create_engine
from roost.store.exclusive import InUse, exclusive, has_nodes
from roost.store.log import Log
from roost.store.migrate import TooNew, migrate
from roost.store.places import Places
from roost.store.reserve import Reserve
from roost.store.scrub import Scrubber
from roost.store.shared_database import SharedDatabase
from roost.tools.broker import Broker
from roost.tools.builtin.ask_user import AskUserSource
from roost.tools.builtin.attachments import AttachmentsSource
from roost.tools.builtin.session_name import SessionNameSource
from roost.tools.functions.source import Functions
from roost.tools.keyring import Vaults
from roost.tools.mcp.confinement import confined
from roost.tools.mcp.programs import BadPrograms, read_programs
from roost.tools.mcp.source import Mcp
from roost.tools.sandbox.bubblewrap import Bubblewrap
from roost.tools.sandbox.homes import Homes
from roost.tools.sandbox.service import Sandboxes
from roost.tools.sandbox.source import SandboxSource
from roost.tools.skills import Skills
from roost.tools.source import Source
from roost.workspace.admissions import end_lapsed_streams
from roost.workspace.attachments import SWEEP_SECS as ATTACHMENT_SWEEP_SECS
from roost.workspace.attachments import Attachments
from roost.workspace.key_use import KeyUse
from roost.workspace.master_key import unlock
from roost.workspace.oauth.refresher import Refresher
from roost.workspace.packages.shelf import SWEEP_SECS as SHELF_SWEEP_SECS
from roost.workspace.packages.shelf import Shelf
from roost.workspace.volumes import Volumes
from roost.workspace.webhooks.courier import Courier

if TYPE_CHECKING:
    from roost.runtime.cluster.cluster import Cluster
    from roost.runtime.cluster.dispatch import Work

SWEEP_SECS = 1
RESERVE_SECS = 5
COMPILED_SWEEP_SECS = 15
PURGE_SECS = 3600
RESTORING = ".restoring"  # the folder of the data directory in which `roost restore` works


class StartupError(Exception):
    """Roost cannot start. The message is for the administrator."""


@dataclass(frozen=True, slots=True)
class Roost:
    asgi: ASGIApp
    services: Services
    models: Models
    hand_over: HandOver

    def end_streams(self) -> None:
        """Call when shutdown begins: an HTTP server waits for its open responses."""
        self.services.live.close_all()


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


@asynccontextmanager
async def open_roost(settings: Settings, *, port: int, local: Launch | None = None) -> AsyncIterator[Roost]:
    """Runs that were open when the last server ended go on as soon as this is entered."""
    guard = _guard(settings.allow_private, "--allow-private", port)
    tool_guard = _guard(settings.allow_private_for_tools, "--allow-private-for-tools", port)
    try:
        programs = confined(read_programs(settings.mcp_servers), settings)
    except BadPrograms as error:
        raise StartupError(str(error)) from None
    async with AsyncExitStack() as stack:
        stack.enter_context(only_server(settings))
        reserve, starting = Reserve(settings.data), stack.enter_context(ExitStack())
        starting.enter_context(reserve.borrowed())
        database = open_database(settings)
        database.reserve = reserve
        stack.push_async_callback(database.close)
        observer = await stack.enter_async_context(Observer(settings, database))
        places = Places(settings)
        stack.callback(places.close)
        try:
            await markers.check(settings, database, places)
            key = await database.write(lambda tx: unlock(tx, settings))
        except (MasterKeyError, markers.BadPlace) as error:
            raise StartupError(str(error)) from None

        # An append queues a run, and a run appends, so one of the two must be named before it exists.
        async def work(session_id: UUID, nudged: asyncio.Event, ticket: Ticket) -> None:
            try:
                await runner.work(session_id, nudged, ticket, None)
            finally:
                leased.run_paused(session_id)

        async def work_here(session_id: UUID, nudged: asyncio.Event, claim: Claim | None) -> None:
            await runner.work(session_id, nudged, None, claim)

        def claim(tx: Tx, session_id: UUID, nudged: asyncio.Event) -> Claim | None:
            return Claim.take_in(tx, log, session_id, nudged)

        hand_over = HandOver(settings.shutdown_grace_secs)
        if cluster := _cluster(settings, database, work, hand_over):
            await stack.enter_async_context(cluster.joined())
            for taken in (port, *cluster.ports):
                guard.reserve(taken)
                tool_guard.reserve(taken)
            if balancer := _local_port(settings.public_url):
                guard.protect(balancer)
                tool_guard.protect(balancer)
        dispatch = cluster.dispatch if cluster else Dispatch(work_here, claim, settings.max_concurrent_runs)
        live = cluster.live if cluster else Live(database, settings.max_streams_per_credential)
        log = Log(database, dispatch.queue, observer.events(live.publish))

        refresher = Refresher(database, key, guard)
        stack.push_async_callback(refresher.close)
        places.serve()
        blobs, drafts = Blobs(places.blobs, settings.data), places.drafts
        volumes = Volumes(settings, database, places)
        shelf = Shelf(settings, database, blobs, drafts)
        attachments = Attachments(database, blobs)
        providers = Providers(settings, database, key, guard, local)
        stack.push_async_callback(providers.close)
        live.on_deleted.append(providers.forget)
        if cluster:
            from roost.tools.sandbox.leased import LeasedHomes, LeasedSandboxes

            homes = LeasedHomes(settings, database, blobs, drafts, hand_over)
            leased = LeasedSandboxes(
                settings, database, Bubblewrap(settings), homes, cluster.leases, hand_over
            )
            sandboxes: Sandboxes = leased
        else:
            sandboxes = Sandboxes(
                settings, database, Bubblewrap(settings), Homes(settings, database, blobs, drafts)
            )
            await sandboxes.recover()
        stack.push_async_callback(sandboxes.close)

        functions = Functions(settings, database, drafts, shelf, volumes, tool_guard)
        attaching = AttachmentsSource(settings, log, drafts, attachments, volumes)
        mcp = Mcp(settings, guard, tool_guard, programs, cluster.leases if cluster else None, database)
        sources: list[Source[Any]] = [
            mcp,
            Skills(settings, shelf),
            functions,
            AskUserSource(),
            attaching,
            SandboxSource(settings, sandboxes, shelf, tool_guard, attaching),
            SessionNameSource(log),
        ]
        broker = Broker(settings, blobs, sources, volumes)
        stack.push_async_callback(broker.close)
        stack.push_async_callback(dispatch.close)  # first, since runs use all of the above
        replier = Replier(settings, database, live, blobs, broker, observer.models(providers.call))
        backoff = settings.crash_backoff_secs
        runner = Runner(
            settings,
            database,
            log,
            broker,
            replier,
            Calls(settings, observer.tools(long_messages.serving(settings, database, broker.call)), live),
            Vaults(database, key, refresher),
            Recovery(database, {}, backoff) if cluster else await Recovery.load(database, backoff),
            hand_over,
        )

        sessions, apps = Sessions(settings, log, dispatch, live), Apps(settings, log)
        deleting, scrubber, staging = (
            Deleting(database, log, dispatch, live),
            Scrubber(database),
            Staging(database),
        )
        sweep = Sweep(database, log, dispatch, broker, blobs, volumes, sandboxes, apps, deleting, scrubber)
        key_use = KeyUse(database)
        courier = Courier(database, key, guard, settings.webhook_retry_secs)
        stack.push_async_callback(courier.close)
        # One of a cluster's workers does these for all.
        timers: list[Chore] = [
            sweep.expire_waits,
            sweep.lapse_apps,
            sweep.purge_rows,
            sweep.purge_files,
            volumes.sweep,
            courier.sweep,
            partial(index_queued, database),
        ]
        chores = [
            every(SWEEP_SECS, key_use.save),
            every(RESERVE_SECS, partial(asyncio.to_thread, reserve.refill)),
            every(ERASE_SECS, partial(asyncio.to_thread, remove_abandoned, settings.data)),
            every(COMPILED_SWEEP_SECS, partial(functions.modules.sweep, database)),
            every(settings.keep_alive_secs, partial(end_lapsed_streams, database, live)),
            every(PURGE_SECS, partial(asyncio.to_thread, places.clear_leftovers)),
            every(SHELF_SWEEP_SECS, shelf.sweep),
        ]
        if settings.role != "api":
            chores += [
                every(SWEEP_SECS, sandboxes.sweep),
                every(ATTACHMENT_SWEEP_SECS, attachments.sweep),
                every(PURGE_SECS, partial(purge_expired, database)),
            ]
        if cluster:
            cluster.checks.append(partial(end_lapsed_streams, database, live))
            cluster.live.on_deleted += [log.forget, mcp.forget]
            timers.append(leased.mark_lost)
            chores += [
                every(PURGE_SECS, homes.clear_leftovers),
                cluster.errands.answered_by(lambda request: sandbox_orders.answer(services, request)),
            ]
            if settings.role != "api":
                # Its first runs may be a dead worker's, which have waited long enough.
                import_module("roost.models.connections")
                await mcp.load()
                chores.append(cluster.working(timers))
        else:
            chores += [every(SWEEP_SECS, chore) for chore in (sweep.resume_runs, *timers)]
            erasing = Erasing(sweep)
            stack.push_async_callback(erasing.finish)
            chores.append(every(ERASE_SECS, erasing.scrub))
        for chore in chores:
            await stack.enter_async_context(chore)

        services = Services(
            settings=settings,
            database=database,
            master_key=key,
            guard=guard,
            providers=providers,
            broker=broker,
            blobs=blobs,
            drafts=drafts,
            volumes=volumes,
            sandboxes=sandboxes,
            errands=cluster.errands if cluster else None,
            shelf=shelf,
            functions=functions,
            mcp=mcp,
            uploads=Uploads(settings, attachments),
            sessions=sessions,
            deleting=deleting,
            forks=Forks(database, sessions, blobs, volumes, staging),
            replays=Replays(database, sessions, blobs, staging),
            apps=apps,
            live=live,
            refresher=refresher,
            key_use=key_use,
            readiness=Readiness(database, hand_over),
            metrics=observer.metrics,
        )
        starting.close()
        yield Roost(create_api(services), services, providers.models, hand_over)


def _cluster(settings: Settings, database: Database, work: "Work", hand_over: HandOver) -> "Cluster | None":
    if not isinstance(database, SharedDatabase):
        return None
    try:
        from roost.runtime.cluster.cluster import Cluster
    except ImportError:
        raise StartupError('A cluster needs more packages. Install Roost with the extra "cluster".') from None
    try:
        return Cluster(settings, database, work, hand_over)
    except ValueError:
        raise StartupError("ROOST_VALKEY_URL must look like redis://:PASSWORD@HOST:6379.") from None


def _guard(allowed: list[str], flag: str, own_port: int) -> Guard:
    try:
        guard = Guard(allowed, flag=flag)
    except ValueError as error:
        raise StartupError(str(error)) from None
    guard.protect(own_port)
    return guard


def _local_port(url: str | None) -> int | None:
    """The port that `url` names, if its host is this machine's loopback."""
    parts = urlsplit(url or "")
    is_local = any(address.is_loopback for address in addresses.spelled_by(parts.hostname or ""))
    return parts.port if is_local else None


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
