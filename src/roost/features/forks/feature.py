from roost.feature import Feature
from roost.features.forks.forks import Forks
from roost.features.forks.routes import router
from roost.features.forks.staged_session import SessionStaging
from roost.features.volumes.volumes import Volumes
from roost.services import Services
from roost.sessions.attachments import AttachmentCopies
from roost.sessions.commands import Sessions


async def _start(services: Services) -> None:
    database, attachments = services.database, services.find(AttachmentCopies)
    staging = services.add(SessionStaging(database))
    services.add(Forks(database, services[Sessions], services.blobs, services[Volumes], staging, attachments))


FORKS = Feature(
    routers=[router],
    start=_start,
    audit_actions={
        "fork_session": "session_forked",
    },
)
