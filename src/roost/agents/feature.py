import sqlalchemy as sa

from roost.agents.routes import check_router, router
from roost.agents.tables import agent_versions, agents
from roost.feature import Feature
from roost.identity.audit_names import named
from roost.log.deletions import is_kept

_VERSION_NAME = agents.c.name + " v" + sa.cast(agent_versions.c.version, sa.Text)


AGENTS = Feature(
    routers=[router, check_router],
    audit_names={
        "agent": named(agents, "name").where(is_kept(agents.c.id)),
        "agent_version": named(agent_versions, _VERSION_NAME).join(agents).where(is_kept(agents.c.id)),
    },
    audit_actions={
        "update_agent": "agent_renamed",
        "set_agent_security": "agent_origins_set",
        "publish_agent_version": "agent_published",
    },
)
