from datetime import timedelta

import pytest
import sqlalchemy as sa

from roost.db.database import begin, create_engine
from roost.db.migrate import migrate
from roost.protocol.base import new_id, now
from roost.usage.tables import budgets, usage


@pytest.mark.both_databases
def test_budgets_that_counted_only_model_calls_gain_the_cost_of_other_usage(tmp_path, database_url):
    url = database_url or f"sqlite:///{tmp_path / 'old.db'}"
    engine = create_engine(sa.make_url(url.replace("postgresql:", "postgresql+psycopg:")))
    migrate(engine, to="0009")
    session, workspace, idle_workspace, at = new_id(), new_id(), new_id(), now()
    month = at.year * 100 + at.month
    with engine.begin() as connection:
        begin(connection)
        for owner, holds_until in ((session, 999_999), (workspace, month), (idle_workspace, month - 100)):
            counts = {"tokens": 1, "cost": 1, "model_calls": 1}
            connection.execute(budgets.insert().values(id=owner, month=holds_until, **counts))
        for kind, cost, when, whose in (
            ("llm_tokens", 1, at, (session, workspace)),
            ("sandbox_runtime", 20, at, (session, workspace)),
            ("storage", 300, at - timedelta(days=40), (session, workspace)),
            ("storage", 4000, at, (new_id(), idle_workspace)),
        ):
            row = dict(zip(("session_id", "workspace_id"), whose, strict=True))
            row |= dict.fromkeys(("occurred_at", "recorded_at", "accounted_at"), when)
            row |= {"id": new_id(), "agent_id": new_id(), "metadata": {}, "details": {}}
            connection.execute(usage.insert().values(kind=kind, cost=cost, **row))

    migrate(engine)

    with engine.connect() as connection:
        found = {row.id: (row.cost, row.tokens) for row in connection.execute(budgets.select())}
    engine.dispose()
    assert found == {session: (321, 1), workspace: (21, 1), idle_workspace: (4000, 0)}
