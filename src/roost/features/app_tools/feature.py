from roost.feature import Feature
from roost.features.app_tools.commands import Apps
from roost.features.app_tools.routes import router
from roost.features.app_tools.source import AppSource
from roost.runtime.timers import Job
from roost.services import Services


async def _start(services: Services) -> None:
    services.add(Apps(services.settings, services.database, services.log, services.blobs))


APP_TOOLS = Feature(
    routers=[router],
    start=_start,
    jobs=lambda services: [Job(services[Apps].remove_lapsed)],
    source=lambda _: AppSource(),
    audit_actions={
        "register_client": "session_client_added",
        "remove_client": "session_client_removed",
        "set_client_tools": "session_client_tools_set",
        "ping_client": "session_client_pinged",
        "ack_client_call": "session_client_call_acked",
        "answer_client_call": "session_client_call_answered",
    },
)
