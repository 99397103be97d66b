import signal

import psycopg

from roost.testing import Call
from support.client import PATIENCE, error, grant, ok
from support.scrape import TOKEN, scrape


def test_a_draining_server_is_alive_but_not_ready(own_roost, model, mcp):
    roost = own_roost(shutdown_grace_secs=600)
    probe = roost.as_token(None)
    model.reply(Call("mcp__crm__slow", {"key": "pay"}))
    roost.chat(model, mcp=[grant(mcp)]).send("Pay")
    mcp.wait_started("pay")
    assert ok(probe.get("/readyz")) == {"status": "ok"}

    roost.process.send_signal(signal.SIGTERM)
    roost.wait_for_output("Waiting up to")

    assert "shutting down" in error(probe.get("/readyz"), 503)["message"]
    assert probe.http.head("/readyz").status_code == 503
    ok(probe.get("/healthz"))
    mcp.release("pay")
    assert roost.process.wait(PATIENCE) == 0


def test_a_server_whose_database_is_away_or_hangs_is_alive_but_not_ready(own_roost, postgres):
    url = postgres.new_database()
    server, _, name = url.rpartition("/")
    roost = own_roost(database_url=url, secret_key="k" * 32, metrics_token=TOKEN, bootstrap=False)

    with psycopg.connect(f"{server}/postgres", autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        admin.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [name])
        while admin.execute("SELECT 1 FROM pg_stat_activity WHERE datname = %s", [name]).fetchone():
            pass
        assert "cannot be reached" in error(roost.get("/readyz"), 503)["message"]
        ok(roost.get("/healthz"))
        assert scrape(roost)["roost_ready",] == 0
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    ok(roost.get("/readyz"))

    with psycopg.connect(url) as blocker:
        blocker.execute("LOCK TABLE sessions")
        assert "does not answer" in error(roost.get("/readyz"), 503)["message"]
        ok(roost.get("/healthz"))
    ok(roost.get("/readyz"))
