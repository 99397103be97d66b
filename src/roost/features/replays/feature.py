from roost.feature import Feature
from roost.features.forks.staged_session import SessionStaging
from roost.features.replays.replays import Replays
from roost.features.replays.routes import router
from roost.services import Services
from roost.sessions.attachments import AttachmentCopies
from roost.sessions.commands import Sessions


async def _start(services: Services) -> None:
    database, attachments = services.database, services.find(AttachmentCopies)
    services.add(Replays(database, services[Sessions], services.blobs, services[SessionStaging], attachments))


REPLAYS = Feature(
    routers=[router],
    start=_start,
    audit_actions={
        "get_comparison": "session_comparison_read",
    },
)
