from roost.feature import Feature
from roost.features.forks.forks import Forks
from roost.features.forks.routes import router
from roost.features.forks.staged_session import Staging
from roost.features.volumes.volumes import Volumes
from roost.services import Services
from roost.sessions.commands import Sessions


async def _start(services: Services) -> None:
    staging = services.add(Staging(services.database))
    services.add(Forks(services.database, services[Sessions], services.blobs, services[Volumes], staging))


FORKS = Feature(
    routers=[router],
    start=_start,
    audit_actions={
        "fork_session": "session_forked",
    },
)
