import pytest
import sqlalchemy as sa

from roost.agents.tables import agent_versions, agents
from roost.db.database import begin, create_engine
from roost.db.migrate import migrate
from roost.identity.tables import organizations, workspaces
from roost.log.tables import sessions
from roost.protocol.base import new_id, now

pytestmark = pytest.mark.both_databases


def test_a_session_named_before_the_list_had_a_search_can_be_searched_for(tmp_path, database_url):
    url = database_url or f"sqlite:///{tmp_path / 'old.db'}"
    engine = create_engine(sa.make_url(url.replace("postgresql:", "postgresql+psycopg:")))
    migrate(engine, to="0002")
    with engine.begin() as connection:
        begin(connection)
        workspace, agent, version = new_id(), new_id(), new_id()
        organization = {"id": new_id(), "handle": "a", "name": "a", "created_at": now()}
        connection.execute(organizations.insert(), organization)
        owned = {"id": workspace, "organization_id": organization["id"], "name": "a", "created_at": now()}
        connection.execute(workspaces.insert(), owned)
        named = {"name": "a", "allowed_origins": [], "latest_version": 1, "created_at": now()}
        connection.execute(agents.insert().values(id=agent, workspace_id=workspace, **named))
        published = {"version": 1, "model_provider_id": new_id(), "config": "{}", "created_at": now()}
        connection.execute(agent_versions.insert().values(id=version, agent_id=agent, **published))
        row = {"id": new_id(), "workspace_id": workspace, "agent_id": agent, "agent_version_id": version}
        row |= {"metadata": {}, "attachments": False, "created_at": now(), "runnable": False}
        row |= {"display_name": "ÉTÉ ｾｲｷｭｳ", "display_name_author": "user"}
        row |= {"last_seq": 0, "epoch": 0, "status": "idle"}
        as_it_was = sa.table("sessions", *(sa.column(name, sessions.c[name].type) for name in row))
        connection.execute(as_it_was.insert(), row)

    migrate(engine)

    with engine.connect() as connection:
        assert connection.scalar(sa.select(sessions.c.folded_name)) == "été セイキュウ"
    engine.dispose()
