from roost.feature import Feature
from roost.features.starter.routes import router

STARTER = Feature(
    routers=[router],
    audit_actions={
        "create_starter_agent": "agent_created",
    },
)
