"""The list of features, and the wiring of a server from its settings."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial

from starlette.types import ASGIApp

from roost.agents.feature import AGENTS
from roost.db import slices
from roost.db.database import Database
from roost.db.disk_reserve import Reserve
from roost.db.scrub import Scrubber
from roost.db.shared_database import SharedDatabase
from roost.features.app_tools.feature import APP_TOOLS
from roost.features.attachments.feature import ATTACHMENTS
from roost.features.downloads.feature import DOWNLOADS
from roost.features.exports.feature import EXPORTS
from roost.features.forks.feature import FORKS
from roost.features.forms.feature import FORMS
from roost.features.functions.feature import FUNCTIONS
from roost.features.grant_options.feature import GRANT_OPTIONS
from roost.features.inbox.feature import INBOX
from roost.features.mcp.feature import MCP
from roost.features.replays.feature import REPLAYS
from roost.features.sandboxes.feature import SANDBOXES
from roost.features.search.feature import SEARCH
from roost.features.session_api.feature import SESSION_API
from roost.features.session_names.feature import SESSION_NAMES
from roost.features.skills.feature import SKILLS
from roost.features.starter.feature import STARTER
from roost.features.volumes.feature import VOLUMES
from roost.features.webhooks.feature import WEBHOOKS
from roost.http import receipts
from roost.http.openapi import describe
from roost.http.server import all_routes, create_api
from roost.identity.audit_names import AuditTerms
from roost.identity.feature import IDENTITY
from roost.identity.master_key import unlock
from roost.identity.ownership import Ownership
from roost.log.append import Log
from roost.models.embedded.process import Launch
from roost.models.feature import MODELS
from roost.models.provider_calls import Providers
from roost.packages.feature import PACKAGES
from roost.protocol.base import JsonObject
from roost.runner.model_call import ModelCaller
from roost.runner.observer import Observer
from roost.runner.outages import Outages
from roost.runner.recovery import Recovery
from roost.runner.replier import Replier
from roost.runner.runner import Runner
from roost.runner.tool_call import ToolCalls
from roost.runtime.readiness import Readiness
from roost.runtime.shutdown import Shutdown
from roost.runtime.timers import HOUR, Job
from roost.security.keys import MasterKey, MasterKeyError
from roost.services import Services
from roost.sessions.commands import Sessions
from roost.sessions.deletion.cleanup import SCRUB_SECS, Cleanup
from roost.sessions.deletion.deleting import Deleting
from roost.sessions.expiry import expire_waits
from roost.sessions.subscriptions import Subscriptions
from roost.settings import Settings
from roost.startup import StartupError, only_server, open_database, outbound_guard
from roost.storage import storage_identity
from roost.storage.backup_scratch import remove_abandoned
from roost.storage.blobs import Blobs
from roost.storage.storage import Storage
from roost.tools.broker import Broker
from roost.tools.documents.reader import Documents
from roost.tools.result_reader import ResultReader
from roost.tools.results import ResultSaver
from roost.tools.session_credentials import Vaults
from roost.topology import Clustered, Embedded, join_cluster
from roost.usage.feature import USAGE
from roost.vaults.feature import VAULTS
from roost.vaults.oauth.refresher import Refresher

# Features start in this order, routes are tried in it, and a model is offered their tools in it.
FEATURES = [
    SESSION_API,
    IDENTITY,
    USAGE,
    MODELS,
    VAULTS,
    PACKAGES,
    AGENTS,
    INBOX,
    APP_TOOLS,
    MCP,
    SKILLS,
    VOLUMES,
    FUNCTIONS,
    FORMS,
    ATTACHMENTS,
    SANDBOXES,
    SESSION_NAMES,
    FORKS,
    REPLAYS,
    EXPORTS,
    DOWNLOADS,
    SEARCH,
    WEBHOOKS,
    GRANT_OPTIONS,
    STARTER,
]

ROUTERS = [router for each in FEATURES for router in each.routers]
APPEND_HOOKS = [each.on_append for each in FEATURES if each.on_append]
DELETE_HOOKS = [each.on_delete for each in FEATURES if each.on_delete]
STORED_FILES = [files for each in FEATURES for files in each.stored_files]
OWNERSHIP = Ownership([each.on_owner_change for each in FEATURES if each.on_owner_change])
AUDIT_TERMS = AuditTerms(
    actions={route: action for each in FEATURES for route, action in each.audit_actions.items()},
    names={kind: query for each in FEATURES for kind, query in each.audit_names.items()},
)
RESERVE_SECS = 5


@dataclass(frozen=True, slots=True)
class Roost:
    asgi: ASGIApp
    services: Services


def openapi_document() -> JsonObject:
    """What `GET /openapi.json` answers. Needs no running server."""
    return describe(all_routes(ROUTERS))


@asynccontextmanager
async def open_roost(settings: Settings, *, port: int, local: Launch | None = None) -> AsyncIterator[Roost]:
    """Runs that were open when the last server ended go on as soon as this is entered."""
    for feature in FEATURES:
        if feature.check_settings:
            feature.check_settings(settings)
    async with AsyncExitStack() as stack:
        with ExitStack() as starting:
            services, topology = await _open_core(stack, starting, settings, port)
            _add_core_parts(services, topology, local)
            for feature in FEATURES:
                if feature.start:
                    await feature.start(services)
            runner = _runner(services, await topology.recovery())
            stack.push_async_callback(topology.dispatch.close)  # first, since runs use all of the above
            jobs = [job for each in FEATURES if each.jobs for job in each.jobs(services)]
            await topology.work(stack, runner, [*_core_jobs(services), *jobs])
        yield Roost(create_api(services, ROUTERS), services)


async def _open_core(
    stack: AsyncExitStack, starting: ExitStack, settings: Settings, port: int
) -> tuple[Services, Embedded | Clustered]:
    guard = outbound_guard(settings.allow_private, "--allow-private", port)
    tool_guard = outbound_guard(settings.allow_private_for_tools, "--allow-private-for-tools", port)
    stack.enter_context(only_server(settings))
    reserve = Reserve(settings.data)
    starting.enter_context(reserve.borrowed())  # so that a server starts on a full disk
    database = open_database(settings)
    database.reserve = reserve
    stack.push_async_callback(database.close)
    observer = await stack.enter_async_context(Observer(settings, database))
    storage = Storage(settings)
    stack.callback(storage.close)
    key = await _check_and_unlock(settings, database, storage)

    shutdown = Shutdown(settings.shutdown_grace_secs)
    topology: Embedded | Clustered
    if isinstance(database, SharedDatabase):
        topology = await stack.enter_async_context(
            join_cluster(settings, database, shutdown, [guard, tool_guard], port)
        )
    else:
        topology = Embedded(settings, database)
    storage.serve()
    services = Services(
        settings=settings,
        database=database,
        master_key=key,
        guard=guard,
        tool_guard=tool_guard,
        storage=storage,
        blobs=Blobs(storage.blobs, settings.data),
        log=Log(database, topology.dispatch.queue, observer.events(topology.live.publish), APPEND_HOOKS),
        live=topology.live,
        shutdown=shutdown,
        cluster=topology.cluster,
        stack=stack,
    )
    services.add(observer)
    services.add(reserve)
    return services, topology


async def _check_and_unlock(settings: Settings, database: Database, storage: Storage) -> MasterKey:
    try:
        await storage_identity.check(settings, database, storage, STORED_FILES)
        return await database.write(lambda tx: unlock(tx, settings))
    except (MasterKeyError, storage_identity.BadLocation) as error:
        raise StartupError(str(error)) from None


def _add_core_parts(services: Services, topology: Embedded | Clustered, local: Launch | None) -> None:
    settings, database, log, live = services.settings, services.database, services.log, services.live
    providers = services.add(Providers(settings, database, services.master_key, services.guard, local))
    services.stack.push_async_callback(providers.close)
    live.on_deleted += [providers.forget, log.forget, services.add(Documents()).cache.forget]
    services.add(Sessions(database, log, topology.dispatch))
    services.add(Subscriptions(settings, database, live))
    services.add(Deleting(database, log, topology.dispatch, live, DELETE_HOOKS))
    services.add(Readiness(database, services.shutdown))
    services.add(AUDIT_TERMS)
    services.add(OWNERSHIP)


def _runner(services: Services, recovery: Recovery) -> Runner:
    settings, database, live, observer = (
        services.settings,
        services.database,
        services.live,
        services[Observer],
    )
    reader = ResultReader(settings, database, services.blobs)  # first, so that apps cannot crowd it out
    sources = [reader, *(each.source(services) for each in FEATURES if each.source)]
    broker = services.add(Broker(settings, services.blobs, sources, services.find(ResultSaver)))
    services.stack.push_async_callback(broker.close)
    services[Sessions].broker = broker
    send_request, outages = observer.models(services[Providers].call), Outages(settings.model_probe_secs)
    models = ModelCaller(settings, database, send_request, outages, observer.fell_back)
    return Runner(
        settings,
        services.log,
        broker,
        Replier(settings, database, live, services.blobs, broker, models),
        ToolCalls(settings, observer.tools(broker.call), live),
        Vaults(database, services.master_key, services[Refresher]),
        recovery,
        services.shutdown,
    )


def _core_jobs(services: Services) -> list[Job]:
    database = services.database
    # In reverse, since a feature's files may be in use by one that builds on it.
    deleters = [partial(each.delete_files, services) for each in reversed(FEATURES) if each.delete_files]
    cleanup = Cleanup(
        database,
        services[Deleting].purge,
        services.live,
        services[Broker],
        services.blobs,
        Scrubber(database),
        deleters,
    )
    if not services.cluster:
        services.stack.push_async_callback(cleanup.finish)
    return [
        Job(partial(expire_waits, database, services.log)),
        Job(services[Documents].cache.drop_idle, SCRUB_SECS, "every node"),
        Job(cleanup.purge_rows),
        Job(cleanup.purge_files),
        Job(cleanup.scrub, SCRUB_SECS),
        Job(partial(slices.until_done, database, receipts.purge_some), HOUR, "every worker"),
        Job(partial(asyncio.to_thread, services[Reserve].refill), RESERVE_SECS, "every node"),
        Job(partial(asyncio.to_thread, remove_abandoned, services.settings.data), SCRUB_SECS, "every node"),
        Job(partial(asyncio.to_thread, services.storage.clear_leftovers), HOUR, "every node"),
    ]
