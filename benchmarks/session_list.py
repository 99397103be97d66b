"""How long the session list's filters take among 100,000 sessions. An argument names an empty PostgreSQL."""

import sys
import tempfile
import time
from statistics import median
from types import SimpleNamespace
from uuid import UUID

import sqlalchemy as sa

from roost.protocol.base import new_id
from roost.store.session_tables import sessions
from support.client import ok
from support.server import Server
from support.tenants import transaction

SESSIONS = 100_000
WAITING = 100
ROUNDS = 21


def _fill(server: Server, like: str) -> None:
    """Copies of one session. The oldest of them wait, so that walking the list would find them last."""
    with transaction(server) as tx:
        row = dict(tx.execute(sessions.select().where(sessions.c.id == UUID(like))).one()._mapping)
        del row["folded_name"]
        copies = [row | {"id": new_id(), "display_name": f"請求書 Invoice {n}"} for n in range(SESSIONS)]
        for copy in copies[:WAITING]:
            copy |= {"status": "active", "waiting_for": "approval"}
        tx.execute(sessions.insert(), copies)
        if tx.dialect == "postgresql":
            tx.execute(sa.text("ANALYZE"))  # as autovacuum would have, long before there were this many


def _milliseconds(server: Server, path: str) -> float:
    began = time.perf_counter()
    server.get(path).raise_for_status()
    return (time.perf_counter() - began) * 1000


def main(database_url: str | None = None) -> None:
    model = SimpleNamespace(name="mock", api_key="unused", base_url=lambda _: "http://127.0.0.1/v1")
    with tempfile.TemporaryDirectory() as data:
        server = Server(data, fresh=True, database_url=database_url)
        try:
            rare = server.as_user().session(server.agent(model)).get()
            common = server.chat(model).get()
            _fill(server, common["id"])
            assert ok(server.get("/v1/sessions/waiting-count")) == {"count": WAITING}
            for name, query in {
                "Waiting count": "/waiting-count",
                "No filter": "?limit=30",
                "Waiting": "?limit=30&state=waiting",
                "Working": "?limit=30&state=working",
                "Idle": "?limit=30&state=idle",
                "An agent with one session": f"?limit=30&agent_id={rare['agent_id']}",
                "A starter with one session": f"?limit=30&created_by={rare['created_by']['user_id']}",
                "Waiting, of the busy agent": f"?limit=30&state=waiting&agent_id={common['agent_id']}",
                "Text in every name": "?limit=30&search=invoice",
                "Text in no name": "?limit=30&search=receipt",
                "The same, of the busy agent": f"?limit=30&search=receipt&agent_id={common['agent_id']}",
            }.items():
                times = [_milliseconds(server, f"/v1/sessions{query}") for _ in range(ROUNDS)]
                print(f"{name}: {median(times):.1f} ms ({min(times):.1f} to {max(times):.1f})")
        finally:
            server.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
