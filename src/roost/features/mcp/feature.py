from collections.abc import Iterator
from contextlib import contextmanager

from roost.feature import Feature
from roost.features.mcp.confinement import confined
from roost.features.mcp.programs import BadPrograms, read_programs
from roost.features.mcp.routes import router, vault_router
from roost.features.mcp.source import Mcp
from roost.services import Services
from roost.settings import Settings
from roost.startup import StartupError
from roost.tools.documents.reader import Documents


@contextmanager
def _refusing_to_start() -> Iterator[None]:
    try:
        yield
    except BadPrograms as error:
        raise StartupError(str(error)) from None


def _check_settings(settings: Settings) -> None:
    with _refusing_to_start():
        read_programs(settings.mcp_servers)


async def _start(services: Services) -> None:
    settings, cluster = services.settings, services.cluster
    with _refusing_to_start():
        programs = confined(read_programs(settings.mcp_servers), settings)
    leases = cluster.leases if cluster else None
    guards = services.guard, services.tool_guard
    mcp = services.add(Mcp(settings, *guards, services[Documents], programs, leases, services.database))
    if cluster:
        cluster.live.on_deleted.append(mcp.forget)
        if settings.role != "api":
            # Now, since its first runs may be a dead worker's, which are already late.
            await mcp.load()


MCP = Feature(
    routers=[router, vault_router],
    check_settings=_check_settings,
    start=_start,
    source=lambda services: services[Mcp],
    audit_actions={
        "check_credential": "vault_credential_checked",
    },
)
