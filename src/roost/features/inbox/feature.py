from roost.feature import Feature
from roost.features.inbox.routes import router

INBOX = Feature(
    routers=[router],
    audit_actions={
        "list_inbox": "session_inbox_listed",
        "list_allowances": "session_allowances_listed",
        "revoke_allowance": "session_allowance_revoked",
    },
)
