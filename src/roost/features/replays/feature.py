from roost.feature import Feature
from roost.features.forks.staged_session import Staging
from roost.features.replays.replays import Replays
from roost.features.replays.routes import router
from roost.services import Services
from roost.sessions.commands import Sessions


async def _start(services: Services) -> None:
    services.add(Replays(services.database, services[Sessions], services.blobs, services[Staging]))


REPLAYS = Feature(
    routers=[router],
    start=_start,
    audit_actions={
        "get_comparison": "session_comparison_read",
    },
)
