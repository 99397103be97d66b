from roost.feature import Feature
from roost.features.mcp.confinement import confined
from roost.features.mcp.programs import BadPrograms, read_programs
from roost.features.mcp.routes import router, vault_router
from roost.features.mcp.source import Mcp
from roost.services import Services
from roost.startup import StartupError


async def _start(services: Services) -> None:
    settings, cluster = services.settings, services.cluster
    try:
        programs = confined(read_programs(settings.mcp_servers), settings)
    except BadPrograms as error:
        raise StartupError(str(error)) from None
    leases = cluster.leases if cluster else None
    mcp = services.add(
        Mcp(settings, services.guard, services.tool_guard, programs, leases, services.database)
    )
    if cluster:
        cluster.live.on_deleted.append(mcp.forget)
        if settings.role != "api":
            # Now, since its first runs may be a dead worker's, which are already late.
            await mcp.load()


MCP = Feature(
    routers=[router, vault_router],
    start=_start,
    source=lambda services: services[Mcp],
    audit_actions={
        "check_credential": "vault_credential_checked",
    },
)
