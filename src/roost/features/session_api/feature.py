from roost.feature import Feature
from roost.features.session_api import event_routes, run_routes, session_routes, token_routes
from roost.identity.audit_names import named
from roost.log.deletions import SESSION_IS_KEPT
from roost.log.tables import sessions

SESSION_API = Feature(
    routers=[event_routes.router, session_routes.router, run_routes.router, token_routes.router],
    audit_names={"session": named(sessions, "display_name").where(SESSION_IS_KEPT)},
    audit_actions={
        "get_image": "session_image_read",
        "retry_run": "run_retried",
        "list_events": "session_events_listed",
        "stream_events": "session_events_streamed",
    },
)
